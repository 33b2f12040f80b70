"""What the objects do once they are placed. Each module of this package adds values of `motion.kind`."""

from abc import ABC, abstractmethod
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from permanence.discovery import parts_in
from permanence.stage.scenario import TARGET, Scenario

if TYPE_CHECKING:
    from permanence.stage.rules import Judge


class MotionKind(ABC):
    name: str
    roles: tuple[str, ...] = (TARGET,)  # those that it needs
    target_remains = True  # so that it can be located
    cost = 1  # of a try, so that rules which can't be met still end within seconds

    @abstractmethod
    def act(self, standing: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | str:
        """The scenario in motion, or the rule that it breaks."""


@cache
def motion_kinds() -> dict[str, MotionKind]:
    return {kind.name: kind for kind in parts_in(__name__, MotionKind)}  # type: ignore[type-abstract]
