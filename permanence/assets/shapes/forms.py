"""The forms of generated objects, in any unit. Each is one or more outlines, swept upwards along a profile."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

Mesh = tuple[np.ndarray, np.ndarray]
Between = Callable[[float, float], float]  # draws a number
ROUND_CORNERS = 20
SQUARE = np.array([[1.0, -1], [1, 1], [-1, 1], [-1, -1]])


def _polygon(corners: int = ROUND_CORNERS, depth: float = 1.0) -> np.ndarray:
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([np.cos(angles), depth * np.sin(angles)])


def _swept(
    outline: np.ndarray, heights: ArrayLike, widths: ArrayLike = 1.0, shifts: ArrayLike = 0.0, twist: float = 0.0
) -> Mesh:
    """Closed at both ends. Each ring has a height, a width and a shift along X."""
    rows = np.column_stack(np.broadcast_arrays(heights, widths, shifts)).astype(float)
    height, width, shift = np.vstack([rows[0] * [1, 0, 1], rows, rows[-1] * [1, 0, 1]]).T[..., None]
    flat = (outline[:, 0] + 1j * outline[:, 1]) * width * np.exp(1j * twist * height) + shift
    rings = np.stack(np.broadcast_arrays(flat.real, flat.imag, height), axis=-1)
    index = np.arange(flat.size).reshape(flat.shape)
    beside = np.roll(index, -1, axis=1)
    corners = [index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]]
    return rings.reshape(-1, 3), np.stack(corners, axis=-1).reshape(-1, 3)


def _block(left: float, right: float, bottom: float, top: float, depth: float) -> Mesh:
    return _swept(SQUARE * [(right - left) / 2, depth], [bottom, top], shifts=(left + right) / 2)


def _turned(heights: ArrayLike, widths: ArrayLike, depth: float = 1.0) -> list[Mesh]:
    return [_swept(_polygon(depth=depth), heights, widths)]


def _ball(bottom: float, top: float, width: float, first: float = 0.0) -> Mesh:
    angles = np.linspace(first, np.pi, 8)
    return _swept(_polygon(), bottom + (top - bottom) * (1 - np.cos(angles)) / 2, width * np.sin(angles))


def _star(between: Between) -> list[Mesh]:
    points = int(between(5, 8))
    return [_swept(_polygon(2 * points) * np.resize([1, between(0.5, 0.7)], 2 * points)[:, None], [0, 1])]


def _arch(between: Between) -> list[Mesh]:
    gap, height, depth = between(0.25, 0.45), between(0.35, 0.6), between(0.4, 0.7)
    return [_block(-1, -gap, 0, height, depth), _block(gap, 1, 0, height, depth), _block(-1, 1, height, 1, depth)]


def _staircase(between: Between) -> list[Mesh]:
    steps, depth = int(between(3, 5)), between(0.5, 0.9)
    return [_block(-1, 1 - 2 * step / steps, step, step + 1, depth) for step in range(steps)]


def _cross(between: Between) -> list[Mesh]:
    half, low, depth = between(0.35, 0.5), between(0.35, 0.5), between(0.35, 0.55)
    return [_block(-half, half, 0, 1, depth), _block(-1, 1, low, low + 0.3, depth)]


def _jug(between: Between) -> list[Mesh]:
    handle = [_block(0.5, 1.6, 0.2, 0.3, 0.15), _block(1.35, 1.6, 0.3, 0.7, 0.15), _block(0.5, 1.6, 0.7, 0.8, 0.15)]
    return [*_turned([0, 0.35, 0.8, 1], [between(0.7, 1), 1, 0.7, between(0.7, 0.9)]), *handle]


def _horn(between: Between) -> list[Mesh]:
    heights = np.linspace(0, 1, 7)
    return [_swept(_polygon(), heights, 1 - 0.85 * heights**2, between(0.7, 1.2) * heights**2)]


FORMS: dict[str, Callable[[Between], list[Mesh]]] = {
    "box": lambda u: [_block(-1, 1, 0, 1, u(0.35, 0.9))],
    "can": lambda u: _turned([0, 0.04, 0.96, 1], [0.94, 1, 1, 0.94], u(0.75, 1)),
    "bottle": lambda u: _turned([0, u(0.5, 0.65), u(0.72, 0.85), 1], [1, 1, 0.35, 0.33], u(0.6, 1)),
    "vase": lambda u: _turned([0, 0.15, u(0.3, 0.42), 0.58, 0.8, 1], [0.55, 0.88, 1, 0.82, u(0.4, 0.55), u(0.6, 0.9)]),
    "barrel": lambda u: _turned([0, 0.2, 0.5, 0.8, 1], [u(0.65, 0.8), 0.92, 1, 0.92, u(0.65, 0.8)]),
    "cone": lambda u: _turned([0, 1], [1, u(0.05, 0.3)]),
    "hourglass": lambda u: _turned([0, 0.15, u(0.4, 0.6), 0.85, 1], [1, 0.95, u(0.35, 0.55), 0.95, 1]),
    "mushroom": lambda u: [*_turned([0, 0.6], [u(0.45, 0.6), 0.4]), _ball(u(-0.1, 0.15), 1, 1, np.pi / 2)],
    "egg": lambda u: [_ball(0, 1, 1, u(0.45, 0.7))],
    "snowman": lambda u: [_ball(0, 0.62, 1, 0.6), _ball(0.54, 1, u(0.55, 0.8))],
    "pyramid": lambda u: [_swept(SQUARE * [1, u(0.7, 1)], [0, 1], [1, u(0.02, 0.3)])],
    "tower": lambda u: [_swept(_polygon(int(u(5, 9))), [0, 0.65, 0.65, 1], [0.8, u(0.65, 0.8), 1, 0.05])],
    "twisted_column": lambda u: [_swept(_polygon(int(u(3, 6))), np.linspace(0, 1, 13), twist=u(1, 2.2))],
    "star_pillar": _star,
    "arch": _arch,
    "staircase": _staircase,
    "cross": _cross,
    "jug": _jug,
    "horn": _horn,
}


def build_form(name: str, rng: np.random.Generator) -> Mesh:
    vertices, faces = zip(*FORMS[name](rng.uniform), strict=True)
    starts = np.cumsum([0, *map(len, vertices)])
    return np.concatenate(vertices), np.concatenate([own + start for own, start in zip(faces, starts, strict=False)])
