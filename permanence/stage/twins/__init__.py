"""Twins: the same scenario with one hidden fact changed. Each kind is one module of this package."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from permanence.discovery import parts_in
from permanence.geometry.scene import Scene
from permanence.stage.scenario import Scenario

if TYPE_CHECKING:
    from permanence.stage.rules import Judge
    from permanence.stage.suite import Suite


@dataclass(frozen=True)
class Pair:
    """A stored episode and its twin, at the last context frame and before."""

    own: Scene
    twin: Scene
    target: int
    descriptions: Sequence[str]  # by object id
    suite: "Suite"
    containers: Sequence[int]  # their slots

    def name(self, scene: Scene, slot: int) -> str:
        return f"the {self.descriptions[scene.object_id[slot]]}"


class Wording(NamedTuple):
    """A question that does not give away which of the two it is asked about."""

    text: str
    right_for_episode: str
    right_for_twin: str


class TwinKind(ABC):
    name: str
    score: str  # the name of its twin score
    rank: int  # its place in tables
    change: str  # what differs, in words
    motions: tuple[str, ...] = ("none", "occluder_crosses", "target_crosses")  # those that it makes sense with
    changes_others = False  # than the target

    def lack(self, suite: "Suite") -> str | None:
        """What the suite's file must have for it."""
        return None

    def is_possible(self, suite: "Suite", spare_objects: int) -> bool:
        """Where it is not, a dataset goes without this kind."""
        return True

    @abstractmethod
    def candidates(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Iterator[Scenario]:
        """Twins to try, in order."""

    def keeps_rules(self, candidate: Scenario, judge: "Judge") -> bool:
        return judge.twin(candidate) is None

    def find(self, scenario: Scenario, judge: "Judge", rng: np.random.Generator) -> Scenario | None:
        return next((one for one in self.candidates(scenario, judge, rng) if self.keeps_rules(one, judge)), None)

    @abstractmethod
    def explains(self, own: Scene, twin: Scene, target: int) -> bool:
        """For the audit: whether a stored twin differs from its episode as this kind says."""

    @abstractmethod
    def question(self, pair: Pair) -> Wording | None:
        """None where words can't tell the two apart."""


@cache
def twin_kinds() -> dict[str, TwinKind]:
    return {kind.name: kind for kind in parts_in(__name__, TwinKind)}  # type: ignore[type-abstract]
