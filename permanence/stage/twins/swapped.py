"""Which object is it?"""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from permanence.geometry.poses import invert
from permanence.geometry.scene import EMPTY, Scene
from permanence.stage.scenario import Scenario
from permanence.stage.twins import Pair, TwinKind, Wording

if TYPE_CHECKING:
    from permanence.stage.rules import Judge
    from permanence.stage.suite import Suite

TRIES = 8


class Swapped(TwinKind):
    name, score, rank = "swapped", "what", 1
    change = "another object stands in the target's place"

    def is_possible(self, suite: "Suite", spare_objects: int) -> bool:
        return spare_objects > 0

    def candidates(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Iterator[Scenario]:
        scene, target, stands = scenario.scene, scenario.target, judge.assets.stand_from_object
        world_from_stand = scene.object_pose[:, target] @ invert(stands[scene.object_id[target]])
        spare = (item for item in rng.permutation(len(stands)) if item not in scene.object_id)
        for item in islice(spare, TRIES):
            yield scenario.showing(scene.with_slot(target, item, world_from_stand @ stands[item]))

    def explains(self, own: Scene, twin: Scene, target: int) -> bool:
        return twin.object_id[target] not in (EMPTY, *own.object_id)

    def question(self, pair: Pair) -> Wording | None:
        own, other = (pair.name(scene, pair.target) for scene in (pair.own, pair.twin))
        text = "At the end of the video, which of these is in the scene, whether or not it can be seen?"
        return Wording(text, own, other) if own != other else None
