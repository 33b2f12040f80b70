"""The patterns of generated objects, as functions of the place, so that no form needs a texture's atlas."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

COLOURS = {
    "red": (205, 35, 35),
    "orange": (240, 135, 25),
    "yellow": (240, 215, 45),
    "green": (45, 155, 60),
    "turquoise": (45, 200, 195),
    "blue": (40, 80, 205),
    "purple": (130, 55, 175),
    "pink": (245, 140, 185),
    "brown": (120, 75, 40),
    "white": (238, 238, 232),
    "black": (32, 32, 38),
}
# Of three phases. The second colour shows where the value is above zero, which is less than half of the surface.
WAVES: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "striped": lambda x, y, z: np.sin(z + 0.5 * x) - 0.4,
    "spotted": lambda x, y, z: (np.cos(x) + np.cos(y) + np.cos(z)) / 1.5 - 0.55,
    "checked": lambda x, y, z: 2 * np.sin(x / 1.5) * np.sin(y / 1.5) * np.sin(z / 1.5) - 0.1,
    "wavy": lambda x, y, z: np.sin(z + 1.3 * np.sin(x) + 1.3 * np.sin(y)) - 0.4,
    "marbled": lambda x, y, z: np.sin(0.6 * x + 1.6 * np.sin(0.7 * z + 1.5 * np.sin(0.8 * y))) - 0.4,
}
PERIOD, BADGE_RADIUS = (0.03, 0.06), (0.018, 0.03)
TINT = 18  # levels by which a colour strays from its name's
TOWARDS_LIGHT = np.array([0.48, 0.36, 0.8], np.float32)


@dataclass(frozen=True)
class Pattern:
    """A badge makes its sides differ, and painted shading gives it a form unlit."""

    colour: str
    kind: str
    palette: np.ndarray  # (3, 3): the named colour, the pattern's and the badge's
    wavenumber: float
    phases: np.ndarray
    badge_centre: np.ndarray
    badge_radius: float

    @classmethod
    def draw(cls, vertices: np.ndarray, rng: np.random.Generator) -> "Pattern":
        names = [list(COLOURS)[index] for index in rng.permutation(len(COLOURS))[:3]]
        palette = (np.array([COLOURS[name] for name in names]) + rng.uniform(-TINT, TINT, (3, 3))).clip(0, 255)
        kind, wavenumber = list(WAVES)[rng.integers(len(WAVES))], 2 * np.pi / rng.uniform(*PERIOD)
        phases, centre = rng.uniform(0, 2 * np.pi, 3), vertices[rng.integers(len(vertices))] * [1, 1, 0.6]
        arrays = palette.astype(np.float32), phases.astype(np.float32), centre.astype(np.float32)
        return cls(names[0], kind, arrays[0], wavenumber, arrays[1], arrays[2], rng.uniform(*BADGE_RADIUS))

    def paint(self, points: np.ndarray, normals: np.ndarray, texel: float) -> np.ndarray:
        """Edges are about one texel wide."""
        # NumPy is several times quicker with the long axis last.
        along, (first, second, badge) = points.T.astype(np.float32, order="C"), self.palette[..., None]
        wave = WAVES[self.kind](*(self.wavenumber * along + self.phases[:, None]))
        inside = self.badge_radius - np.linalg.norm(along - self.badge_centre[:, None], axis=0)
        colours = first + (0.5 + wave / (self.wavenumber * texel)).clip(0, 1) * (second - first)
        colours += (0.5 + inside / texel).clip(0, 1) * (badge - colours)
        return np.rint(colours * (0.85 + 0.15 * normals @ TOWARDS_LIGHT)).T
