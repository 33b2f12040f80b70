"""The cameras, and what the frames show at a glance."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from permanence.geometry.camera import pixel_rays
from permanence.geometry.poses import invert, pose

FLAT_SHARE = 0.12  # of all pixels: a colour that has as many is taken for an empty backdrop
COLOUR_STEP = 16
EDGE_CONTRAST = 0.8


@dataclass(frozen=True)
class Cameras:
    eyes: Tensor  # (N, 3)
    rays: Tensor  # (N, H, W, 3) to the points at depth 1
    grid_from_world: Tensor  # (N, 3, 4) to homogeneous coordinates in which the image spans −1 to 1

    @classmethod
    def of(cls, poses: np.ndarray, intrinsics: np.ndarray, side: int, device: torch.device) -> "Cameras":
        rays = pixel_rays(intrinsics, side, side) @ poses[:, None, :3, :3].swapaxes(-1, -2)
        grid_from_pixel = np.array([[2, 0, 1 - side], [0, 2, 1 - side], [0, 0, side]]) / side
        arrays = poses[:, :3, 3], rays, grid_from_pixel @ intrinsics @ invert(poses)[:, :3]
        return cls(*(torch.tensor(array, dtype=torch.float32, device=device) for array in arrays))

    def project(self, views: list[int] | slice, points: Tensor) -> tuple[Tensor, Tensor]:
        """Points (P, 3) to their places (V, P, 2) and depths (V, P). What is behind a camera is out of its frame."""
        matrices = self.grid_from_world[views]
        seen = torch.addmm(matrices[..., 3].reshape(-1, 1), matrices[..., :3].flatten(0, 1), points.T)
        seen = seen.view(len(matrices), 3, -1)
        return (seen[:, :2] / seen[:, 2:].clamp(min=1e-6)).mT, seen[:, 2]


def sampled(images: Tensor, places: Tensor, padding: str = "zeros") -> Tensor:
    """(V, C, H, W) at (V, P, 2) to (V, C, P)."""
    return functional.grid_sample(images, places[:, None], padding_mode=padding, align_corners=False)[:, :, 0]


def spread_views(eyes: np.ndarray, most: int) -> list[int]:
    """As far apart as can be, in the order of time."""
    chosen, gaps = [0], np.linalg.norm(eyes - eyes[0], axis=1)
    while len(chosen) < most and gaps.max() > 1e-3:
        chosen.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.linalg.norm(eyes - eyes[chosen[-1]], axis=1))
    return sorted(chosen)


def find_emptiness(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The commonest colour, and the share of each pixel that shows it. All shares are 0 if no colour stands out."""
    pixels = frames.reshape(-1, 3)
    bins = np.ravel_multi_index(tuple((pixels // COLOUR_STEP).T), (256 // COLOUR_STEP,) * 3)
    colour = np.median(pixels[bins == np.bincount(bins).argmax()], axis=0)
    colour = np.median(pixels[np.abs(pixels - colour).max(axis=1) < 2 * COLOUR_STEP][::7], axis=0)
    gaps = torch.tensor(np.linalg.norm(frames - colour, axis=-1), dtype=torch.float32)[:, None]
    noise = float(gaps[gaps < 2 * COLOUR_STEP].median())
    empty = (functional.avg_pool2d(gaps, 3, 1, 1) <= 2 + 1.5 * noise).float()
    if empty.mean() < FLAT_SHARE or noise > COLOUR_STEP:
        return colour, np.zeros(frames.shape[:3], np.float32)
    at_edge = functional.max_pool2d(empty, 5, 1, 2)
    # A pixel at an outline is a mix, of which the nearby pixel that differs most has none.
    share = 1 - ((gaps - 2 * noise) / (EDGE_CONTRAST * functional.max_pool2d(gaps, 3, 1, 1)).clamp(min=4)).clamp(0, 1)
    beside_empty = functional.max_pool2d((gaps <= 2 + 2 * noise) * at_edge, 3, 1, 1)
    return colour, (share * beside_empty)[:, 0].numpy()


def levelled(poses: np.ndarray, seen: list[int]) -> np.ndarray:
    """The poses in a frame with Z up, which is the axis that level cameras turn about."""
    rights, downs = poses[seen, :3, 0], poses[seen, :3, 1]
    down = np.linalg.solve(rights.T @ rights + 1e-4 * np.eye(3), downs.mean(axis=0))
    up = -down / np.linalg.norm(down)
    right = rights[-1] - up * (rights[-1] @ up)
    right /= np.linalg.norm(right)
    return invert(pose(np.column_stack([right, np.cross(up, right), up]), np.zeros(3))) @ poses


def centre_of_attention(poses: np.ndarray, intrinsics: np.ndarray, emptiness: np.ndarray) -> np.ndarray:
    """Where the lines of sight meet that pass through the middle of what each frame shows."""
    shown = 1 - emptiness + 1e-9
    sights = np.tensordot(shown, pixel_rays(intrinsics, *shown.shape[1:]), 2)
    sights = (poses[:, :3, :3] @ sights[..., None])[..., 0]
    sights /= np.linalg.norm(sights, axis=1, keepdims=True)
    across = shown.sum(axis=(1, 2))[:, None, None] * (np.eye(3) - sights[:, :, None] * sights[:, None])
    return np.linalg.lstsq(across.sum(axis=0), (across @ poses[:, :3, 3:]).sum(axis=0)[:, 0], rcond=None)[0]
