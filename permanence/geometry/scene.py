"""A scene is plain arrays. It knows no renderer and no physics engine."""

from dataclasses import dataclass, replace

import numpy as np

from permanence.geometry.room import Room

EMPTY = -1
AMBIENT = 0.35  # the share of light that comes from everywhere, where a scene has a directional light


@dataclass(frozen=True)
class Scene:
    object_id: np.ndarray  # (O,) indices into the asset set, or EMPTY
    object_pose: np.ndarray  # (T, O, 4, 4) world from object
    camera_pose: np.ndarray  # (T, 4, 4) world from camera
    background: tuple[int, int, int] = (0, 0, 0)
    table_yaw: float | None = None  # None: no table
    light: np.ndarray | None = None  # (3,) unit vector towards the light; None: evenly lit
    room: Room | None = None  # if given, it takes the place of those three

    def frames(self, index: slice | list[int] | np.ndarray) -> "Scene":
        return replace(self, object_pose=self.object_pose[index], camera_pose=self.camera_pose[index])

    def with_slot(self, slot: int, object_id: int, poses: np.ndarray) -> "Scene":
        ids, object_pose = self.object_id.copy(), self.object_pose.copy()
        ids[slot], object_pose[:, slot] = object_id, poses
        return replace(self, object_id=ids, object_pose=object_pose)

    def changed_slots(self, other: "Scene") -> np.ndarray:
        moved = (self.object_pose != other.object_pose).any(axis=(0, 2, 3))
        return np.flatnonzero(moved | (self.object_id != other.object_id))

    def without(self, slot: int) -> "Scene":
        return self.with_slot(slot, EMPTY, np.eye(4))
