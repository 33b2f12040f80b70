"""Episodes that are drawn when they are read, and kept nowhere."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from permanence.data.recipe import Arrays
from permanence.tabletop.episodes.maker import EpisodeMaker
from permanence.tabletop.episodes.recipe import SceneRecipe


class DrawnScenes:
    """Reads as the `SceneDataset` of the recipe's first episodes would. It can be pickled, for workers."""

    def __init__(self, recipe: SceneRecipe, episodes: int) -> None:
        self.recipe, self._episodes = recipe, episodes
        self.attrs, self.intrinsics, self.see_through = recipe.attributes, recipe.camera.intrinsics, recipe.see_through
        self.context, self.horizon = recipe.suite.context, recipe.suite.horizon
        self.object_names, self.first_container = list(recipe.assets.names), len(recipe.assets.pool)
        self.twin_kinds = recipe.suite.twins if recipe.twins else ()

    @cached_property
    def _maker(self) -> EpisodeMaker:
        return EpisodeMaker(self.recipe)

    def __len__(self) -> int:
        return self._episodes

    def read(self, index: int, keys: Iterable[str]) -> Arrays:
        """What names an episode takes no drawing."""
        keys, arrays = tuple(keys), {"episode_id": np.array(index, np.int64)}
        if set(keys) == {"episode_id", "object_pose"}:
            arrays["object_pose"] = self._maker.stager.stage(index, self.recipe.twins).scene.object_pose.astype("f4")
        elif keys != ("episode_id",):
            arrays = self._maker.make(index)
        return {key: arrays[key] for key in keys}

    def close(self) -> None:
        vars(self).pop("_maker", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_maker"}
