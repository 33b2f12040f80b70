"""Balls as soft discs or sprites. Row `i` and column `j` lie at y = (i + ½) and x = (j + ½) pixel sides."""

import math

import numpy as np

from permanence.arena.worlds import World
from permanence.compiling import kernel, tight_kernel

COLOURS = np.array([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1)], np.float64)
SHAPES = CIRCLE, TRIANGLE, SQUARE, STAR = range(4)
FPS = 12.5  # of animations
REACH = 1.45  # in radii; beyond it a disc adds less than 1e-8


@tight_kernel
def _squared_gauge(x: float, y: float, shape: int) -> float:
    """1 on the shape's outline and 0 at its centre. No shape reaches beyond the disc's bounding square."""
    if shape == SQUARE:
        return (max(abs(x), abs(y)) / 0.85) ** 2
    if shape == TRIANGLE:
        return (max(y, math.sqrt(0.75) * abs(x) - y / 2) / 0.5) ** 2
    if shape == STAR:
        return (max(abs(x), abs(y)) + 1.5 * min(abs(x), abs(y))) ** 2
    return x * x + y * y


@kernel
def _paint(centres: np.ndarray, shapes: np.ndarray, radius: float, top: float, half: float, out: np.ndarray) -> None:
    """Adds to black frames whose brightest value is `top`. Lengths are in pixels, and `half` rounds integers."""
    side, reach = out.shape[1], REACH * radius
    for frame in range(len(centres)):
        for ball in range(centres.shape[1]):
            x, y = centres[frame, ball, 0] - 0.5, centres[frame, ball, 1] - 0.5
            for row in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, side)):
                for column in range(max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, side)):
                    gauge = _squared_gauge((column - x) / radius, (row - y) / radius, shapes[ball])
                    if gauge < REACH**2:
                        value = top * math.exp(-(gauge**4)) + half
                        for channel in range(3):
                            if COLOURS[ball, channel]:
                                out[frame, row, column, channel] = min(out[frame, row, column, channel] + value, top)


def draw(world: World, states: np.ndarray, shapes: np.ndarray | None = None, exact: bool = False) -> np.ndarray:
    """(..., balls, 2 or 4) states to (..., R, R, 3) frames: uint8, or float32 in [0, 1] if `exact`."""
    scale, balls = world.resolution / world.box, states.shape[-2]
    centres = np.ascontiguousarray(states[..., :2] * scale, np.float64).reshape(-1, balls, 2)
    frames = np.zeros((len(centres), world.resolution, world.resolution, 3), np.float32 if exact else np.uint8)
    shapes = np.zeros(balls, np.int64) if shapes is None else shapes.astype(np.int64)
    _paint(centres, shapes, world.radius * scale, *((1.0, 0.0) if exact else (255.0, 0.5)), frames)
    return frames.reshape(*states.shape[:-2], *frames.shape[1:])
