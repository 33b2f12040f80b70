"""The meshes that a renderer has at hand: all of a small set, and of a large one those of the scene."""

from collections import OrderedDict

import numpy as np

from permanence.assets.objects import CLOSE, FAR, AssetSet
from permanence.geometry.scene import EMPTY
from permanence.render.pack import MeshPack, join_packs, pack_level

KEPT_BYTES = 256_000_000  # of levels that were read lately
CLOSE_MARGIN = 1.01  # over the kernels' own test, which rounds differently


class Shelf:
    def __init__(self, assets: AssetSet, focal: float, textured: bool = True) -> None:
        self._objects = [item for item in (*assets.objects, assets.table) if item]
        self._focal, self._textured, self._whole = focal, textured, not assets.is_large
        self._kept, self._bytes = OrderedDict[tuple[int, int], MeshPack](), 0
        self._packed: dict[int, bool] = {}  # by object id, whether its close level is in the pack
        self._places = np.full(len(self._objects) + 1, EMPTY)  # the last is that of EMPTY
        self._repack(dict.fromkeys(range(len(self._objects)), True) if self._whole else {0: False})

    def places(self, items: np.ndarray, poses: np.ndarray) -> np.ndarray:
        """Where these objects are in `pack`, which may be a new one. `poses` are (..., 4, 4), camera from object."""
        if self._whole:
            return items
        squares = np.square(poses[..., :3, 3]).sum(axis=-1)
        nearest = np.sqrt(squares.min(axis=0) if items.ndim < squares.ndim else squares) / self._focal
        wanted: dict[int, bool] = {}
        for item, pixel in zip(items.ravel().tolist(), nearest.ravel().tolist(), strict=True):
            if item != EMPTY:
                wanted[item] = wanted.get(item) or pixel < CLOSE_MARGIN * self._level(item, FAR).texel_sizes[0]
        if any(item not in self._packed or close > self._packed[item] for item, close in wanted.items()):
            self._repack(wanted)
        return self._places[items]

    def _repack(self, wanted: dict[int, bool]) -> None:
        # A close level that no view needs is stood in for by the far one.
        levels = [
            self._level(item, index) for item, close in wanted.items() for index in (CLOSE if close else FAR, FAR)
        ]
        self.pack, self._packed = join_packs(levels), wanted
        self._places[list(wanted)] = range(len(wanted))

    def _level(self, item: int, index: int) -> MeshPack:
        if (key := (item, index)) in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        level = pack_level(self._objects[item].level(index, self._textured))
        if not self._whole:
            self._kept[key] = level
            self._bytes += _size(level)
            while self._bytes > KEPT_BYTES:
                self._bytes -= _size(self._kept.popitem(last=False)[1])
        return level


def _size(pack: MeshPack) -> int:
    return sum(array.nbytes for array in pack)
