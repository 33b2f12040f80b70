"""A box of voxels, as (channels, Z, Y, X) tensors."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Grid:
    corner: Tensor  # (3,) the first voxel's centre, as x, y, z
    shape: tuple[int, ...]  # Z, Y, X
    step: float

    def centres(self, voxels: Tensor) -> Tensor:
        """Of the voxels that are true, in their order."""
        return self.corner + self.step * voxels.nonzero().flip(1)

    def above(self, height: float) -> Tensor:
        """Whether each voxel is."""
        heights = self.corner[2] + self.step * torch.arange(self.shape[0], device=self.corner.device)
        return (heights > height)[:, None, None].expand(self.shape).contiguous()

    @property
    def far_corner(self) -> Tensor:
        return self.corner + self.step * (self.corner.new_tensor(self.shape[::-1]) - 1)

    def sample(self, values: Tensor, points: Tensor) -> Tensor:
        """(C, Z, Y, X) at points (..., 3) to (C, ...). It is zero outside."""
        places = (points.reshape(1, 1, 1, -1, 3) - self.corner) * (2 / (self.far_corner - self.corner)) - 1
        return functional.grid_sample(values[None], places, align_corners=True).view(len(values), *points.shape[:-1])

    def holds(self, voxels: Tensor, points: Tensor) -> Tensor:
        """Whether the voxel of each of the points (..., 3) is true."""
        padded = functional.pad(voxels, (1,) * 6)
        places = ((points - self.corner) / self.step + 1.5).long().unbind(-1)[::-1]
        return padded[tuple(place.clamp(0, size + 1) for place, size in zip(places, self.shape, strict=True))]

    def around(self, voxels: Tensor, margins: tuple[int, int, int]) -> tuple["Grid", tuple[slice, ...]]:
        """The smaller grid that holds those that are true, and where it lies in this one."""
        places = voxels.nonzero()
        ends = zip(places.amin(dim=0).tolist(), places.amax(dim=0).tolist(), margins, self.shape, strict=True)
        part = tuple(slice(max(low - margin, 0), min(high + margin + 1, size)) for low, high, margin, size in ends)
        corner = self.corner + self.step * self.corner.new_tensor([span.start for span in part[::-1]])
        return Grid(corner, tuple(span.stop - span.start for span in part), self.step), part


def level_minimum(values: Tensor, reach: int, weight: float = 1.0) -> Tensor:
    """Within each horizontal slice: the least value nearby, plus `weight` times the squared distance to it."""
    for axis in (-1, -2):
        least, size = values.clone(), values.shape[axis]
        for shift in range(1, min(reach + 1, size)):
            raised = values + weight * shift**2
            for to, start in ((0, shift), (shift, 0)):
                part = least.narrow(axis, to, size - shift)
                torch.minimum(part, raised.narrow(axis, start, size - shift), out=part)
        values = least
    return values


def level_distance(voxels: Tensor, reach: int) -> Tensor:
    """Within each horizontal slice: how far the nearest true voxel is, up to `reach`."""
    return level_minimum((~voxels) * float(reach**2), reach).sqrt()


def blurred(values: Tensor, sideways: float, upwards: float) -> Tensor:
    """By a Gaussian with these deviations, in voxels."""
    for axis, deviation in ((-1, sideways), (-2, sideways), (-3, upwards)):
        places = torch.arange(values.shape[axis], device=values.device)
        weights = (-0.5 * ((places[:, None] - places) / deviation) ** 2).clamp(min=-30).exp()
        values = (values.movedim(axis, -1) @ (weights / weights.sum(dim=0).max())).movedim(-1, axis)
    return values
