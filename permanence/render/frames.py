"""What every renderer returns."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.poses import pose, yaw_rotation
from permanence.geometry.scene import Scene


@dataclass(frozen=True)
class Frames:
    rgb: np.ndarray  # (T, H, W, 3) uint8
    depth: np.ndarray  # (T, H, W) uint16 millimetres; 0 is nothing
    segmentation: np.ndarray  # (T, H, W) uint8: slot + 1
    amodal: np.ndarray  # (T, H, W) uint16: one bit per slot
    visible_pixels: np.ndarray  # (T, O)
    amodal_pixels: np.ndarray  # (T, O)

    @classmethod
    def unpainted(cls, count: int, shape: tuple[int, int], slots: int) -> "Frames":
        """The counts are zero, and the renderer must write every pixel."""
        return cls(
            np.empty((count, *shape, 3), np.uint8),
            *(np.empty((count, *shape), kind) for kind in (np.uint16, np.uint8, np.uint16)),
            *np.zeros((2, count, slots), np.int32),
        )

    @property
    def visibility(self) -> np.ndarray:
        return self.visible_pixels / np.maximum(self.amodal_pixels, 1)


class Renderer(Protocol):
    def draw(self, scene: Scene) -> Frames: ...

    def redraw(self, edited: Scene, slot: int, scene: Scene, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        """Colour and segmentation of `edited`, which differs only in one slot from `scene`, drawn as `frames`."""


def table_pose(assets: AssetSet, yaw: float) -> np.ndarray:
    """World from table. Its top lies a hair below the floor, so that it never shares a plane with an object's base."""
    assert assets.table, "the assets were loaded without the table"
    return pose(yaw_rotation(yaw), [0, 0, -assets.table.size[2] / 2 - 2e-4])
