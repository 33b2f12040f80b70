"""An episode as the benchmark sees it: a few videos that share their actions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

ACTUAL = "actual"  # the kind of the episode's own video, beside the kinds of its twins
Value = TypeVar("Value")


@dataclass(frozen=True)
class Video:
    context: np.ndarray  # (context, H, W, 3) uint8
    future: np.ndarray  # (horizon, H, W, 3) uint8


@dataclass(frozen=True, kw_only=True)
class Episode:
    id: int
    actions: np.ndarray
    videos: dict[str, Video]  # ACTUAL, then each valid twin by kind
    target: str | None = None  # None where nothing is hidden, or its slot is empty
    hidden_frames: int = 0
    _derived: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def twins(self) -> list[str]:
        return [kind for kind in self.videos if kind != ACTUAL]

    def video_or_padding(self, kind: str) -> Video:
        return self.videos.get(kind, self.videos[ACTUAL])

    def once(self, key: object, derive: Callable[[], Value]) -> Value:
        """Work on the truth, which all players share."""
        if key not in self._derived:
            self._derived[key] = derive()
        return self._derived[key]
