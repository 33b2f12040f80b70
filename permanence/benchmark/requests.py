"""A request is one method that a model may have: which calls an episode needs, and what they must return."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from permanence.benchmark.episodes import ACTUAL, Episode

if TYPE_CHECKING:
    from permanence.benchmark.task import Task

Key = tuple[str, ...]  # the kinds of video that a call is about
Replies = dict[str, dict[Key, np.ndarray]]  # of one episode, by method


@dataclass(frozen=True)
class Call:
    """One call of a model's method. The arrays that it hands out are fresh copies, which the model may overwrite."""

    task: Any
    model: Any
    source: str  # how errors name it
    episodes: Sequence[Any]
    key: Key
    seeds: list[int]

    def context(self, kind: str) -> Any:
        return self.task.context_for(self.model, self.episodes, kind, np.array(self.seeds, np.int64))

    def future(self, kind: str) -> np.ndarray:
        return self.task.future_for(self.model, self.episodes, kind)


class Request(ABC):
    method: str
    rank: int  # a model with several methods is judged by the lowest that compares futures
    partner: str | None = None  # another method that it needs
    compares_futures = False  # whether it has `preferences`
    surprises_too = False  # whether it has `surprises`
    last_resort = False  # asked only of a model that has no other way to compare futures

    def plan(self, task: Task, episodes: Sequence[Episode]) -> list[tuple[Key, Sequence[int]]]:
        """The calls that a batch needs, each with its rows. An episode pads the call for a twin that it lacks."""
        return [((kind,), range(len(episodes))) for kind in (ACTUAL, *task.twins_among(episodes))]

    @abstractmethod
    def ask(self, call: Call) -> np.ndarray:
        """The checked output, with a row for each episode, in a form that can be averaged over samples."""

    def caveats(self, call: Call, output: np.ndarray) -> list[str]:
        """What is odd about an output that can be scored."""
        return []

    def surprises(self, episode: Any, replies: Replies, twin: str) -> np.ndarray | None:
        """(2, 2): after the episode's context and after the twin's, how unexpected each one's future is."""
        return None

    def preferences(self, episode: Any, replies: Replies, twin: str) -> np.ndarray | None:
        """The same, as `choice` reads it: in each row, the model prefers the future with the lower number."""
        return self.surprises(episode, replies, twin)
