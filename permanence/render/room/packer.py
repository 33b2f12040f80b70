"""Packs the rooms of one renderer's scenes, and keeps what the next scene may share."""

from collections.abc import Sequence

from permanence.assets.objects import AssetSet
from permanence.geometry.camera import Pinhole
from permanence.geometry.scene import Scene
from permanence.render.pack import MeshPack
from permanence.render.room.pack import Furnishings, RoomPack, pack_room
from permanence.render.room.shadows import ShadowMaker


class RoomPacker:
    def __init__(self, assets: AssetSet, camera: Pinhole) -> None:
        self._focal, self._shadows = camera.focal, ShadowMaker(assets, camera)
        self._furnished: Furnishings | None = None

    def pack(self, scene: Scene, meshes: MeshPack, places: Sequence[int]) -> RoomPack:
        """`places` say where each slot's object is in `meshes`."""
        assert scene.room
        if not self._furnished or self._furnished.room is not scene.room:
            self._furnished = Furnishings(scene.room)
        return pack_room(scene, self._focal, self._furnished, self._shadows.casters(scene, meshes, places))
