"""From each frame's boxes, in any order, to one track per object."""

from typing import NamedTuple

import torch
from torch import Tensor

from permanence.models.stove.boxes import POSITION, SIZE
from permanence.models.stove.gaussians import Gaussian

GLITCH = 0.095  # a size that differs by more from both its neighbours in time is a misreading


class Tracks(NamedTuple):
    boxes: Gaussian  # (B, T, O, 4)
    colours: Tensor  # (B, T, O, 3)

    def motion(self) -> Gaussian:
        """(B, T − 1, O, 4): position and velocity, from the second frame on."""
        mean, deviation = position = self.boxes.part(POSITION)
        velocity = Gaussian(mean.diff(dim=1), torch.hypot(deviation[:, 1:], deviation[:, :-1]))
        return Gaussian.joined([position.frame(slice(1, None)), velocity])

    def jittered(self, deviation: float) -> "Tracks":
        """With Gaussian noise on the positions. Dynamics that see too sharply never learn which states are usual."""
        mean = self.boxes.mean.clone()
        mean[..., POSITION] += deviation * torch.randn_like(mean[..., POSITION])
        return self._replace(boxes=self.boxes._replace(mean=mean))


@torch.no_grad()
def match(positions: Tensor, closest_first: bool = False) -> Tensor:
    """(B, T, O): in each frame of (B, T, O, 2) positions, the place of the object that continues each track."""
    sequences, frames, objects, _ = positions.shape
    rows = torch.arange(sequences, device=positions.device)
    order = torch.arange(objects, device=positions.device).repeat(sequences, frames, 1)
    for frame in range(1, frames):
        before = positions[rows[:, None], frame - 1, order[:, frame - 1]]
        distances = (before[:, :, None] - positions[:, frame, None]).square().sum(dim=3)
        for turn in range(objects):
            track = distances.amin(dim=2).argmin(dim=1) if closest_first else torch.full_like(rows, turn)
            successor = order[rows, frame, track] = distances[rows, track].argmin(dim=1)
            distances[rows, track] = distances[rows, :, successor] = torch.inf
    return order


def reorder(values: Tensor, order: Tensor) -> Tensor:
    return values.gather(2, order[..., None].expand_as(values))


def smooth(boxes: Gaussian) -> Gaussian:
    """Replaces a misread width and x, or aspect ratio and y, by the average of the frames before and after."""
    jumps = boxes.mean[..., SIZE].diff(dim=1).abs() > GLITCH
    misread = (jumps[:, 1:] & jumps[:, :-1]).repeat(1, 1, 1, 2)

    def mended(values: Tensor) -> Tensor:
        inner = torch.where(misread, (values[:, :-2] + values[:, 2:]) / 2, values[:, 1:-1])
        return torch.cat([values[:, :1], inner, values[:, -1:]], dim=1)

    return boxes.map(mended)
