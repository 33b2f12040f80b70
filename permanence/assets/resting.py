"""How an object comes to rest when it is set down as its file has it.

PyBullet decides. Its answers for the built-in objects and many YCB scans ship with the package, so that these are
the same objects on every machine. Any other object is tipped over by geometry where PyBullet is missing.
"""

import hashlib
from functools import cache

import numpy as np
import tomli
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from permanence.assets.objects import Part
from permanence.files import fingerprint, shipped
from permanence.geometry.poses import pose
from permanence.physics import bullet


def resting_pose(hull: np.ndarray, mass: float, up: np.ndarray | None = None) -> np.ndarray:
    """Stand from object, given or finding the direction in the object that ends up on top. Only the tilt is kept."""
    if up is None:
        up = simulated_up(hull, mass) if bullet.is_available() else estimated_up(hull)
    tilt = Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix()
    return pose(tilt, [0, 0, -(hull @ tilt[2]).min()])


def simulated_up(hull: np.ndarray, mass: float) -> np.ndarray:
    with bullet.simulation() as world:
        body = world.add(hull, mass, pose(np.eye(3), [0, 0, 0.001 - hull[:, 2].min()]), damping=0.5)
        world.run(4.0)
        return world.pose(body)[2, :3]


def estimated_up(hull: np.ndarray) -> np.ndarray:
    """Tips the object onto the face below its centre, until that is the face that it lies on."""
    planes = ConvexHull(hull, qhull_options="QJ").equations
    normals, heights = planes[:, :3], -planes[:, 3]
    if heights.min() <= 0:  # the centre of a wedge's bounding box is not inside it
        heights = heights - normals @ hull.mean(axis=0)
    down = np.array([0, 0, -1.0])
    for _ in planes:
        down, before = normals[(normals @ down / np.maximum(heights, 1e-12)).argmax()], down
        if np.array_equal(down, before):
            break
    return -down


def recorded_up(parts: list[Part], mass: float | None) -> np.ndarray | None:
    record = _records().get(shape_key(parts, mass))
    return None if record is None else np.array(record["up"])


def shape_key(parts: list[Part], mass: float | None) -> str:
    """The same for any texture. Adding 1 rounds away the last bits, in which platforms' sines differ."""
    corners = np.concatenate([part.vertices[part.faces] for part in parts])
    return fingerprint(hashlib.sha256((corners + 1).astype("<f4").tobytes()).hexdigest(), mass)


@cache
def _records() -> dict[str, dict]:
    records = tomli.loads((shipped("ycb_assets") / "resting.toml").read_text(encoding="utf-8"))
    return {record["shape"]: record for record in records.values()}
