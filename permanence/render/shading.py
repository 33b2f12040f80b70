"""The per-triangle and per-pixel arithmetic, as plain functions that a kernel for any processor can call.

Triangles are rasterised in homogeneous coordinates: each edge is the plane through it and the camera. That needs no
geometric clipping, since the near plane is one more test per sample, and it makes textures perspective-correct.
What is done per pixel takes lanes as well as numbers. A colour is one integer, with red in its lowest byte.
"""

import math
from typing import Any

import numpy as np
from numba import float32, float64, int64, uint64

from permanence.assets.objects import MIPS
from permanence.geometry.camera import NEAR_PLANE
from permanence.geometry.scene import AMBIENT
from permanence.render.lane_memory import four, two
from permanence.render.lanes import bits_of, clamp, double, lesser, real, shared, single, whole

SAMPLES = 8
# The pixel's centre and a ring of seven. At this radius they have the variance of a box filter.
_RING = 2 * np.pi * (np.arange(SAMPLES - 1) + 0.125) / (SAMPLES - 1)
SAMPLE_RADIUS = 0.436
SAMPLE_X = np.array([0, *(SAMPLE_RADIUS * np.cos(_RING))], np.float32)
SAMPLE_Y = np.array([0, *(SAMPLE_RADIUS * np.sin(_RING))], np.float32)
TEXELS_PER_PIXEL = 1.1
FACE_BITS = 24  # a sample's owner is its instance, then its face
FACE_MASK = (1 << FACE_BITS) - 1
NO_OWNER = -1
NEAREST = np.float32(1 / NEAR_PLANE)
VIEW_FLOATS = 16
OUTER = 0xFF00FF  # red and blue
ROOT_TWO_TO_TWO = int(np.float32(2).view(np.int32) - np.float32(2**0.5).view(np.int32))
CHANNELS = 0xFF | 0xFF << 24 | 0xFF << 48  # a spread colour leaves room between channels for weighted sums

Vector = tuple[Any, Any, Any]


@shared
def choose_level(pack: Any, item: int, camera_from_object: Any, focal: float) -> int:
    """The far level, unless its finest texels would look blurred."""
    m, far = camera_from_object, 2 * item + 1
    distance = (m[0, 3] ** 2 + m[1, 3] ** 2 + m[2, 3] ** 2) ** 0.5
    return far if distance / focal >= pack.texel_sizes[far] * TEXELS_PER_PIXEL / 1.1 else far - 1


@shared
def rotate_back(camera_from_object: Any, x: float, y: float, z: float) -> Vector:
    m = camera_from_object
    return (
        m[0, 0] * x + m[1, 0] * y + m[2, 0] * z,
        m[0, 1] * x + m[1, 1] * y + m[2, 1] * z,
        m[0, 2] * x + m[1, 2] * y + m[2, 2] * z,
    )


@shared
def eye_in_object(camera_from_object: Any) -> Vector:
    m = camera_from_object
    return rotate_back(m, -m[0, 3], -m[1, 3], -m[2, 3])


@shared
def affine(rows: Any, index: int, point: Vector) -> float:
    return rows[index, 0] * point[0] + rows[index, 1] * point[1] + rows[index, 2] * point[2] + rows[index, 3]


@shared
def homogeneous(camera_from_object: Any, vertices: Any, index: int, focal: float) -> Vector:
    """A vertex as (x, y, z), where x / z and y / z are pixels from the image's centre."""
    point, m = four(vertices, index, 0), camera_from_object
    return focal * affine(m, 0, point), focal * affine(m, 1, point), affine(m, 2, point)


@shared
def _cross(p: Vector, q: Vector) -> Vector:
    # Products of float32 are exact in float64, so two faces get opposite values on their shared edge: no cracks.
    px, py, pz, qx, qy, qz = double(p[0]), double(p[1]), double(p[2]), double(q[0]), double(q[1]), double(q[2])
    return py * qz - pz * qy, pz * qx - px * qz, px * qy - py * qx


@shared
def _single(v: Vector, scale: float) -> Vector:
    return single(v[0] * scale), single(v[1] * scale), single(v[2] * scale)


@shared
def triangle_lines(p: Vector, q: Vector, r: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Linear functions of the pixel: three edges, none negative inside a front face, and its inverse depth."""
    a, b, c = _cross(r, q), _cross(p, r), _cross(q, p)
    volume = a[0] * double(p[0]) + a[1] * double(p[1]) + a[2] * double(p[2])
    total = a[0] + b[0] + c[0], a[1] + b[1] + c[1], a[2] + b[2] + c[2]
    return _single(a, 1.0), _single(b, 1.0), _single(c, 1.0), _single(total, 1.0 / volume)


@shared
def pixel_range(low: float, high: float, size: int) -> tuple[int, int]:
    """The pixels that may have a sample between two offsets from the image's centre, as start and stop."""
    centre, last = float32(0.5) * float32(size - 1), float32(size)
    start = clamp(low + centre + float32(0.99 - SAMPLE_RADIUS), float32(0), last)
    stop = clamp(high + centre + float32(1.01 + SAMPLE_RADIUS), float32(0), last)
    return whole(start), whole(stop)


@shared
def crosses_near_plane(p: Vector, q: Vector, r: Vector) -> bool:
    return min(p[2], q[2], r[2]) < NEAR_PLANE


@shared
def spread(colour: int) -> int:
    value = uint64(colour)
    return value & uint64(0xFF) | (value & uint64(0xFF00)) << uint64(16) | (value & uint64(0xFF0000)) << uint64(32)


@shared
def unspread(total: int, shift: int) -> int:
    value = uint64(total) >> uint64(shift) & uint64(CHANNELS)
    return int64((value | value >> uint64(16) | value >> uint64(32)) & uint64(0xFFFFFF))


@shared
def mean_of_samples(total: int) -> int:
    """The colour, from a sum of eight spread ones."""
    return unspread(total + spread(0x040404), 3)


@shared
def millimetres(nearness: Any) -> Any:
    return whole(clamp(float32(1000) / nearness + float32(0.5), float32(0), float32(65535)))


@shared
def applied(row: Any, point: Vector) -> Any:
    """An affine function of a point, given as four numbers."""
    return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3]


@shared
def transformed(table: Any, row: Any, point: Vector) -> Vector:
    """By the 3×4 matrix that the row starts with."""
    return applied(four(table, row, 0), point), applied(four(table, row, 4), point), applied(four(table, row, 8), point)


@shared
def point_in_object(views: Any, view: Any, x: Any, y: Any, depth: Any) -> Vector:
    return transformed(views, view, (x * depth, y * depth, depth))


@shared
def find_on_face(pack: Any, face: Any, views: Any, view: Any, x: Any, y: Any, nearness: Any) -> Vector:
    """Where pixel offset (x, y) falls in a face's rectangle of texels, and the mip for it. `views[view]` is filled by
    `describe_view`."""
    depth = float32(1) / nearness
    point = point_in_object(views, view, x, y, depth)
    u = clamp(applied(four(pack.charts, face, 0), point), float32(0), float32(0.9999))
    v = clamp(applied(four(pack.charts, face, 4), point), float32(0), float32(0.9999))

    # The area that a pixel covers on the face, in texels of the finest mip, picks the mip.
    eye = four(views, view, 0)[3], four(views, view, 4)[3], four(views, view, 8)[3]
    height = clamp(applied(four(pack.planes, face, 0), eye), float32(1e-6), float32(1e9))
    area = four(views, view, 12)[3] * depth * depth * depth / height
    # Adding what √2 lacks of 2 carries into the exponent, which is then the rounded logarithm.
    rounded = bits_of(clamp(area, float32(1), float32(2 ** (MIPS - 1)))) + ROOT_TWO_TO_TWO >> 23
    return u, v, face * MIPS + rounded - 127


@shared
def find_texels(pack: Any, u: Any, v: Any, patch: Any) -> tuple[Any, Any, Any, Any]:
    """The four texels around it: the first, the step to the next row, and the shares of the right and the upper ones
    in sixteenths."""
    first, extent = two(pack.patches, patch * 2, 0)
    across, up = extent & 0xFFFF, extent >> 16
    column, row = whole(u * real(16 * across) + float32(0.5)), whole(v * real(16 * up) + float32(0.5))
    left, low = lesser(column >> 4, across - 1), lesser(row >> 4, up - 1)
    return first + low * (across + 1) + left, across + 1, column - (left << 4), row - (low << 4)


@shared
def weigh_texels(texels: Any, first: Any, stride: Any, right: Any, high: Any) -> tuple[Any, Any]:
    """256 times the colour between four texels: red and blue as two halves of one integer, and green."""
    (a, b), (c, d) = two(texels, first, 0), two(texels, first, stride)
    for_d = right * high
    for_b, for_c = (right << 4) - for_d, (high << 4) - for_d
    for_a = 256 - for_b - (high << 4)
    outer = (a & OUTER) * for_a + (b & OUTER) * for_b + (c & OUTER) * for_c + (d & OUTER) * for_d
    return outer, (a >> 8 & 0xFF) * for_a + (b >> 8 & 0xFF) * for_b + (c >> 8 & 0xFF) * for_c + (d >> 8 & 0xFF) * for_d


@shared
def mix_texels(texels: Any, first: Any, stride: Any, right: Any, high: Any) -> Any:
    outer, green = weigh_texels(texels, first, stride, right, high)
    return outer + 0x800080 >> 8 & OUTER | green + 0x80 & 0xFF00


@shared
def is_lit(light: Any) -> bool:
    return light[0] != 0 or light[1] != 0 or light[2] != 0


@shared
def illuminate(pack: Any, face: int, view: Any, colour: int) -> int:
    """The `flat` look's optional light."""
    facing = pack.planes[face, 0] * view[12] + pack.planes[face, 1] * view[13] + pack.planes[face, 2] * view[14]
    brightness = math.pow(AMBIENT + (1 - AMBIENT) * max(float64(facing), 0.0), 1 / 2.2)
    return unspread(spread(colour) * uint64(256 * brightness), 8)


@shared
def describe_view(view: Any, camera_from_object: Any, light: Any, focal: float, texel_size: float) -> None:
    """Four rows of four. Three take (x z, y z, z) into the object's frame. The last is the light there, then the scale
    of the mips."""
    m = camera_from_object
    eye, towards_light = eye_in_object(m), rotate_back(m, light[0], light[1], light[2])
    for axis in range(3):
        view[4 * axis], view[4 * axis + 1], view[4 * axis + 2] = m[0, axis] / focal, m[1, axis] / focal, m[2, axis]
        view[4 * axis + 3], view[12 + axis] = eye[axis], towards_light[axis]
    view[15] = 1 / (focal * texel_size * TEXELS_PER_PIXEL) ** 2
