"""PyBullet's TinyRenderer on our scenes, for `eval.speed` to compare with. It has no antialiasing."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from permanence.assets.objects import AssetSet, Part
from permanence.geometry.camera import NEAR_PLANE, Pinhole
from permanence.geometry.poses import invert
from permanence.geometry.scene import Scene
from permanence.physics.bullet import import_pybullet
from permanence.render.reference import FAR_PLANE, OPENCV_FROM_OPENGL

OUT_OF_SIGHT = (0, 0, 10 * FAR_PLANE)


class TinyRenderer:
    def __init__(self, bullet: Any, assets: AssetSet, folder: Path) -> None:
        self._bullet = bullet
        self._bodies = [
            [self._add(part, folder / f"{index}-{number}") for number, part in enumerate(item.parts())]
            for index, item in enumerate(assets.objects)
        ]

    def draw(self, scene: Scene, camera: Pinhole) -> list[tuple[Any, ...]]:
        """Per frame: width, height, colour, depth, and the body that each pixel shows."""
        bullet, frames = self._bullet, []
        projection = bullet.computeProjectionMatrixFOV(np.degrees(camera.field_of_view), 1, NEAR_PLANE, FAR_PLANE)
        for world_from_camera, poses in zip(scene.camera_pose, scene.object_pose, strict=True):
            placed = dict(zip(scene.object_id.tolist(), poses, strict=True))
            for item, bodies in enumerate(self._bodies):
                position = placed[item][:3, 3] if item in placed else OUT_OF_SIGHT
                rotation = Rotation.from_matrix(placed.get(item, np.eye(4))[:3, :3]).as_quat()
                for body in bodies:
                    bullet.resetBasePositionAndOrientation(body, position, rotation)
            view = invert(world_from_camera @ OPENCV_FROM_OPENGL).T.ravel()
            size, renderer = camera.size, bullet.ER_TINY_RENDERER
            frames.append(bullet.getCameraImage(size, size, view, projection, shadow=0, renderer=renderer))
        return frames

    def _add(self, part: Part, stem: Path) -> int:
        mesh, texture = stem.with_suffix(".obj"), stem.with_suffix(".bmp")
        with mesh.open("w") as stream:
            np.savetxt(stream, part.vertices, "v %f %f %f")
            np.savetxt(stream, part.vertices[:, :2] if part.uv is None else part.uv, "vt %f %f")
            np.savetxt(stream, part.faces.repeat(2, axis=1) + 1, "f %d/%d %d/%d %d/%d")
        shape = self._bullet.createVisualShape(self._bullet.GEOM_MESH, fileName=str(mesh))
        body = self._bullet.createMultiBody(0, baseVisualShapeIndex=shape)
        if part.texture is not None:
            Image.fromarray(part.texture).save(texture)
            self._bullet.changeVisualShape(body, -1, textureUniqueId=self._bullet.loadTexture(str(texture)))
        return body


@contextmanager
def tiny_renderer(assets: AssetSet) -> Iterator[TinyRenderer]:
    """Takes PyBullet's first connection, so no simulation may be running."""
    bullet = import_pybullet()
    client = bullet.connect(bullet.DIRECT)
    try:
        with TemporaryDirectory() as folder:
            yield TinyRenderer(bullet, assets, Path(folder))
    finally:
        bullet.disconnect(client)
