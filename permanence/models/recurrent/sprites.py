"""A decoder in which a place in the image is a number, which the dynamics learn to move sooner.

A convolutional decoder has to learn to draw every object anew at every place.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from permanence.models.recurrent.dynamics import perceptron
from permanence.models.stove.boxes import pixel_centres

LOOKS = 6  # the ways in which a sprite's picture can vary
USUAL_SIZE = (0.25, 0.35)  # half a sprite's width and height, where the image spans −1 to 1
SHARPEST = 0.45  # the least blur of a sprite, in its own pixels
FAINTEST = -20.0  # exponents stop here, since denormal numbers are slow


class SpriteDecoder(nn.Module):
    """Small learned pictures. The state says where each goes, how large, sharp and opaque it is, and how it varies."""

    def __init__(self, sprites: int, side: int, resolution: int, features: int, hidden: int) -> None:
        super().__init__()
        self.side, self.resolution = side, resolution
        self.layout = perceptron(features, hidden, sprites * (8 + LOOKS))
        self.pictures = nn.Parameter(0.3 * torch.randn(sprites, 4, 1).repeat(1, 1, side**2).flatten(1))
        self.variations = nn.Parameter(0.02 * torch.randn(sprites, LOOKS, 4 * side**2))

    def forward(self, states: Tensor, background: Tensor) -> Tensor:
        """States (B, T, F) to images (B, T, 3, R, R)."""
        layout = self.layout(states.flatten(0, 1)).float().unflatten(1, (len(self.pictures), -1))
        with torch.autocast(states.device.type, enabled=False):
            centre, size, blur, presence, nearness, looks = layout.split([2, 2, 2, 1, 1, LOOKS], dim=2)
            varied = (looks.transpose(0, 1) @ self.variations).transpose(0, 1)
            colour, opacity = (3 * (self.pictures + varied)).sigmoid().unflatten(2, (4, -1)).split([3, 1], dim=2)
            opacity = 1.2 * opacity * (2 * presence[..., None] - 1).sigmoid()
            # Where sprites overlap, the nearer one's colour counts for more. As sums, all are pasted in one product.
            weight = opacity * (3 * (nearness[..., None] / 2).tanh()).exp()
            colour = colour - background.repeat_interleave(states.shape[1], dim=0)[:, None, :, None]
            layers = torch.cat([weight * colour, weight, opacity], dim=2).unflatten(3, (self.side, self.side))
            across, down = self._spread(centre, size, blur).unbind(2)
            rows = (layers.transpose(2, 3).flatten(2, 3) @ across).view(len(layout), -1, 5 * self.resolution)
            pasted = (down.flatten(1, 2).mT @ rows).unflatten(2, (5, -1)).transpose(1, 2)
            colour, weight, opacity = pasted.unflatten(0, states.shape[:2]).split([3, 1, 1], dim=2)
            opacity = functional.hardtanh(opacity)
            return torch.addcmul(background[:, None, :, None, None], colour, opacity / (weight + 1e-4))

    def _spread(self, centre: Tensor, size: Tensor, blur: Tensor) -> Tensor:
        """(N, sprites, 2, side, R): what each column, then each row, of a sprite gives to those of the image."""
        size = size.new_tensor(USUAL_SIZE) * (1.5 * (size / 4).tanh()).exp()
        deviation = SHARPEST + functional.softplus(blur - 1)
        scale = self.side / 2 / math.sqrt(2) / deviation[..., None]
        inside = (pixel_centres(self.resolution, size) - centre[..., None] / 3) * (scale / size[..., None])
        gaps = inside[..., None, :] - (pixel_centres(self.side, size) * scale)[..., None]
        height = -(math.sqrt(2 * math.pi) * deviation).log()
        return functional.threshold(height[..., None, None] - gaps * gaps, FAINTEST, FAINTEST).exp()
