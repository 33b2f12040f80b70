"""The GPU rasteriser. It shares all its arithmetic with the CPU's, in `shading`, and differs only in who does what.

Every sample keeps one key: its nearness, then its owner. An atomic maximum is thus the depth test, and the result does
not depend on the order in which threads run. All loops stride, so any launch shape draws the same picture.
"""

from typing import Any

import numpy as np
from numba import cuda, float32, int64, uint64

from permanence.geometry.camera import NEAR_PLANE
from permanence.render import shading
from permanence.render.lanes import shared
from permanence.render.shading import FACE_BITS, FACE_MASK, SAMPLES

OWNER_BITS = FACE_BITS + 5
OWNER_MASK = (1 << OWNER_BITS) - 1
NEARNESS_STEPS = 2.0**28  # keeps every bit of a float32 from the near plane to 32 m, and fits beside the owner
NEAREST = np.float32(1 / NEAR_PLANE)


@shared
def _key(nearness: float, instance: int, face: int) -> int:
    """The owner counts downwards, so that of two equally near faces the first wins, as on the CPU."""
    owner = int64(instance) << FACE_BITS | int64(face)
    return int64(nearness * float32(NEARNESS_STEPS)) << OWNER_BITS | OWNER_MASK - owner


@shared
def _nearness(key: int) -> float:
    return float32(key >> OWNER_BITS) * float32(1 / NEARNESS_STEPS)


@shared
def _instance(key: int) -> int:
    return (OWNER_MASK - (key & OWNER_MASK)) >> FACE_BITS if key else -1


@shared
def _at(line: Any, x: float, y: float) -> float:
    return line[0] * x + (line[1] * y + line[2])


@cuda.jit
def describe(pack: Any, items: Any, poses: Any, lights: Any, focal: float, levels: Any, views: Any) -> None:
    """A thread per instance of a frame: its level of detail, or −1 if it is empty, and how it is seen."""
    frames, instances = items.shape
    for work in range(cuda.grid(1), frames * instances, cuda.gridsize(1)):
        frame, instance = work // instances, work % instances
        pose, level = poses[frame, instance], -1
        if items[frame, instance] >= 0:
            level = shading.choose_level(pack, items[frame, instance], pose, focal)
            shading.describe_view(views[work], pose, lights[frame], focal, pack.texel_sizes[level])
        levels[frame, instance] = level


@cuda.jit
def cover(pack: Any, samples: Any, levels: Any, poses: Any, focal: float, keys: Any, amodal: Any, slots: int) -> None:
    """A block per instance of a frame, and eight threads per face: one for each sample of the pixels that it spans."""
    sample_x, sample_y = samples
    (frames, instances), height, width = levels.shape, len(sample_y), len(sample_x)
    for block in range(cuda.blockIdx.x, frames * instances, cuda.gridDim.x):
        frame, instance = block // instances, block % instances
        pose, level = poses[frame, instance], levels[frame, instance]
        if level < 0:
            continue
        eye, first_face = shading.eye_in_object(pose), pack.face_starts[level]
        vertices = pack.vertices[pack.vertex_starts[level] : pack.vertex_starts[level + 1]]
        for work in range(cuda.threadIdx.x, (pack.face_starts[level + 1] - first_face) * SAMPLES, cuda.blockDim.x):
            face, sample = first_face + work // SAMPLES, work % SAMPLES
            if not shading.affine(pack.planes, face, eye) > 0:
                continue
            p = shading.homogeneous(pose, vertices, pack.faces[face, 0], focal)
            q = shading.homogeneous(pose, vertices, pack.faces[face, 1], focal)
            r = shading.homogeneous(pose, vertices, pack.faces[face, 2], focal)
            if max(p[2], q[2], r[2]) < NEAR_PLANE:
                continue
            x0, x1, y0, y1 = 0, width, 0, height
            if not shading.crosses_near_plane(p, q, r):
                xs, ys = (p[0] / p[2], q[0] / q[2], r[0] / r[2]), (p[1] / p[2], q[1] / q[2], r[1] / r[2])
                x0, x1 = shading.pixel_range(min(xs[0], xs[1], xs[2]), max(xs[0], xs[1], xs[2]), width)
                y0, y1 = shading.pixel_range(min(ys[0], ys[1], ys[2]), max(ys[0], ys[1], ys[2]), height)
            a, b, c, w = shading.triangle_lines(p, q, r)
            for row in range(y0, y1):
                for column in range(x0, x1):
                    x, y = sample_x[column, sample], sample_y[row, sample]
                    if _at(a, x, y) >= 0 and _at(b, x, y) >= 0 and _at(c, x, y) >= 0 and 0 < _at(w, x, y) <= NEAREST:
                        cuda.atomic.max(keys, (frame, row, column, sample), _key(_at(w, x, y), instance, face))
                        if sample == 0 and instance < slots:
                            cuda.atomic.or_(amodal, (frame, row, column), 1 << instance)


@cuda.jit
def resolve(
    pack: Any, samples: Any, levels: Any, views: Any, lights: Any, backgrounds: Any, keys: Any, out: Any
) -> None:
    """A thread per pixel: shades it once for each object that shows in it, and leaves its keys cleared."""
    (sample_x, sample_y), (rgb, depth, segmentation, amodal, visible_pixels, amodal_pixels) = samples, out
    height, width, slots = len(sample_y), len(sample_x), visible_pixels.shape[1]
    for work in range(cuda.grid(1), len(levels) * height * width, cuda.gridsize(1)):
        frame, row, column = work // (height * width), work // width % height, work % width
        held, front = keys[frame, row, column], _instance(keys[frame, row, column, 0])
        if front >= 0:
            depth[frame, row, column] = shading.millimetres(_nearness(held[0]))
            for slot in range(slots):
                if amodal[frame, row, column] >> slot & 1:
                    cuda.atomic.add(amodal_pixels, (frame, slot), 1)
            if front < slots:
                segmentation[frame, row, column] = front + 1
                cuda.atomic.add(visible_pixels, (frame, front), 1)
        total, drawn = uint64(0), 0
        for sample in range(SAMPLES):
            key = held[sample]
            if key:
                instance, count = _instance(key), 0
                for other in range(sample, SAMPLES):
                    if _instance(held[other]) == instance:
                        held[other], count = 0, count + 1
                view, face = frame * levels.shape[1] + instance, (OWNER_MASK - key) & FACE_MASK
                x, y = sample_x[column, sample], sample_y[row, sample]
                u, v, patch = shading.find_on_face(pack, face, views, view, x, y, _nearness(key))
                first, stride, right, high = shading.find_texels(pack, u, v, patch)
                colour = shading.mix_texels(pack.texels, first, stride, right, high)
                if shading.is_lit(lights[frame]):
                    colour = shading.illuminate(pack, face, views[view], colour)
                total, drawn = total + shading.spread(colour) * uint64(count), drawn + count
        mean = shading.mean_of_samples(total + shading.spread(backgrounds[frame]) * uint64(SAMPLES - drawn))
        for channel in range(3):
            rgb[frame, row, column, channel] = mean >> 8 * channel & 0xFF
