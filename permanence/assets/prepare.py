"""From a mesh to a render-ready object: centring, levels of detail, mipmaps, collision shape, resting pose."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from permanence.assets.bake import Baker, CloudPaint
from permanence.assets.objects import CLOSE, FAR, Level, Part
from permanence.assets.resting import recorded_up, resting_pose
from permanence.assets.simplify import simplify
from permanence.assets.surface import sample_cloud, weld
from permanence.files import atomic

FAR_TOLERANCE, NEAR_TOLERANCE = 0.09e-3, 0.05e-3  # mean distance from the full mesh, metres
TEXELS_PER_DIAGONAL, PLAIN_TEXELS = 320, 128
FIRST_FAR_MIP = 3
HULL_DIRECTIONS = 400
DENSITY = 400.0  # kg/m³ of the convex hull, for objects of unknown mass; typical of packaged food


def prepare(parts: list[Part], mass: float | None, path: Path, plain: bool = False, far_only: bool = False) -> None:
    """Writes the prepared object to `path`. `far_only` leaves out the close level and the full mesh."""
    up = np.array([0, 0, 1.0]) if plain else recorded_up(parts, mass)
    points = np.concatenate([part.vertices[np.unique(part.faces)] for part in parts])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    parts = [replace(part, vertices=part.vertices - centre) for part in parts]
    finest = float(np.linalg.norm(np.ptp(points, axis=0))) / (PLAIN_TEXELS if plain else TEXELS_PER_DIAGONAL)
    cloud = sample_cloud(parts, 0.7 * finest)
    meshes = simplify(*weld(parts), cloud, (FAR_TOLERANCE,) if far_only else (FAR_TOLERANCE, NEAR_TOLERANCE))
    baker = Baker(CloudPaint(cloud), finest)
    hull = _hull(points - centre)
    mass = mass or DENSITY * ConvexHull(hull, qhull_options="QJ").volume
    members: dict[str, Level | Part] = {f"level{FAR}": baker.bake(*meshes[0], first_mip=FIRST_FAR_MIP)}
    if not far_only:
        members[f"level{CLOSE}"] = baker.bake(*meshes[1], first_mip=0)
        members |= {f"part{index}": part for index, part in enumerate(parts)}
    arrays = {"mass": mass, "hull": hull, "stand": resting_pose(hull, mass, up), "parts": len(parts)}
    for prefix, member in members.items():
        arrays |= {f"{prefix}.{key}": value for key, value in vars(member).items() if value is not None}
    with atomic(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, **arrays)  # type: ignore[arg-type]


def _hull(points: np.ndarray) -> np.ndarray:
    """The outermost points in evenly spread directions and along the axes."""
    index = np.arange(HULL_DIRECTIONS) + 0.5
    height, angle = 1 - 2 * index / HULL_DIRECTIONS, np.pi * (3 - np.sqrt(5)) * index
    ring = np.sqrt(1 - height**2)
    directions = [*np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height]), *np.eye(3), *-np.eye(3)]
    return points[np.unique([(points @ direction).argmax() for direction in directions])]
