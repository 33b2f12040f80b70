"""Only the camera moves."""

from typing import TYPE_CHECKING

import numpy as np

from permanence.stage.motions import MotionKind
from permanence.stage.scenario import Scenario

if TYPE_CHECKING:
    from permanence.stage.rules import Judge


class Still(MotionKind):
    name = "none"

    def act(self, standing: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | str:
        return judge.episode(standing) or standing
