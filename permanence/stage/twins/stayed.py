"""Has it left?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from permanence.geometry.scene import Scene
from permanence.stage.scenario import Scenario
from permanence.stage.twins import Pair, TwinKind, Wording

if TYPE_CHECKING:
    from permanence.stage.rules import Judge


class Stayed(TwinKind):
    name, score, rank = "stayed", "whether", 3
    change = "the target never left"
    motions = ("target_leaves",)

    def candidates(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Iterator[Scenario]:
        yield scenario.origin or scenario

    def keeps_rules(self, candidate: Scenario, judge: "Judge") -> bool:
        """The departure was staged from a scene that keeps them."""
        return True

    def explains(self, own: Scene, twin: Scene, target: int) -> bool:
        poses = twin.object_pose[:, target]
        return bool(twin.object_id[target] == own.object_id[target] and (poses == poses[0]).all())

    def question(self, pair: Pair) -> Wording | None:
        name = pair.name(pair.own, pair.target)
        return Wording(f"At the end of the video, is {name} still where it stood at the start?", "no", "yes")
