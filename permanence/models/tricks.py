"""Cheap tricks: what a model scores by replaying its context, with no geometry at all."""

import numpy as np

from permanence.models.interface import Context


class FirstFrame:
    """Holds the first frame."""

    def predict(self, context: Context) -> np.ndarray:
        return context.frames[:, [0] * context.horizon]


class Backwards:
    """Plays the context backwards."""

    def predict(self, context: Context) -> np.ndarray:
        return context.frames[:, (context.frames.shape[1] - 2 - np.arange(context.horizon)).clip(0)]


class Loop:
    """Plays the context again."""

    def predict(self, context: Context) -> np.ndarray:
        return context.frames[:, np.arange(context.horizon) % context.frames.shape[1]]


class MeanFrame:
    """Holds the mean of the context's frames."""

    def predict(self, context: Context) -> np.ndarray:
        return context.frames.mean(axis=1, keepdims=True, dtype=np.float32).repeat(context.horizon, axis=1) / 255
