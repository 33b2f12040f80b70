"""The CPU rasteriser's first half: which face owns each sample.

Most faces span four pixels, so a mispredicted branch would cost more than the face. The work is therefore a few short
passes without branches. Indices are unsigned, which spares numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int32, uint64

from permanence.compiling import tight_kernel
from permanence.geometry.camera import NEAR_PLANE
from permanence.render import shading
from permanence.render.lanes import claim, line, load
from permanence.render.pack import MeshPack, sample_offsets
from permanence.render.shading import FACE_BITS, NO_OWNER, SAMPLES

ONE = np.uint64(1)


class Canvas(NamedTuple):
    """Working memory. Every kernel leaves the samples cleared, touching only those that it drew to.

    A box is (first column, stop column, first row, stop row).
    """

    sample_x: np.ndarray  # (W, 8) offsets from the image's centre
    sample_y: np.ndarray  # (H, 8)
    nearness: np.ndarray  # (H × W, 8) inverse depth
    owners: np.ndarray  # (H × W, 8)
    covered: np.ndarray  # (H × W,) one bit per instance that covers the pixel's centre
    spans: np.ndarray  # (H, 2) the columns drawn to, as start and stop
    projected: np.ndarray  # (V, 3) homogeneous coordinates
    vertex_boxes: np.ndarray  # (V, 4)
    faces: np.ndarray  # (F,) those still to be drawn
    face_boxes: np.ndarray  # (F, 4)
    lines: np.ndarray  # (F, 12)


def make_canvas(pack: MeshPack, shape: tuple[int, int], least: int = 0) -> Canvas:
    height, width = shape
    vertices, faces = max(least, np.diff(pack.vertex_starts).max()), max(least, np.diff(pack.face_starts).max() + 1)
    return Canvas(
        *sample_offsets(shape),
        nearness=_aligned(height * width, np.float32(0)),
        owners=_aligned(height * width, np.int32(NO_OWNER)),
        covered=np.zeros(height * width, np.int32),
        spans=np.tile([width, 0], (height, 1)),
        projected=np.zeros((vertices, 3), np.float32),
        vertex_boxes=np.zeros((vertices, 4), np.int32),
        faces=np.zeros(faces, np.uint32),
        face_boxes=np.zeros((faces, 4), np.int32),
        lines=np.zeros((faces, 12), np.float32),
    )


def fitted_canvas(canvas: Canvas, pack: MeshPack) -> Canvas:
    """The same one, if it has room for the pack's largest level."""
    vertices, faces = (int((starts[1:] - starts[:-1]).max()) for starts in (pack.vertex_starts, pack.face_starts))
    if vertices <= len(canvas.projected) and faces < len(canvas.faces):
        return canvas
    shape = len(canvas.sample_y), len(canvas.sample_x)
    return make_canvas(pack, shape, max(len(canvas.projected), len(canvas.faces)))


def _aligned(pixels: int, value: np.generic) -> np.ndarray:
    """Rows that straddle no cache line."""
    memory = np.full((pixels + 1) * SAMPLES, value)
    start = -memory.ctypes.data % 32 // 4
    return memory[start : start + pixels * SAMPLES].reshape(pixels, SAMPLES)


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
        boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3] = x0, x1, y0, y1
        left, right, top, bottom = min(left, x0), max(right, x1), min(top, y0), max(bottom, y1)
    return left, right, top, bottom


@tight_kernel
def _select_faces(pack: Any, canvas: Any, level: int, camera_from_object: Any, window: Any) -> int:
    """Lists the faces that look towards the camera and reach into the window. Returns how many."""
    faces, corners, boxes, projected = canvas.faces, canvas.vertex_boxes, canvas.face_boxes, canvas.projected
    eye, facing, kept = shading.eye_in_object(camera_from_object), uint64(0), uint64(0)
    for face in range(uint64(pack.face_starts[level]), uint64(pack.face_starts[level + 1])):
        faces[facing] = face
        facing += uint64(shading.affine(pack.planes, face, eye) > 0)
    for face in faces[:facing]:
        i, j, k = pack.faces[face, 0], pack.faces[face, 1], pack.faces[face, 2]
        x0 = max(window[0], min(corners[i, 0], corners[j, 0], corners[k, 0]))
        x1 = min(window[1], max(corners[i, 1], corners[j, 1], corners[k, 1]))
        y0 = max(window[2], min(corners[i, 2], corners[j, 2], corners[k, 2]))
        y1 = min(window[3], max(corners[i, 3], corners[j, 3], corners[k, 3]))
        faces[kept], boxes[kept, 0], boxes[kept, 1], boxes[kept, 2], boxes[kept, 3] = face, x0, x1, y0, y1
        ahead = projected[i, 2] >= NEAR_PLANE or projected[j, 2] >= NEAR_PLANE or projected[k, 2] >= NEAR_PLANE
        kept += uint64((x0 < x1) & (y0 < y1) & ahead)
    return kept


@tight_kernel
def _find_lines(pack: Any, canvas: Any, count: int) -> None:
    projected, lines = canvas.projected, canvas.lines
    for index in range(count):
        face = canvas.faces[index]
        i, j, k = pack.faces[face, 0], pack.faces[face, 1], pack.faces[face, 2]
        a, b, c, w = shading.triangle_lines(
            (projected[i, 0], projected[i, 1], projected[i, 2]),
            (projected[j, 0], projected[j, 1], projected[j, 2]),
            (projected[k, 0], projected[k, 1], projected[k, 2]),
        )
        for axis in range(3):
            lines[index, axis], lines[index, 3 + axis] = a[axis], b[axis]
            lines[index, 6 + axis], lines[index, 9 + axis] = c[axis], w[axis]


@shading.shared
def _line_of(lines: Any, index: int, first: int) -> Any:
    return lines[index, first], lines[index, first + 1], lines[index, first + 2]


@shading.shared
def _at(coefficients: Any, x: Any, y: Any) -> Any:
    return line(coefficients[0], x, line(coefficients[1], y, coefficients[2]))


@tight_kernel
def _claim_samples(canvas: Any, count: int, instance: int) -> None:
    width, boxes, lines, limit = uint64(len(canvas.sample_x)), canvas.face_boxes, canvas.lines, float32(1 / NEAR_PLANE)
    for index in range(count):
        a, b = _line_of(lines, index, 0), _line_of(lines, index, 3)
        c, w = _line_of(lines, index, 6), _line_of(lines, index, 9)
        owner = int32(instance << FACE_BITS | canvas.faces[index])
        x0, x1, row, y1 = (
            uint64(boxes[index, 0]),
            uint64(boxes[index, 1]),
            uint64(boxes[index, 2]),
            uint64(boxes[index, 3]),
        )
        column = x0
        for _ in range((x1 - x0) * (y1 - row)):  # one loop over the box ends once; two would end at every row
            x, y, pixel = load(canvas.sample_x, column), load(canvas.sample_y, row), row * width + column
            inside = claim(
                canvas.nearness,
                canvas.owners,
                pixel,
                _at(a, x, y),
                _at(b, x, y),
                _at(c, x, y),
                _at(w, x, y),
                limit,
                owner,
            )
            canvas.covered[pixel] |= inside << instance
            wraps = uint64(column + ONE == x1)
            column, row = column + ONE - (x1 - x0) * wraps, row + wraps


@tight_kernel
def cover_frame(pack: Any, canvas: Any, items: Any, camera_from_object: Any, focal: float, window: Any) -> None:
    for instance in range(len(items)):
        if items[instance] < 0:
            continue
        pose = camera_from_object[instance]
        level = shading.choose_level(pack, items[instance], pose, focal)
        left, right, top, bottom = project(pack, canvas, level, pose, focal)
        box = max(left, window[0]), min(right, window[1]), max(top, window[2]), min(bottom, window[3])
        if box[0] < box[1] and box[2] < box[3]:
            for row in range(box[2], box[3]):
                canvas.spans[row, 0] = min(canvas.spans[row, 0], box[0])
                canvas.spans[row, 1] = max(canvas.spans[row, 1], box[1])
            count = _select_faces(pack, canvas, level, pose, box)
            _find_lines(pack, canvas, count)
            _claim_samples(canvas, count, instance)
