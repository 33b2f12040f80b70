"""Tells objects from a floor and walls, given how badly each pixel matches as one of those."""

import torch
from torch import Tensor
from torch.nn import functional

from permanence.models.open_map.views import smoothed
from permanence.models.open_map.volume import blurred

EVEN_MISMATCH = 0.11  # summed over the channels
MATCH_WEIGHT, COLOUR_WEIGHT = 1.4, 1.4  # of the logarithms
COLOUR_BINS, COLOUR_BLUR = 24, 0.4
EDGE_CONTRAST, EDGE_ROUNDS = 0.1, 6
TALLEST_HOLE = 7  # pixels
DOUBT = 0.15  # less than this is none


def likely_emptiness(images: Tensor, mismatch: Tensor, far: Tensor) -> Tensor:
    """(N, H, W): how likely each pixel is to show no object.

    A plain part of an object matches by chance, and a wall that other views don't show cannot match. So each pixel
    also goes by how its colour fares elsewhere, among the pixels that are as `far`.
    """
    matches = smoothed(smoothed((EVEN_MISMATCH / mismatch.clamp(min=1e-3)).log().clamp(-1.5, 1.5)))
    colours = (far.long(), *(images.sqrt() * COLOUR_BINS).long().clamp(max=COLOUR_BINS - 1).unbind(1))
    # The first round gives the benefit of the doubt to the surround, which has most pixels.
    log_odds = 2 + 3 * matches
    for bias in (-1.4, 0):
        by_colour = _colour_log_odds(colours, log_odds.sigmoid())
        log_odds = MATCH_WEIGHT * matches + COLOUR_WEIGHT * smoothed(by_colour) + bias
    odds = _without_holes(_evened_within_edges(log_odds, images)).sigmoid()
    return ((odds - DOUBT) / (1 - 2 * DOUBT)).clamp(0, 1)


def _colour_log_odds(colours: tuple[Tensor, ...], odds: Tensor) -> Tensor:
    blank = odds.new_zeros(2, *(COLOUR_BINS,) * 3)
    counts = torch.stack([blank.index_put(colours, weights, accumulate=True) for weights in (odds, 1 - odds)])
    empty, filled = blurred(counts, COLOUR_BLUR, COLOUR_BLUR) + 0.01
    return (empty / filled).log().clamp(-4, 4)[colours]


def _evened_within_edges(values: Tensor, images: Tensor) -> Tensor:
    likeness = [(-(other - images).abs().sum(dim=1) / EDGE_CONTRAST).exp() for other in _neighbours(images)]
    weights = torch.stack([*likeness, torch.full_like(values, 0.2)])
    weights /= weights.sum(dim=0)
    for _ in range(EDGE_ROUNDS):
        values = (weights * torch.stack([*_neighbours(values), values])).sum(dim=0)
    return values


def _neighbours(images: Tensor) -> list[Tensor]:
    padded = functional.pad(images, (1, 1, 1, 1), mode="replicate")
    return [padded[..., 1:-1, 2:], padded[..., 1:-1, :-2], padded[..., 2:, 1:-1], padded[..., :-2, 1:-1]]


def _without_holes(values: Tensor) -> Tensor:
    """What has an object just above it and just below it is that object too."""
    window = (TALLEST_HOLE, 1), 1, (TALLEST_HOLE // 2, 0)
    return functional.max_pool2d(-functional.max_pool2d(-values, *window), *window)
