"""The controls that every kind of world has."""

from collections.abc import Sequence

import numpy as np

from permanence.benchmark.episodes import Episode
from permanence.benchmark.players import Player
from permanence.benchmark.requests import Replies
from permanence.models.interface import Context


class CopyLast:
    """Holds the last context frame."""

    def predict(self, context: Context) -> np.ndarray:
        return context.frames[:, -1:].repeat(context.horizon, axis=1)


class Oracle(Player):
    """Reads the truth, and gives it back: the best that any model can do."""

    def reply(self, episodes: Sequence[Episode]) -> list[Replies]:
        return [{"predict": {(kind,): video.future for kind, video in e.videos.items()}} for e in episodes]
