"""The CPU rasteriser's working memory.

A frame is drawn in bands of eight rows, which fit the processor's cache. Most faces span a few pixels, so a
mispredicted branch would cost more than the face. The work is therefore a few short passes over lists. Indices are
unsigned, which spares numba's test for negative ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from permanence.limits import MAX_SLOTS
from permanence.render.lane_memory import four, load, store
from permanence.render.lanes import WIDTH, shared, where, which
from permanence.render.pack import MeshPack, sample_offsets
from permanence.render.shading import FACE_BITS, FACE_MASK, NO_OWNER, SAMPLES, homogeneous

ONE, EIGHT, EVERY_LANE = np.uint64(1), np.uint64(WIDTH), np.uint64(0xFF)
BIT_COUNTS = np.array([bin(bits).count("1") for bits in range(256)], np.uint8)
SET_BITS = np.array([sorted(range(WIDTH), key=lambda at: ~bits >> at & 1) for bits in range(256)], np.int32)
LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)


class Canvas(NamedTuple):
    """Every kernel leaves the band and the marks cleared, touching only what it drew to.

    A box is (first column, stop column, first row, stop row). The band's P pixels go column by column.
    """

    sample_x: np.ndarray  # (W, 8) offsets from the image's centre
    sample_y: np.ndarray  # (H, 8)
    centre_x: np.ndarray  # those of the first samples, and on to the end of a block
    centre_y: np.ndarray
    column_x: np.ndarray  # (P,) `centre_x` by pixel
    nearness: np.ndarray  # (P,) the bits of the inverse depth at each pixel's centre
    owners: np.ndarray  # (P,)
    covered: np.ndarray  # (P,) one bit per instance that covers the centre
    marks: np.ndarray  # (bands, columns) one bit per row: the pixels whose samples may differ
    sample_nearness: np.ndarray  # (P, 8) of marked pixels
    sample_owners: np.ndarray
    facing: np.ndarray  # (1 + a level's faces,) 0, then 1 for each that looks towards the camera
    faces: np.ndarray  # (F,) those of all instances that do, as owners
    boxes: np.ndarray  # (F, 4)
    lines: np.ndarray  # (F, 12) three edges and the inverse depth
    rims: np.ndarray  # a face's place in these, then one bit for each of its edges that is a rim
    instances: np.ndarray  # (I, 7) each one's box, where its faces start and stop, and its level
    tile: np.ndarray  # (24, 8) where columns become rows
    bins: np.ndarray  # (bands + 1, F) which faces reach into each band
    bin_sizes: np.ndarray  # (bands + 1,)
    claims: np.ndarray  # one bit for each marked pixel in eight columns of a face's box
    claimants: np.ndarray  # that face, then the first of those columns


def make_canvas(pack: MeshPack, shape: tuple[int, int]) -> Canvas:
    faces = _most_faces(pack)
    bands, blocks = (-(-side // WIDTH) + 1 for side in shape)  # the spare block keeps rows out of one cache set
    pixels, listed = WIDTH * blocks * WIDTH, (MAX_SLOTS + 1) * faces + WIDTH
    sample_x, sample_y = offsets = [aligned(np.float32, *some.shape, fill=some) for some in sample_offsets(shape)]
    centre_x, centre_y = (some[0, 0] + np.arange(len(some) + WIDTH, dtype=np.float32) for some in offsets)
    return Canvas(
        sample_x,
        sample_y,
        centre_x,
        centre_y,
        column_x=aligned(np.float32, len(centre_x), WIDTH, fill=centre_x[:, None]),
        nearness=aligned(np.int32, pixels),
        owners=aligned(np.int32, pixels, fill=NO_OWNER),
        covered=aligned(np.int32, pixels),
        marks=np.zeros((bands, blocks * WIDTH), np.uint8),
        sample_nearness=aligned(np.int32, pixels, SAMPLES),
        sample_owners=aligned(np.int32, pixels, SAMPLES, fill=NO_OWNER),
        facing=np.zeros(1 + faces + WIDTH, np.int32),
        faces=np.zeros(listed, np.int32),
        boxes=aligned(np.int32, listed, 4),
        lines=aligned(np.float32, listed, 12),
        rims=np.zeros(faces + 1, np.uint32),
        instances=np.zeros((MAX_SLOTS + 1, 7), np.int64),
        tile=aligned(np.int32, 3 * WIDTH, WIDTH),
        bins=np.zeros((bands, listed), np.uint32),
        bin_sizes=np.zeros(bands, np.uint64),
        claims=np.zeros(listed * blocks, np.uint64),
        claimants=np.zeros(listed * blocks, np.uint64),
    )


def fitted_canvas(canvas: Canvas, pack: MeshPack) -> Canvas:
    """The same one, if it has room for the pack's largest level."""
    if _most_faces(pack) + WIDTH < len(canvas.facing):
        return canvas
    return make_canvas(pack, (len(canvas.sample_y), len(canvas.sample_x)))


def aligned(kind: type, *shape: int, fill: np.ndarray | int | None = None) -> np.ndarray:
    """Numbers of 32 bits that start at a cache line. Left as zeros, they take no memory until they are used."""
    memory: np.ndarray = np.zeros(math.prod(shape) + 16, kind)
    array = memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)
    if fill is not None:
        array[:] = fill
    return array


def _most_faces(pack: MeshPack) -> int:
    return int(np.diff(pack.face_starts).max())


@shared
def listed_corners(pack: Any, canvas: Any, listed: Any, at: int, pose: Any, focal: float) -> Any:
    """Of eight faces, homogeneous. `listed` is an instance's start, stop and level. Past the stop, one face repeats."""
    owners = where(load(LANE_NUMBERS, 0) < listed[1] - at, load(canvas.faces, at), canvas.faces[at])
    (i, j, k, _), first = four(pack.faces, owners & FACE_MASK, 0), pack.vertex_starts[listed[2]]
    p, q = homogeneous(pose, pack.vertices, first + i, focal), homogeneous(pose, pack.vertices, first + j, focal)
    return p, q, homogeneous(pose, pack.vertices, first + k, focal)


@shared
def rows_within(canvas: Any, face: int, top: int) -> Any:
    """Which of a band's rows are in a listed face's box."""
    rows = load(LANE_NUMBERS, 0) + top
    return (rows >= canvas.boxes[face, 2]) & (rows < canvas.boxes[face, 3])


@shared
def clear_column(canvas: Any, column: int) -> None:
    store(canvas.nearness, column * EIGHT, 0)
    store(canvas.owners, column * EIGHT, NO_OWNER)
    store(canvas.covered, column * EIGHT, 0)


@shared
def clear_samples(canvas: Any, pixel: int) -> None:
    store(canvas.sample_nearness, pixel * EIGHT, 0)
    store(canvas.sample_owners, pixel * EIGHT, NO_OWNER)


@shared
def samples_of(canvas: Any, pixel: int, instance: int) -> int:
    """One bit for each sample of a marked pixel that an instance owns. `NO_OWNER` gives the empty ones."""
    return which(load(canvas.sample_owners, pixel * EIGHT) >> FACE_BITS == instance)
