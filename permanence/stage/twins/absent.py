"""Is something behind the occluder?"""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from permanence.geometry.scene import EMPTY, Scene
from permanence.stage.scenario import Scenario
from permanence.stage.twins import Pair, TwinKind, Wording

if TYPE_CHECKING:
    from permanence.stage.rules import Judge


class Absent(TwinKind):
    name, score, rank = "absent", "whether", 0
    change = "the target was never there"

    def candidates(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Iterator[Scenario]:
        yield scenario.showing(scenario.scene.without(scenario.target))

    def keeps_rules(self, candidate: Scenario, judge: "Judge") -> bool:
        return True

    def explains(self, own: Scene, twin: Scene, target: int) -> bool:
        return bool(twin.object_id[target] == EMPTY)

    def question(self, pair: Pair) -> Wording | None:
        name = pair.name(pair.own, pair.target)
        return Wording(f"At the end of the video, is {name} in the scene, whether or not it can be seen?", "yes", "no")
