"""The default renderer: our own rasteriser, on the CPU."""

from dataclasses import replace

import numpy as np

from permanence.assets.objects import AssetSet
from permanence.geometry.camera import Pinhole
from permanence.geometry.scene import EMPTY, Scene
from permanence.render import kernels
from permanence.render.cover import fitted_canvas, make_canvas
from permanence.render.frames import Frames
from permanence.render.lanes import WIDTH
from permanence.render.pack import Instances, pack_colour, pack_lights, pack_poses
from permanence.render.resolve import make_memory
from permanence.render.shelf import Shelf


class RasterRenderer:
    def __init__(self, assets: AssetSet, camera: Pinhole, textured: bool = True) -> None:
        """Without `textured`, only `coverage` may be called."""
        self.assets, self.shape, self._focal = assets, camera.shape, np.float32(camera.focal)
        self._shelf = Shelf(assets, camera.focal, textured)
        self._pack = self._shelf.pack
        self._canvas = make_canvas(self._pack, camera.shape)
        self._memory = make_memory(self._canvas)

    def draw(self, scene: Scene) -> Frames:
        frames = Frames.unpainted(len(scene.camera_pose), self.shape, len(scene.object_id))
        windows = np.tile([0, self.shape[1], 0, self.shape[0]], (len(scene.camera_pose), 1))
        self._draw(scene, self._instances(scene), windows, frames)
        return frames

    def redraw(self, edited: Scene, slot: int, scene: Scene, frames: Frames) -> tuple[np.ndarray, np.ndarray]:
        windows = self._no_windows(scene)
        for version in (scene, edited):
            self._widen(windows, slot, instances := self._instances(version))
        windows[:, 0] -= windows[:, 0] % WIDTH
        windows[:, 1] = np.minimum(windows[:, 1] + -windows[:, 1] % WIDTH, self.shape[1])
        unwanted, counts = np.zeros((0, *self.shape), np.uint16), np.zeros_like(frames.visible_pixels)
        out = Frames(frames.rgb.copy(), unwanted, frames.segmentation.copy(), unwanted, counts, counts)
        self._draw(edited, instances, windows, out)
        return out.rgb, out.segmentation

    def coverage(self, scene: Scene, slot: int) -> np.ndarray:
        """(T, 3): the slot's visible pixels, amodal pixels and visible antialiasing samples. Nothing is shaded."""
        counts = np.zeros((len(scene.camera_pose), 3), np.int64)
        instances = self._instances(scene if scene.table_yaw is None else replace(scene, table_yaw=None))
        self._widen(windows := self._no_windows(scene), slot, instances)
        kernels.count_coverage(self._pack, self._canvas, *instances, self._focal, windows, slot, counts)
        return counts

    def _draw(self, scene: Scene, instances: Instances, windows: np.ndarray, out: Frames) -> None:
        memory, arrays = (self._canvas, *self._memory), tuple(vars(out).values())
        lights, backdrop = pack_lights(scene), pack_colour(scene.background)
        kernels.draw_frames(self._pack, memory, *instances, self._focal, windows, lights, backdrop, arrays)

    def _instances(self, scene: Scene) -> Instances:
        """They hold until the next call, which may change the pack."""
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
