"""Mitsuba on a frame of a `room` scene: the tests' truth for light and shadows, and `eval.speed`'s path tracer."""

import math
from typing import Any

import mitsuba
import numpy as np

from permanence.assets.objects import AssetSet, Part
from permanence.geometry.camera import NEAR_PLANE, Pinhole
from permanence.geometry.poses import transform
from permanence.geometry.scene import EMPTY, Scene
from permanence.render.room.panels import panels_of
from permanence.render.room.textures import textures_of

mitsuba.set_variant("scalar_rgb")
GAMMA = 2.2
MITSUBA_CAMERA = np.diag([-1.0, -1, 1, 1])  # its X points left and its Y up


class MitsubaRenderer:
    def __init__(self, assets: AssetSet, camera: Pinhole, samples: int, bounces: int) -> None:
        self._assets, self._camera, self._samples, self._bounces = assets, camera, samples, bounces

    def load(self, scene: Scene, frame: int) -> Any:
        """Without the ceiling and the walls that would keep the key light out."""
        room, (height, width) = scene.room, self._camera.shape
        assert room
        textures = textures_of(room.textures)
        shapes = [
            _shape(panel.as_part(textures.image(panel.finish)), np.eye(4), panel.finish.tint)
            for panel in panels_of(room)
            if panel.direct.any()
        ]
        for item, pose in zip(scene.object_id, scene.object_pose[frame], strict=True):
            shapes += [_shape(part, pose) for part in self._assets.objects[item].parts()] if item != EMPTY else []
        sensor = {
            "type": "perspective",
            "fov": math.degrees(self._camera.field_of_view),
            "fov_axis": "y",
            "near_clip": NEAR_PLANE,
            "to_world": mitsuba.ScalarTransform4f((scene.camera_pose[frame] @ MITSUBA_CAMERA).tolist()),
            "film": {"type": "hdrfilm", "width": width, "height": height, "rfilter": {"type": "box"}},
            "sampler": {"type": "multijitter", "sample_count": self._samples},
        }
        key = {
            "type": "directional",
            "direction": (-room.light).tolist(),
            "irradiance": _rgb(np.pi * np.array(room.key)),
        }
        return mitsuba.load_dict(
            {"type": "scene", "integrator": {"type": "path", "max_depth": 2 + self._bounces}, "sensor": sensor}
            | {"key": key, "sky": {"type": "constant", "radiance": _rgb(np.array(room.sky))}}
            | {f"shape{index}": shape for index, shape in enumerate(shapes)}
        )

    def draw(self, loaded: Any) -> np.ndarray:
        return np.rint(255 * np.array(mitsuba.render(loaded)).clip(0, 1) ** (1 / GAMMA)).astype(np.uint8)


def _rgb(colour: np.ndarray) -> dict[str, Any]:
    return {"type": "rgb", "value": colour.tolist()}


def _shape(part: Part, pose: np.ndarray, tint: tuple[float, ...] = (1.0, 1.0, 1.0)) -> Any:
    if part.texture is None or part.uv is None:
        reflectance = _rgb((part.colours.mean(axis=0) / 255) ** GAMMA if part.colours is not None else np.ones(3))
    else:
        linear = ((np.arange(256)[:, None] / 255) ** GAMMA * tint).clip(0, 1).astype(np.float32)
        reflectance = {"type": "bitmap", "bitmap": mitsuba.Bitmap(linear[part.texture[::-1], [0, 1, 2]]), "raw": True}
    properties = mitsuba.Properties()
    properties["bsdf"] = mitsuba.load_dict({"type": "diffuse", "reflectance": reflectance})
    mesh = mitsuba.Mesh("", len(part.vertices), len(part.faces), properties, True, part.uv is not None)
    buffers = mitsuba.traverse(mesh)
    buffers["vertex_positions"] = transform(pose, part.vertices).astype(np.float32).ravel()
    buffers["faces"] = part.faces.astype(np.uint32).ravel()
    if part.uv is not None:
        buffers["vertex_texcoords"] = part.uv.astype(np.float32).ravel()
    buffers.update()
    return mesh
