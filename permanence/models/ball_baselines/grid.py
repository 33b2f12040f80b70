"""Convolutional layers for VRNN. Features are (..., rows, columns, channels), with a cell for each patch of pixels."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

PATCH = 4


def cells(resolution: int) -> int:
    return math.ceil(resolution / PATCH)


class Neighbourhood(nn.Conv2d):
    """A linear layer on each cell and the eight around it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, grid: Tensor) -> Tensor:
        outputs = super().forward(grid.flatten(0, -4).permute(0, 3, 1, 2))
        return outputs.permute(0, 2, 3, 1).unflatten(0, grid.shape[:-3])


class Encoder(nn.Module):
    def __init__(self, hidden: int, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear((2 * PATCH) ** 2, hidden), nn.ReLU(), nn.Linear(hidden, features))

    def forward(self, images: Tensor) -> Tensor:
        """From (..., 1, R, R). A cell sees its patch, and half of each neighbour's."""
        margins = PATCH // 2, PATCH // 2 + -images.shape[-1] % PATCH
        padded = functional.pad(images.squeeze(-3), margins * 2)
        return self.layers(padded.unfold(-2, 2 * PATCH, PATCH).unfold(-2, 2 * PATCH, PATCH).flatten(-2))


class Decoder(nn.Module):
    def __init__(self, inputs: int, hidden: int, resolution: int) -> None:
        super().__init__()
        self.resolution = resolution
        self.layers = nn.Sequential(Neighbourhood(inputs, hidden), nn.ReLU(), nn.Linear(hidden, PATCH**2))

    def forward(self, grid: Tensor) -> Tensor:
        """To (..., 1, R, R)."""
        images = functional.pixel_shuffle(self.layers(grid).movedim(-1, -3), PATCH)
        return images[..., : self.resolution, : self.resolution]


class LSTMCell(nn.Module):
    def __init__(self, inputs: int, memory: int) -> None:
        super().__init__()
        self.gates = Neighbourhood(inputs + memory, 4 * memory)

    def forward(self, inputs: Tensor, memory: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        output, kept = memory
        write, keep, content, read = self.gates(torch.cat([inputs, output], dim=-1)).chunk(4, dim=-1)
        kept = keep.sigmoid() * kept + write.sigmoid() * content.tanh()
        return read.sigmoid() * kept.tanh(), kept
