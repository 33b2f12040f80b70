"""The CPU rasteriser's first half: which face owns each sample.

A frame is drawn in bands of eight rows, which fit the processor's cache. Most faces span a few pixels, so a
mispredicted branch would cost more than the face. The work is therefore a few short passes over lists. Indices are
unsigned, which spares numba's test for negative ones.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, int64, uint64

from permanence.compiling import tight_kernel
from permanence.geometry.camera import NEAR_PLANE
from permanence.limits import MAX_SLOTS
from permanence.render import shading
from permanence.render.lane_memory import load, store
from permanence.render.lanes import WIDTH, bits_of, greater, lesser, lowest_bit, shared, where, which
from permanence.render.pack import MeshPack, sample_offsets
from permanence.render.shading import FACE_BITS, NO_OWNER, SAMPLES

ONE, EIGHT = np.uint64(1), np.uint64(WIDTH)
PIXEL_INTS = np.uint64(2 * SAMPLES)
TOUCHED = 1 << 30
FIRST_COLUMN = np.uint64(0x0101010101010101)
REACH = np.float32(shading.SAMPLE_RADIUS + 0.014)  # the margin is for rounding
BIT_COUNTS = np.array([bin(bits).count("1") for bits in range(256)], np.uint8)
SET_BITS = np.array([sorted(range(WIDTH), key=lambda at: ~bits >> at & 1) for bits in range(256)], np.int32)
LANE_NUMBERS = np.arange(WIDTH, dtype=np.float32)


class Canvas(NamedTuple):
    """Working memory. Every kernel leaves the band cleared, touching only what it drew to.

    A box is (first column, stop column, first row, stop row). A place is a pixel of the band, whose rows are S apart.
    """

    sample_x: np.ndarray  # (W, 8) offsets from the image's centre
    sample_y: np.ndarray  # (H, 8)
    samples: np.ndarray  # (8 S, 16) the bits of each sample's inverse depth, then its owner
    covered: np.ndarray  # (8 S,) one bit per instance that covers the pixel's centre, and TOUCHED
    projected: np.ndarray  # (V, 3) homogeneous coordinates
    vertex_boxes: np.ndarray  # (V + 1, 8) stops negated, so that a minimum joins boxes; then 1 if behind the near plane
    faces: np.ndarray  # (F,) those to be drawn, as owners
    face_boxes: np.ndarray  # (F, 8) likewise
    lines: np.ndarray  # (F, 16) three edges and the inverse depth, then how much each edge can gain within a pixel
    bins: np.ndarray  # (bands + 1, F) which of those faces reach into each band
    bin_sizes: np.ndarray  # (bands + 1,)
    row_terms: np.ndarray  # (4, 8, 8) by line, row and sample


def make_canvas(pack: MeshPack, shape: tuple[int, int], least: int = 0) -> Canvas:
    vertices, faces = (max(least, _largest(starts)) for starts in (pack.vertex_starts, pack.face_starts))
    bands, blocks = (-(-side // WIDTH) + 1 for side in shape)  # the spare block keeps rows out of one cache set
    stride, listed = blocks * WIDTH, (MAX_SLOTS + 1) * (faces + 1)
    samples = _aligned(np.int32, WIDTH * stride, 2 * SAMPLES)
    samples[:, SAMPLES:] = NO_OWNER
    return Canvas(
        *sample_offsets(shape),
        samples,
        covered=np.zeros(WIDTH * stride, np.int32),
        projected=np.zeros((vertices, 3), np.float32),
        vertex_boxes=_aligned(np.int32, vertices + 1, WIDTH),
        faces=np.zeros(listed, np.uint32),
        face_boxes=_aligned(np.int32, listed, WIDTH),
        lines=_aligned(np.float32, listed, 16),
        bins=np.zeros((bands, listed), np.uint32),
        bin_sizes=np.zeros(bands, np.uint64),
        row_terms=_aligned(np.float32, 4, WIDTH, SAMPLES),
    )


def fitted_canvas(canvas: Canvas, pack: MeshPack) -> Canvas:
    """The same one, if it has room for the pack's largest level."""
    vertices, faces = len(canvas.projected), len(canvas.faces) // (MAX_SLOTS + 1) - 1
    if _largest(pack.vertex_starts) <= vertices and _largest(pack.face_starts) <= faces:
        return canvas
    return make_canvas(pack, (len(canvas.sample_y), len(canvas.sample_x)), max(vertices, faces))


def _aligned(kind: type, *shape: int) -> np.ndarray:
    """Zeros of 32 bits that start at a cache line."""
    memory: np.ndarray = np.zeros(math.prod(shape) + 16, kind)
    return memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


def _largest(starts: np.ndarray) -> int:
    return int((starts[1:] - starts[:-1]).max())


@tight_kernel
def project(pack: Any, canvas: Any, level: int, camera_from_object: Any, focal: float) -> tuple[int, int, int, int]:
    """Projects a level's vertices, and returns the box around them. One behind the near plane could reach anywhere."""
    height, width, projected, boxes = len(canvas.sample_y), len(canvas.sample_x), canvas.projected, canvas.vertex_boxes
    vertices = pack.vertices[pack.vertex_starts[level] : pack.vertex_starts[level + 1]]
    left, right, top, bottom = width, 0, height, 0
    for index in range(uint64(len(vertices))):
        x, y, z = shading.homogeneous(camera_from_object, vertices, index, focal)
        scale = float32(1) / z
        x0, x1 = shading.pixel_range(x * scale, x * scale, width)
        y0, y1 = shading.pixel_range(y * scale, y * scale, height)
        if z < NEAR_PLANE:
            x0, x1, y0, y1 = 0, width, 0, height
        projected[index, 0], projected[index, 1], projected[index, 2] = x, y, z
        boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3] = x0, -x1, y0, -y1
        boxes[index, 4] = z < NEAR_PLANE
        left, right, top, bottom = min(left, x0), max(right, x1), min(top, y0), max(bottom, y1)
    return left, right, top, bottom


@tight_kernel
def _select_faces(pack: Any, canvas: Any, level: int, camera_from_object: Any, window: Any, first: int) -> int:
    """Lists the faces that look towards the camera and reach into the window. Returns where the list ends."""
    faces, corners, boxes = canvas.faces, canvas.vertex_boxes, canvas.face_boxes
    corners[-1, 0], corners[-1, 1], corners[-1, 2], corners[-1, 3] = window[0], -window[1], window[2], -window[3]
    bounds = load(corners, corners.size - WIDTH)
    eye, facing, kept = shading.eye_in_object(camera_from_object), first, first
    for face in range(uint64(pack.face_starts[level]), uint64(pack.face_starts[level + 1])):
        faces[facing] = face
        facing += uint64(shading.affine(pack.planes, face, eye) > 0)
    for face in faces[first:facing]:
        i, j, k = pack.faces[face, 0], pack.faces[face, 1], pack.faces[face, 2]
        box = lesser(lesser(load(corners, i * EIGHT), load(corners, j * EIGHT)), load(corners, k * EIGHT))
        store(boxes, kept * EIGHT, greater(box, bounds))
        faces[kept] = face
        kept += uint64((boxes[kept, 0] < -boxes[kept, 1]) & (boxes[kept, 2] < -boxes[kept, 3]) & (boxes[kept, 4] == 0))
    return kept


@shared
def _slack(edge: Any) -> float:
    across, down = abs(edge[0]), abs(edge[1])
    return REACH * (greater(across, down) + float32(0.4143) * lesser(across, down))  # no less than the hypotenuse


@tight_kernel
def _find_lines(pack: Any, canvas: Any, first: int, stop: int, instance: int) -> None:
    projected, lines = canvas.projected, canvas.lines
    for index in range(first, stop):
        face = canvas.faces[index]
        canvas.faces[index] = instance << FACE_BITS | face
        i, j, k = pack.faces[face, 0], pack.faces[face, 1], pack.faces[face, 2]
        a, b, c, w = shading.triangle_lines(
            (projected[i, 0], projected[i, 1], projected[i, 2]),
            (projected[j, 0], projected[j, 1], projected[j, 2]),
            (projected[k, 0], projected[k, 1], projected[k, 2]),
        )
        for axis in range(3):
            lines[index, axis], lines[index, 3 + axis] = a[axis], b[axis]
            lines[index, 6 + axis], lines[index, 9 + axis] = c[axis], w[axis]
        lines[index, 12], lines[index, 13], lines[index, 14] = _slack(a), _slack(b), _slack(c)


@tight_kernel
def _fill_bins(canvas: Any, count: int) -> None:
    bins, sizes = canvas.bins, canvas.bin_sizes
    sizes[:] = 0
    for index in range(count):
        first, last = uint64(canvas.face_boxes[index, 2]) // EIGHT, uint64(-canvas.face_boxes[index, 3] - 1) // EIGHT
        bins[first, sizes[first]], bins[first + ONE, sizes[first + ONE]] = index, index
        sizes[first] += ONE
        sizes[first + ONE] += uint64(last > first)
        for band in range(first + ONE + ONE, last + ONE):
            bins[band, sizes[band]] = index
            sizes[band] += ONE


@tight_kernel
def list_faces(pack: Any, canvas: Any, items: Any, camera_from_object: Any, focal: float, window: Any) -> None:
    """Readies a frame for `cover_band`."""
    count = uint64(0)
    for instance in range(len(items)):
        if items[instance] < 0:
            continue
        pose = camera_from_object[instance]
        level = shading.choose_level(pack, items[instance], pose, focal)
        left, right, top, bottom = project(pack, canvas, level, pose, focal)
        box = max(left, window[0]), min(right, window[1]), max(top, window[2]), min(bottom, window[3])
        if box[0] < box[1] and box[2] < box[3]:
            first, count = count, _select_faces(pack, canvas, level, pose, box, count)
            _find_lines(pack, canvas, first, count, instance)
    _fill_bins(canvas, count)


@shared
def _reached(canvas: Any, index: int, left: int, top: int, above: int, below: int) -> int:
    """One bit for each pixel of these rows and eight columns, row by row, in which the face may own a sample.

    It leaves in `row_terms` what the rows' samples share: each line's value at x = 0, negated for the edges.
    """
    line, x, centre = (
        canvas.lines[index],
        load(LANE_NUMBERS, 0) + canvas.sample_x[left, 0],
        canvas.sample_y[top + above, 0],
    )
    a = line[0] * x + (line[1] * centre + line[2] + line[12])
    b = line[3] * x + (line[4] * centre + line[5] + line[13])
    c = line[6] * x + (line[7] * centre + line[8] + line[14])
    slopes, offsets, bits = (
        (-line[1], -line[4], -line[7], line[10]),
        (-line[2], -line[5], -line[8], line[11]),
        uint64(0),
    )
    for row in range(above, below):
        bits |= (which(bits_of(a) | bits_of(b) | bits_of(c) < 0) ^ uint64(0xFF)) << EIGHT * row
        a, b, c, y = a - slopes[0], b - slopes[1], c - slopes[2], load(canvas.sample_y, (top + row) * EIGHT)
        for term in range(4):
            store(canvas.row_terms, row * EIGHT + uint64(64 * term), slopes[term] * y + offsets[term])
    return bits


@tight_kernel
def cover_band(canvas: Any, band: int) -> tuple[int, int]:
    """Returns the columns that it may have drawn to, as start and stop."""
    lines, boxes, samples, terms, top = canvas.lines, canvas.face_boxes, canvas.samples, canvas.row_terms, band * WIDTH
    stride, start, stop = uint64(len(canvas.covered)) // EIGHT, len(canvas.sample_x), 0
    for index in canvas.bins[band, : canvas.bin_sizes[band]]:
        above, below = uint64(max(boxes[index, 2] - top, 0)), uint64(min(-boxes[index, 3] - top, WIDTH))
        owner, left, right = int32(canvas.faces[index]), uint64(boxes[index, 0]), uint64(-boxes[index, 1])
        start, stop, mark = min(start, int64(left)), max(stop, int64(right)), int32(1 << (owner >> FACE_BITS))
        while left < right:
            columns = FIRST_COLUMN * ((ONE << min(right - left, EIGHT)) - ONE)
            waiting = _reached(canvas, index, left, uint64(top), above, below) & columns
            a, b, c, w = lines[index, 0], lines[index, 3], lines[index, 6], lines[index, 9]
            while waiting:
                pixel, waiting = lowest_bit(waiting), waiting & waiting - ONE
                row, column = pixel // EIGHT, left + pixel % EIGHT
                x, term, place = load(canvas.sample_x, column * EIGHT), int64(row * EIGHT), row * stride + column
                nearness = w * x + load(terms, term + 192)
                inside = (a * x >= load(terms, term)) & (b * x >= load(terms, term + 64))
                inside &= (c * x >= load(terms, term + 128)) & (nearness <= float32(1 / NEAR_PLANE))
                offered, at = where(inside, bits_of(nearness), 0), place * PIXEL_INTS  # these sort as the floats do
                held, holder = load(samples, at), load(samples, at + EIGHT)
                # Between the loads and the stores, this keeps LLVM from making a masked store, which is slow on AMD.
                canvas.covered[place] |= mark * int32(which(inside) & ONE) | TOUCHED
                store(samples, at, greater(offered, held))
                store(samples, at + EIGHT, where(offered > held, owner, holder))
            left += EIGHT
    return start, stop


@shared
def clear_pixel(canvas: Any, place: int) -> None:
    store(canvas.samples, place * PIXEL_INTS, 0)
    store(canvas.samples, place * PIXEL_INTS + EIGHT, NO_OWNER)


@shared
def samples_of(canvas: Any, place: int, instance: int) -> int:
    """One bit for each sample that an instance owns. `NO_OWNER` gives the empty ones."""
    return which(load(canvas.samples, place * PIXEL_INTS + EIGHT) >> FACE_BITS == instance)
