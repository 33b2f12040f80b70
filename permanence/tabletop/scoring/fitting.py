"""Converts between the dataset's frames and those that a model declares that it takes."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import cv2
import numpy as np

from permanence.benchmark.players.outputs import ASPECT_TOLERANCE, frame_levels
from permanence.geometry.poses import actions_between, follow_actions
from permanence.limits import MAX_FRAMES
from permanence.models.interface import Context, InterfaceError

MAX_INPUT_SIDE = 2048


@dataclass(frozen=True)
class Fitting:
    size: int  # the dataset's
    input_size: tuple[int, int] | None = None  # height, width
    input_frames: int | None = None
    uses_actions: bool = True

    @classmethod
    def of(cls, model: Any, size: int) -> "Fitting":
        shape, frames = getattr(model, "input_size", None), getattr(model, "input_frames", None)
        # A single number is no declaration: recurrent networks keep their count of features under this name.
        shape = tuple(shape) if isinstance(shape, tuple | list) and len(shape) == 2 else None
        if shape and not all(isinstance(side, Integral) and 1 <= int(side) <= MAX_INPUT_SIDE for side in shape):
            raise InterfaceError(f"input_size must be (height, width), from 1 to {MAX_INPUT_SIDE:,}, not {shape}.")
        if frames is not None and not (isinstance(frames, Integral) and 1 <= int(frames) <= MAX_FRAMES):
            raise InterfaceError(f"input_frames must be a whole number from 1 to {MAX_FRAMES:,}, not {frames!r}.")
        sides = (int(shape[0]), int(shape[1])) if shape else None
        return cls(size, sides, int(frames) if frames else None, bool(getattr(model, "uses_actions", True)))

    def declaration(self, context: int) -> dict[str, Any]:
        declared = {"input_size": self.input_size, "input_frames": self.input_frames, "uses_actions": self.uses_actions}
        return declared | ({"frames_given": self.chosen(context).tolist()} if self.input_frames else {})

    def chosen(self, context: int) -> np.ndarray:
        """Spread evenly, and ending with the last. Frames repeat if it takes more than there are."""
        return np.linspace(context - 1, 0, self.input_frames or context).round().astype(int)[::-1]

    def context(self, context: Context) -> Context:
        if self.input_frames:
            context = self._thinned(context)
        if self.input_size:
            context = replace(
                context, frames=self.frames(context.frames), intrinsics=self._intrinsics(context.intrinsics)
            )
        return context if self.uses_actions else replace(context, actions=np.zeros_like(context.actions))

    def frames(self, videos: np.ndarray) -> np.ndarray:
        """(B, T, H, W, 3), scaled to fit and centred between black bars."""
        if not self.input_size:
            return videos
        side, top, left = self._placement
        fitted = np.zeros((*videos.shape[:2], *self.input_size, 3), np.uint8)
        fitted[:, :, top : top + side, left : left + side] = resampled(videos, side)
        return fitted

    def restored(self, output: Any, batch: int, horizon: int, source: str) -> np.ndarray:
        """What `predict` gave, as levels at the dataset's size. It may have kept the bars, or cut them off."""
        height, width = self.input_size or (self.size, self.size)
        shape: Any = getattr(output, "shape", ())
        square = len(shape) == 5 and abs(shape[2] - shape[3]) <= ASPECT_TOLERANCE * shape[2]
        like = (self.size, self.size) if square else (height, width)
        levels = frame_levels(output, (batch, horizon, *like, 3), source, any_size=True)
        if not square and height != width:
            side, top, left = self._placement
            rows, columns = (
                slice(round(start * have / whole), round((start + side) * have / whole))
                for start, have, whole in zip((top, left), levels.shape[2:4], (height, width), strict=True)
            )
            levels = levels[:, :, rows, columns]
        return resampled(levels, self.size)

    @property
    def _placement(self) -> tuple[int, int, int]:
        """The picture's side, top and left."""
        assert self.input_size
        side = min(self.input_size)
        return side, (self.input_size[0] - side) // 2, (self.input_size[1] - side) // 2

    def _intrinsics(self, intrinsics: np.ndarray) -> np.ndarray:
        side, top, left = self._placement
        scale = side / self.size
        half = (scale - 1) / 2  # pixel centres lie at integers, and it is the corners that stay in place
        return np.array([[scale, 0, half + left], [0, scale, half + top], [0, 0, 1]]) @ intrinsics

    def _thinned(self, context: Context) -> Context:
        count = context.frames.shape[1]
        chosen = self.chosen(count)
        cameras = follow_actions(context.actions[:, : count - 1])[:, chosen]
        past = np.stack([actions_between(poses) for poses in cameras]).astype(np.float32)
        return replace(
            context,
            frames=context.frames[:, chosen],
            actions=np.concatenate([past, context.actions[:, count - 1 :]], axis=1),
            fps=context.fps * (len(chosen) - 1) / (count - 1) or context.fps,
        )


def resampled(videos: np.ndarray, side: int) -> np.ndarray:
    """(..., H, W, 3) to (..., side, side, 3)."""
    *leading, height, width, _ = videos.shape
    if height == width == side:
        return np.ascontiguousarray(videos)
    method = cv2.INTER_AREA if height > side else cv2.INTER_LINEAR
    frames = [cv2.resize(videos[at], (side, side), interpolation=method) for at in np.ndindex(*leading)]
    return np.reshape(frames, (*leading, side, side, 3))
