"""The pinhole camera: X right, Y down, Z forward, pixel centres at integers."""

import math
from dataclasses import dataclass

import numpy as np

NEAR_PLANE = 0.02


@dataclass(frozen=True)
class Pinhole:
    """An image `size` pixels high, which spans `field_of_view` radians from top to bottom."""

    size: int
    field_of_view: float
    width: int | None = None  # None: square

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.size, self.width or self.size

    @property
    def focal(self) -> float:
        return self.size / 2 / math.tan(self.field_of_view / 2)

    @property
    def centre(self) -> float:
        return (self.size - 1) / 2

    @property
    def intrinsics(self) -> np.ndarray:
        return np.array([[self.focal, 0, (self.shape[1] - 1) / 2], [0, self.focal, self.centre], [0, 0, 1]])


def project(intrinsics: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (..., 3) of the camera's frame to pixels (..., 2): column, then row."""
    homogeneous = points @ intrinsics.T
    return homogeneous[..., :2] / homogeneous[..., 2:]


def pixel_rays(intrinsics: np.ndarray, height: int, width: int) -> np.ndarray:
    """The (H, W, 3) points at depth 1 that the pixel centres see."""
    rows, columns = np.mgrid[:height, :width]
    return np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(intrinsics).T
