"""Which objects cast shadows in each frame, and where in the image these can fall."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.camera import NEAR_PLANE, Pinhole
from permanence.geometry.scene import EMPTY, Scene
from permanence.render.pack import MeshPack
from permanence.render.room.silhouettes import CONTACT_HEIGHT, Silhouette, from_below, from_light

NORMAL_OFFSET = 0.004  # a surface looks for shadows from so far above itself, or else it would shade itself
RESTING = 0.003  # a simplified mesh may end so far above the table
SCREEN_THINNESS, SCREEN_REACH = 0.2, 2.0  # of its width, and of its half-width
FADE = 0.02  # metres outside a container, over which a shadow comes back
BOX_MARGIN = 2.0  # pixels: a pixel's backdrop is shaded at its centre, even where only a sample of it shows
_NOTHING = Silhouette(np.zeros((2, 2), np.int32), np.eye(3, 4), 1)
_SQUARE = np.array(list(product((0.0, 1.0), repeat=2)))


class Casters(NamedTuple):
    """By frame and slot. Maps are counted as the light's, then the one from below."""

    rows: np.ndarray  # (T, O, 24) for each map, its three affine functions of a point in the world
    strengths: np.ndarray  # (T, O, 3) metres per step of depth, then the darkness of each map
    maps: np.ndarray  # (T, O, 6) for each map, its first texel, columns and rows
    boxes: np.ndarray  # (T, O, 4) the pixels that it may darken. There are none if it casts nothing
    texels: np.ndarray


class ShadowMaker:
    """Keeps the silhouettes of one light, which an episode and its twins share."""

    def __init__(self, assets: AssetSet, camera: Pinhole) -> None:
        self._assets, self._camera = assets, camera
        self._light, self._axes = np.zeros(3), np.eye(3)
        self._kept: dict[tuple[int, bytes], tuple[Silhouette, Silhouette]] = {}

    def casters(self, scene: Scene, pack: MeshPack, places: Sequence[int]) -> Casters:
        """`places` say where each slot's object is in the pack."""
        assert scene.room
        if (scene.room.light != self._light).any():
            self._light, self._axes, self._kept = scene.room.light, _axes_along(-scene.room.light), {}
        used: dict[tuple[int, bytes], int] = {}
        casting, index = exposure(scene, self._assets), np.zeros(scene.object_pose.shape[:2], int)
        for slot in np.flatnonzero(casting.any(axis=0)).tolist():
            turns = scene.object_pose[:, slot, :3, :3]
            still = (turns == turns[0]).all()
            for frame, turn in enumerate(turns[:1] if still else turns):
                if (key := (int(scene.object_id[slot]), turn.tobytes())) not in self._kept:
                    self._kept[key] = self._silhouettes(pack, 2 * places[slot] + 1, turn)
                index[slice(None) if still else frame, slot] = used.setdefault(key, len(used))
        maps = [one for key in used for one in self._kept[key]] or [_NOTHING] * 2
        return self._placed(scene, maps, index, casting)

    def _silhouettes(self, pack: MeshPack, level: int, turn: np.ndarray) -> tuple[Silhouette, Silhouette]:
        points = pack.vertices[pack.vertex_starts[level] : pack.vertex_starts[level + 1], :3] @ turn.T
        faces = pack.faces[pack.face_starts[level] : pack.face_starts[level + 1], :3]
        return from_light(points, faces, self._axes), from_below(points, faces)

    def _placed(self, scene: Scene, maps: list[Silhouette], index: np.ndarray, casting: np.ndarray) -> Casters:
        sizes = np.array([one.texels.size for one in maps])
        extents = np.column_stack([sizes.cumsum() - sizes, [one.texels.shape[::-1] for one in maps]])
        extents = extents.astype(np.int32).reshape(-1, 2, 3)[index]
        rows = np.array([one.rows for one in maps]).reshape(-1, 2, 3, 4)[index]
        rows[..., 3] -= (rows[..., :3] * scene.object_pose[:, :, None, None, :3, 3]).sum(axis=-1)
        lift, steps = -rows[:, :, 1, 2, 3], np.array([one.depth / 255 for one in maps[::2]])[index]
        strengths = np.stack([steps, casting, casting * (1 - (lift - RESTING) / CONTACT_HEIGHT).clip(0, 1)], axis=-1)
        boxes = self._boxes(scene, rows, extents[..., 1:]) * (casting[..., None] > 0)
        return Casters(
            rows.reshape(*index.shape, -1).astype(np.float32),
            strengths.astype(np.float32),
            extents.reshape(*index.shape, -1),
            boxes.astype(np.int32),
            np.concatenate([one.texels.ravel() for one in maps]),
        )

    def _boxes(self, scene: Scene, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Around the prism from the light's map down to the table, and the other map on the table."""
        reach = _SQUARE * (sizes[..., None, :] + 2) - 1  # a texel more on each side, for the normal's offset
        linear = rows[..., :3]
        back = linear / np.square(linear).sum(axis=-1, keepdims=True)
        on_maps = np.concatenate([reach, np.zeros_like(reach[..., :1])], axis=-1)
        corners = (on_maps - rows[..., None, :, 3]) @ back
        front, beneath = corners[:, :, 0] + NORMAL_OFFSET * self._light, corners[:, :, 1] * [1, 1, 0]
        on_table = front - (front[..., 2:] + NORMAL_OFFSET) * self._light / self._light[2]
        points = np.concatenate([front, on_table, beneath], axis=2)
        seen = (points - scene.camera_pose[:, None, None, :3, 3]) @ scene.camera_pose[:, None, :3, :3]
        ahead, size = seen[..., 2] >= NEAR_PLANE, np.array(self._camera.shape[::-1])
        pixels = self._camera.focal * seen[..., :2] / seen[..., 2:].clip(NEAR_PLANE) + size / 2
        # Where it reaches behind the camera, it could be anywhere on the side that it is on.
        beside = np.abs(seen[..., :2]).min(axis=2) * (np.ptp(np.sign(seen[..., :2]), axis=2) == 0) > 0
        unbounded, side = ~ahead.all(axis=2)[..., None], np.sign(seen[:, :, 0, :2]) * beside
        low = np.where(unbounded & (side <= 0), 0, pixels.min(axis=2) - BOX_MARGIN).clip(0, size)
        high = np.where(unbounded & (side >= 0), size, pixels.max(axis=2) + BOX_MARGIN + 1).clip(0, size)
        boxes = np.stack([low, high], axis=-1).astype(int)
        shows = ahead.any(axis=2) & (boxes[..., 0] < boxes[..., 1]).all(axis=-1)
        return boxes.reshape(*shows.shape, 4) * shows[..., None]


def exposure(scene: Scene, assets: AssetSet) -> np.ndarray:
    """(T, O) how much of its shadow each object casts: none in a container or close behind a screen.

    It stands in the container's shadow there, and the blurred edge of its own would give it away.
    """
    ids, centres = scene.object_id, scene.object_pose[..., :3, 3]
    shares = np.tile(np.where(ids == EMPTY, 0.0, 1.0), (len(centres), 1))
    for slot in np.flatnonzero(ids >= len(assets.pool)):
        reach = assets.objects[ids[slot]].size / 2
        if reach[0] < SCREEN_THINNESS * reach[1]:
            reach[0] = SCREEN_REACH * reach[1]
        local = (centres - centres[:, slot, None]) @ scene.object_pose[:, slot, :3, :3]
        held = (ids < len(assets.pool)) | [
            assets.objects[item].radius < assets.objects[ids[slot]].radius for item in ids
        ]
        shares[:, held] *= ((np.abs(local[:, held]) - reach).max(axis=2) / FADE).clip(0, 1)
    return shares


def _axes_along(direction: np.ndarray) -> np.ndarray:
    across = np.cross([0, 0, 1] if abs(direction[2]) < 0.99 else [1, 0, 0], direction)
    across /= np.linalg.norm(across)
    return np.array([across, np.cross(direction, across), direction])
