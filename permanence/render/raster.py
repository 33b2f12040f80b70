"""The default renderer: our own rasteriser, on the CPU."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.camera import Pinhole
from permanence.geometry.scene import EMPTY, Scene
from permanence.render import kernels
from permanence.render.canvas import fitted_canvas, make_canvas
from permanence.render.frames import Frames
from permanence.render.lanes import WIDTH
from permanence.render.pack import Instances, pack_colour, pack_lights, pack_poses
from permanence.render.resolve import make_memory
from permanence.render.room.pack import RoomPack
from permanence.render.room.packer import RoomPacker
from permanence.render.shelf import Shelf

FAINT_SHADOW_GAIN = 30


class _Packed(NamedTuple):
    """It holds until the next scene is packed, which may change the meshes at hand."""

    scene: Scene
    instances: Instances
    room: RoomPack | None


class RasterRenderer:
    def __init__(self, assets: AssetSet, camera: Pinhole, textured: bool = True) -> None:
        """Without `textured`, every object is grey."""
        self.assets, self.shape, self._focal = assets, camera.shape, np.float32(camera.focal)
        self._shelf, self._rooms = Shelf(assets, camera.focal, textured), RoomPacker(assets, camera)
        self._pack = self._shelf.pack
        self._canvas = make_canvas(self._pack, camera.shape)
        self._memory = make_memory(self._canvas)

    def draw(self, scene: Scene) -> Frames:
        frames = Frames.unpainted(len(scene.camera_pose), self.shape, len(scene.object_id))
        windows = np.tile([0, self.shape[1], 0, self.shape[0]], (len(scene.camera_pose), 1))
        self._draw(self._packed(scene), windows, frames)
        return frames

    def redraw(self, edited: Scene, slot: int, scene: Scene, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        if scene.room and max(scene.object_id[slot], edited.object_id[slot]) >= len(self.assets.pool):
            drawn = self.draw(edited)  # a container decides whether others cast shadows
            return drawn.rgb, drawn.segmentation
        windows = self._no_windows(scene)
        for version in (scene, edited):
            packed = self._packed(version)
            self._widen(windows, slot, packed.instances)
            if packed.room:
                _include(windows, packed.room.casters.boxes[:, slot])
        return self._repaint(packed, windows, frames.rgb.copy(), frames.segmentation.copy())

    def coverage(self, scene: Scene, slot: int) -> np.ndarray:
        """(T, 3): the slot's visible pixels, amodal pixels and visible antialiasing samples. Nothing is shaded."""
        counts = np.zeros((len(scene.camera_pose), 3), np.int64)
        instances = self._instances(scene if scene.table_yaw is None else replace(scene, table_yaw=None))
        self._widen(windows := self._no_windows(scene), slot, instances)
        kernels.count_coverage(self._pack, self._canvas, *instances, self._focal, windows, slot, counts)
        return counts

    def shadow_shows(self, scene: Scene, slot: int) -> np.ndarray:
        """(T,): whether the slot's object darkens anything in sight, however faintly, beyond what others do."""
        packed, count = self._packed(scene), len(scene.camera_pose)
        assert packed.room
        casters, pictures = packed.room.casters, []
        _include(windows := self._no_windows(scene), casters.boxes[:, slot])
        if not casters.boxes[:, slot].any():
            return np.zeros(count, bool)
        packed.instances.items[slot] = EMPTY
        for gain in (FAINT_SHADOW_GAIN, 0):
            casters.strengths[:, slot, 1:] *= gain
            blank = np.zeros((count, *self.shape, 3), np.uint8), np.empty((count, *self.shape), np.uint8)
            pictures.append(self._repaint(packed, windows, *blank)[0])
        return (pictures[0] != pictures[1]).reshape(count, -1).any(axis=1)

    def _repaint(
        self, packed: _Packed, windows: np.ndarray, rgb: np.ndarray, segmentation: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        windows[:, 0] -= windows[:, 0] % WIDTH
        windows[:, 1] = np.minimum(windows[:, 1] + -windows[:, 1] % WIDTH, self.shape[1])
        unwanted = np.zeros((0, *self.shape), np.uint16)
        counts = np.zeros((len(windows), len(packed.scene.object_id)), np.int32)
        self._draw(packed, windows, Frames(rgb, unwanted, segmentation, unwanted, counts, counts))
        return rgb, segmentation

    def _draw(self, packed: _Packed, windows: np.ndarray, out: Frames) -> None:
        memory, arrays = (self._canvas, *self._memory), tuple(vars(out).values())
        setting = pack_lights(packed.scene), pack_colour(packed.scene.background)
        kernels.draw_frames(self._pack, memory, *packed.instances, self._focal, windows, setting, packed.room, arrays)

    def _packed(self, scene: Scene) -> _Packed:
        if not scene.room:
            return _Packed(scene, self._instances(scene), None)
        self._shelf = self._shelf.smoothed()
        instances = self._instances(scene)
        return _Packed(scene, instances, self._rooms.pack(scene, self._pack, instances.items.tolist()))

    def _instances(self, scene: Scene) -> Instances:
        items, poses = pack_poses(self.assets, scene)
        places = self._shelf.places(items, poses)
        if self._pack is not self._shelf.pack:
            self._pack = self._shelf.pack
            self._canvas = fitted_canvas(self._canvas, self._pack)
        return Instances(places, poses)

    def _no_windows(self, scene: Scene) -> np.ndarray:
        windows = np.zeros((len(scene.camera_pose), 4), np.int64)
        windows[:, ::2] = self.shape[::-1]
        return windows

    def _widen(self, windows: np.ndarray, slot: int, instances: Instances) -> None:
        """In each frame, to the box of pixels that the slot's object can touch."""
        if (item := instances.items[slot]) != EMPTY:
            kernels.bound_object(self._pack, self._canvas, item, instances.poses, slot, self._focal, windows)


def _include(windows: np.ndarray, boxes: np.ndarray) -> None:
    some = boxes[:, 0] < boxes[:, 1]
    windows[some, ::2] = np.minimum(windows[some, ::2], boxes[some, ::2])
    windows[some, 1::2] = np.maximum(windows[some, 1::2], boxes[some, 1::2])
