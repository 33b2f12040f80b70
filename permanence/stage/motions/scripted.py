"""Objects and containers follow the suite's script."""

from typing import TYPE_CHECKING

import numpy as np

from permanence.stage.motions import MotionKind
from permanence.stage.scenario import Scenario

if TYPE_CHECKING:
    from permanence.stage.rules import Judge


class Scripted(MotionKind):
    name = "scripted"
    cost = 20

    def act(self, standing: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | str:
        from permanence.stage.scripts.performance import Performance  # a suite's keys are checked without it

        scenario = Performance.draw(standing.scene, judge.suite, judge.assets, rng).scenario()
        return judge.performance(scenario) or scenario
