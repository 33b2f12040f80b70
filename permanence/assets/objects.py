"""What an object is before and after preparation. Plain arrays, so that workers need no mesh library."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from permanence.files import atomic
from permanence.geometry.poses import pose, transform

MIPS = 9  # per level of detail; each has twice the texel area of the one before


@dataclass(frozen=True)
class Part:
    """Triangles of one material. Colour comes from `texture` at `uv`, from `colours`, or from their product."""

    vertices: np.ndarray  # (V, 3)
    faces: np.ndarray  # (F, 3)
    uv: np.ndarray | None = None  # (V, 2), v up
    texture: np.ndarray | None = None  # (H, W, 3) uint8
    colours: np.ndarray | None = None  # (V, 3) uint8


@dataclass(frozen=True)
class Level:
    """One level of detail. Each face owns a rectangle of texels per mip, so no mip bleeds across a seam."""

    vertices: np.ndarray  # (V, 3) float32
    faces: np.ndarray  # (F, 3) int32
    charts: np.ndarray  # (F, 2, 4) float32: from a point on the face to [0, 1]² of its rectangle
    patches: np.ndarray  # (F, MIPS, 3) int32: first texel, intervals across, intervals up
    texels: np.ndarray  # (N,) uint32, red in the lowest byte
    texel_size: np.ndarray  # () metres, of the finest mip

    def scaled(self, factor: float) -> "Level":
        charts = self.charts / np.array([factor, factor, factor, 1], np.float32)
        return replace(
            self, vertices=self.vertices * np.float32(factor), charts=charts, texel_size=self.texel_size * factor
        )


@dataclass(frozen=True)
class PreparedObject:
    """An object in the cache, centred on its bounding box."""

    name: str
    path: Path
    mass: float
    hull: np.ndarray  # (P, 3): the collision shape's corners
    stand_from_object: np.ndarray  # how it rests on the floor at the origin
    levels: tuple[Level, Level]  # for close views, for far ones
    scale: float = 1.0  # of the object that is stored at `path`

    @cached_property
    def radius(self) -> float:
        return float(np.linalg.norm(self.hull, axis=1).max())

    @cached_property
    def size(self) -> np.ndarray:
        return np.ptp(self.hull, axis=0)

    @cached_property
    def standing_hull(self) -> np.ndarray:
        return transform(self.stand_from_object, self.hull)

    def scaled(self, factor: float, name: str) -> "PreparedObject":
        stand = pose(self.stand_from_object[:3, :3], self.stand_from_object[:3, 3] * factor)
        near, far = (level.scaled(factor) for level in self.levels)
        mass, hull = self.mass * factor**3, self.hull * factor
        return PreparedObject(name, self.path, mass, hull, stand, (near, far), self.scale * factor)

    def parts(self) -> list[Part]:
        """The full mesh. Read on request, because only the reference renderer needs it."""
        with np.load(self.path) as stored:
            parts = [
                Part(*(stored.get(f"part{index}.{field.name}") for field in fields(Part)))
                for index in range(stored["parts"])
            ]
        return [replace(part, vertices=part.vertices * self.scale) for part in parts]

    def save(self, parts: list[Part]) -> None:
        arrays = {"mass": self.mass, "hull": self.hull, "stand": self.stand_from_object, "parts": len(parts)}
        for prefix, members in (("level", self.levels), ("part", parts)):
            for index, member in enumerate(members):
                arrays |= {f"{prefix}{index}.{key}": value for key, value in vars(member).items() if value is not None}
        with atomic(self.path) as temporary, temporary.open("wb") as stream:
            np.savez(stream, **arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, name: str, path: Path) -> "PreparedObject":
        with np.load(path) as stored:
            near, far = (Level(*(stored[f"level{index}.{field.name}"] for field in fields(Level))) for index in (0, 1))
            return cls(name, path, float(stored["mass"]), stored["hull"], stored["stand"], (near, far))


@dataclass(frozen=True)
class AssetSet:
    """The objects that a suite draws from."""

    name: str  # "builtin", "ycb", or the path of the user's folder
    fingerprint: str
    objects: tuple[PreparedObject, ...]
    table: PreparedObject | None = None
    props: int = 0  # how many of the last objects are containers, which a suite brings along

    @property
    def pool(self) -> tuple[PreparedObject, ...]:
        """Those that can be cast."""
        return self.objects[: len(self.objects) - self.props]

    @property
    def names(self) -> list[str]:
        return [item.name for item in self.objects]

    @cached_property
    def stand_from_object(self) -> np.ndarray:
        return np.stack([item.stand_from_object for item in self.objects])
