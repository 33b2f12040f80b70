"""STL, in text or binary."""

import codecs
import re
from pathlib import Path

import numpy as np

from permanence.assets.formats.reading import GREY, Reading, painted
from permanence.errors import PermanenceError

HEADER_BYTES = 84
TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def inspect(mesh: Path) -> tuple[int, list[Path]]:
    claimed = _binary_triangles(mesh)
    return mesh.read_bytes().lower().count(b"endfacet") if claimed is None else claimed, []


def read(mesh: Path) -> Reading:
    if (count := _binary_triangles(mesh)) is None:
        *texts, rest = mesh.read_bytes().lower().split(b"endsolid")
        if not texts or b"endfacet" in rest:
            raise ValueError("it does not end with `endsolid`")
        if re.search(rb"vertex\s+[-\d]+,", texts[0]):
            raise PermanenceError(f"{mesh} has decimal commas. Export it with decimal points.")
        solids = [np.array(re.findall(rb"\svertex\s+([-+.\d]\S*)\s+(\S+)\s+(\S+)", text), float) for text in texts]
    else:
        solids = [np.frombuffer(mesh.read_bytes(), TRIANGLE, count, HEADER_BYTES)["corners"].reshape(-1, 3)]
    reading = Reading()
    for corners in filter(len, solids):
        reading.add(painted(corners.astype(float), np.arange(len(corners)).reshape(-1, 3), GREY))
    return reading


def _binary_triangles(mesh: Path) -> int | None:
    """None for text. Binary files may start with `solid` too, but their count has a zero byte or is past the limit."""
    with mesh.open("rb") as stream:
        header = stream.read(HEADER_BYTES)
    if header.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise PermanenceError(f"{mesh} is text in UTF-16. Save it as UTF-8.")
    if len(header) == HEADER_BYTES and b"\0" in header:
        return int.from_bytes(header[80:], "little")
    if not header.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(b"solid"):
        raise ValueError("it is neither binary STL nor text that starts with `solid`")
    return None
