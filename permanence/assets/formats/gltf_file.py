"""The document and the binary data of a glTF or GLB file."""

import base64
import json
import struct
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from permanence import limits
from permanence.assets.formats.lookup import find, read_text
from permanence.errors import PermanenceError

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
# The rest of a material's look, and lights, change nothing that is drawn here.
UNDERSTOOD = ("KHR_texture_transform", "KHR_mesh_quantization", "EXT_texture_webp", "KHR_materials_", "KHR_lights_")
FEATURES = {
    "KHR_draco_mesh_compression": "Draco compression",
    "EXT_meshopt_compression": "meshopt compression",
    "KHR_meshopt_compression": "meshopt compression",
    "KHR_texture_basisu": "KTX2 textures",
    "EXT_mesh_gpu_instancing": "GPU instancing",
}


class GltfFile:
    def __init__(self, path: Path) -> None:
        self.path, self._buffer = path, cache(self._read_buffer)
        if path.suffix.lower() == ".glb":
            with path.open("rb") as stream:
                magic, version, length = struct.unpack("<4sI4xI4x", stream.read(20))
                if magic != b"glTF":
                    raise ValueError("it does not start as a GLB file does")
                self.document = json.loads(stream.read(min(length, path.stat().st_size)))
                self._chunk_start = stream.tell() + 8
        else:
            self.document = json.loads(read_text(path))
            version = int(float(self.document.get("asset", {}).get("version", 2)))
        if version != 2:
            raise PermanenceError(f"{path} is glTF {version}, which is not supported. Export it as glTF 2.")
        for name in self.document.get("extensionsRequired", []):
            if not name.startswith(UNDERSTOOD):
                raise self.unsupported(name)

    def __getitem__(self, key: str) -> list[Any]:
        return self.document.get(key, [])

    def unsupported(self, extension: str) -> PermanenceError:
        feature = FEATURES.get(extension, "an extension")
        return PermanenceError(
            f"{self.path} uses {feature} ({extension}), which is not supported. Export it again without."
        )

    def files(self) -> dict[str, Path]:
        return {
            entry["uri"]: find(unquote(entry["uri"]), self.path, kind)
            for key, kind in (("buffers", "buffer"), ("images", "texture"))
            for entry in self[key]
            if not entry.get("uri", "data:").startswith("data:")
        }

    def image(self, index: int) -> bytes:
        image = self["images"][index]
        return self._at(image["uri"]) if "uri" in image else bytes(self._view(image["bufferView"]))

    def array(self, index: int) -> np.ndarray:
        """An accessor's rows. Normalised integers become floats."""
        accessor = self["accessors"][index]
        kind, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        limits.require_within(f"The length of an array in {self.path}", accessor["count"], 0, 3 * limits.MAX_TRIANGLES)
        shape = accessor["count"], width
        values = self._rows(accessor, kind, *shape) if "bufferView" in accessor else np.zeros(shape, kind)
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._rows(sparse["indices"], index_kind, sparse["count"], 1)[:, 0]
            values[rows] = self._rows(sparse["values"], kind, sparse["count"], width)
        return np.maximum(values / np.iinfo(kind).max, -1) if accessor.get("normalized") else values

    def _rows(self, place: dict[str, Any], kind: np.dtype, count: int, width: int) -> np.ndarray:
        stride = self["bufferViews"][place["bufferView"]].get("byteStride") or width * kind.itemsize
        data = self._view(place["bufferView"])
        return np.ndarray((count, width), kind, data, place.get("byteOffset", 0), (stride, kind.itemsize)).copy()

    def _view(self, index: int) -> memoryview:
        view = self["bufferViews"][index]
        data = self._buffer(view["buffer"])[view.get("byteOffset", 0) :][: view["byteLength"]]
        if not 0 < len(data) == view["byteLength"]:
            raise ValueError("a buffer is shorter than declared")
        return data

    def _read_buffer(self, index: int) -> memoryview:
        uri = self["buffers"][index].get("uri")
        return memoryview(self._at(uri)) if uri else memoryview(self.path.read_bytes())[self._chunk_start :]

    def _at(self, uri: str) -> bytes:
        return base64.b64decode(uri.partition(",")[2]) if uri.startswith("data:") else self.files()[uri].read_bytes()
