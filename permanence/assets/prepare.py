"""From a mesh to a render-ready object: centring, levels of detail, mipmaps, collision shape, resting pose."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull

from permanence.assets.bake import Baker
from permanence.assets.objects import Part, PreparedObject
from permanence.assets.resting import recorded_up, resting_pose
from permanence.assets.simplify import simplify
from permanence.assets.surface import sample_cloud, weld

FAR_TOLERANCE, NEAR_TOLERANCE = 0.09e-3, 0.05e-3  # mean distance from the full mesh, metres
TEXELS_PER_DIAGONAL, PLAIN_TEXELS = 320, 128
FIRST_FAR_MIP = 3
HULL_DIRECTIONS = 400
DENSITY = 400.0  # kg/m³ of the convex hull, for objects of unknown mass; typical of packaged food


def prepare(name: str, parts: list[Part], mass: float | None, path: Path, plain: bool = False) -> None:
    """Writes the prepared object to `path`."""
    up = np.array([0, 0, 1.0]) if plain else recorded_up(parts, mass)
    points = np.concatenate([part.vertices[np.unique(part.faces)] for part in parts])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    parts = [replace(part, vertices=part.vertices - centre) for part in parts]
    finest = float(np.linalg.norm(np.ptp(points, axis=0))) / (PLAIN_TEXELS if plain else TEXELS_PER_DIAGONAL)
    cloud = sample_cloud(parts, 0.7 * finest)
    far, near = simplify(*weld(parts), cloud, (FAR_TOLERANCE, NEAR_TOLERANCE))
    baker = Baker(cloud, finest)
    hull = _hull(points - centre)
    mass = mass or DENSITY * ConvexHull(hull, qhull_options="QJ").volume
    levels = (baker.bake(*near, first_mip=0), baker.bake(*far, first_mip=FIRST_FAR_MIP))
    PreparedObject(name, path, mass, hull, resting_pose(hull, mass, up), levels).save(parts)


def _hull(points: np.ndarray) -> np.ndarray:
    """The outermost points in evenly spread directions and along the axes."""
    index = np.arange(HULL_DIRECTIONS) + 0.5
    height, angle = 1 - 2 * index / HULL_DIRECTIONS, np.pi * (3 - np.sqrt(5)) * index
    ring = np.sqrt(1 - height**2)
    directions = [*np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height]), *np.eye(3), *-np.eye(3)]
    return points[np.unique([(points @ direction).argmax() for direction in directions])]
