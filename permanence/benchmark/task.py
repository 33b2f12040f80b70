"""What a kind of world asks of a model, and the episodes that it is asked about."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from permanence.benchmark.episodes import Episode
from permanence.benchmark.requests import Request
from permanence.benchmark.results.statistics import Scores, Summary, mean_over_suites
from permanence.benchmark.scores import Metric, Score
from permanence.data.dataset import Dataset
from permanence.data.recipe import Recipe
from permanence.errors import PermanenceError
from permanence.files import fingerprint
from permanence.limits import MAX_EPISODES, require_within
from permanence.models.interface import Context
from permanence.worlds import kind_named

if TYPE_CHECKING:
    from permanence.benchmark.players import Player

CORE = "core"
LARGEST_DEFAULT_BATCH = 16
DEFAULT_BATCH_PIXELS = 2**23


@dataclass(frozen=True)
class Rulebook:
    version: int  # raise it when a score's definition changes
    about: str  # the task, for a reader of the report
    requests: Sequence[Request]
    scores: Sequence[Score]
    headlines: tuple[str, ...]  # the metrics that rank models, in order
    controls: Mapping[str, type]  # rows of every table; each class's docstring defines it to a reader
    tricks: Mapping[str, type] = field(default_factory=dict)  # the best of them sets the floor of each headline
    twin_scores: Mapping[str, str] = field(default_factory=dict)  # by kind of twin
    core: tuple[str, ...] = ()  # the suites that have one overall figure
    footnote: str = ""  # under the terminal's tables

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        found = (metric for score in self.scores for metric in score.metrics)
        return {metric.name: metric for metric in sorted(found, key=lambda metric: metric.rank)}

    def parts(self, metric: str, among: Collection[str]) -> list[str]:
        """The scores whose means it is the mean of."""
        return [name for name, part in self.metrics.items() if part.part_of == metric and name in among]

    def over_core(self, suites: Sequence[Scores]) -> dict[str, Summary | None]:
        """Each headline's overall figure, from one model's scores on each core suite."""
        return {
            name: mean_over_suites([{part: scores[part] for part in self.parts(name, scores)} for scores in suites])
            for name in self.headlines
        }

    def requests_among(self, methods: Collection[str]) -> list[Request]:
        return sorted((request for request in self.requests if request.method in methods), key=lambda r: r.rank)


class Task(ABC):
    """The first `count` episodes of a dataset or a recipe. It can be pickled, for workers."""

    twin_kinds: tuple[str, ...] = ()  # those that the episodes can have

    def __init__(self, source: Dataset | Recipe, count: int, context: int, horizon: int) -> None:
        if isinstance(source, Dataset) and not 1 <= count <= len(source):
            raise PermanenceError(f"{source.path} holds {len(source):,} episodes, so --episodes cannot be {count:,}.")
        require_within("--episodes", count, 1, MAX_EPISODES)
        self.info, self.fingerprint, self.split, self.seed = source.info, source.fingerprint, source.split, source.seed
        self.count, self.context, self.full_horizon, self.horizon = count, context, horizon, horizon

    @abstractmethod
    def read(self, index: int) -> Episode: ...

    @abstractmethod
    def context_for(self, model: Any, episodes: Sequence[Any], kind: str, seeds: np.ndarray) -> Context:
        """Copies of all that the model may know."""

    @property
    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What a result records of the data, beyond what every task has."""

    @property
    def rulebook(self) -> Rulebook:
        return kind_named(self.info.world).rulebook()

    @property
    def default_batch_size(self) -> int:
        pixels = (self.context + self.horizon) * math.prod(self.info.shape)
        return max(1, min(LARGEST_DEFAULT_BATCH, DEFAULT_BATCH_PIXELS // pixels))

    def shorten(self, horizon: int) -> None:
        """Only so many predicted frames count."""
        require_within("--horizon", horizon, 1, self.full_horizon)
        self.horizon = horizon

    def future_for(self, model: Any, episodes: Sequence[Episode], kind: str) -> np.ndarray:
        return np.stack([episode.video_or_padding(kind).future for episode in episodes])

    def twins_among(self, episodes: Sequence[Episode]) -> list[str]:
        return [kind for kind in self.twin_kinds if any(kind in episode.videos for episode in episodes)]

    def seed_of(self, episode_id: int, purpose: int | str) -> int:
        """Hashed, so that it is no episode id in disguise. `purpose` is a sample's number, or a name."""
        return int(fingerprint(self.fingerprint, episode_id, purpose), 16) % 2**31

    def suits(self, control: str) -> bool:
        """Whether that control or trick has something to say on this data."""
        return True

    def notices(self) -> list[str]:
        """What limits the scores of this data."""
        return []

    def caveats(self, hidden_frames: Sequence[int]) -> list[str]:
        """What every result must say of this data, given each episode's hidden frames."""
        return []

    def declaration(self, model: Any) -> dict[str, Any]:
        """What the model says that it takes, checked."""
        return {}

    def handicaps(self, model: Any) -> list[str]:
        """What a reader must know before blaming this model's memory."""
        return []

    def open_submission(self, option: str, path: Path) -> Player:
        """Replies that were made elsewhere, and given as --predictions or --answers."""
        raise PermanenceError(f"--{option} does not apply to {self.info.suite}. Give a --model instead.")

    def close(self) -> None:  # noqa: B027 (not every task holds a file)
        """A later read opens its files again."""
