"""Cheap tricks: what a model scores by replaying its context, with no geometry at all."""

import cv2
import numpy as np
from scipy.spatial.distance import cdist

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


class NearestFrame:
    """Draws nothing, and is surprised by each frame as far as it is from the nearest one in the context."""

    def surprise(self, context: Context, future: np.ndarray) -> np.ndarray:
        pairs = zip(context.frames, future, strict=True)
        return np.array(
            [cdist(_small(coming), _small(seen), "sqeuclidean").min(axis=1).sum() for seen, coming in pairs]
        )


def _small(frames: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(frame, (32, 32), interpolation=cv2.INTER_AREA).ravel() for frame in frames])
