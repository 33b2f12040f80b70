"""The CPU rasteriser's second half: each pixel is shaded once per object that shows in it.

As in `cover`, the work is cut into passes over a list, so that the processor can wait for many texels at once.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from permanence.assets.objects import MIPS
from permanence.compiling import tight_kernel
from permanence.limits import MAX_SLOTS
from permanence.render import shading
from permanence.render.cover import ONE, cover_frame, project
from permanence.render.lanes import matching, prefetch
from permanence.render.shading import FACE_BITS, FACE_MASK, NO_OWNER, SAMPLES

PIXELS_AT_ONCE = 256
_BIT_COUNTS = np.array([bin(bits).count("1") for bits in range(256)], np.uint8)
_FIRST_BITS = np.array([max((bits & -bits).bit_length() - 1, 0) for bits in range(256)], np.uint8)
# One object's part of one pixel.
FRAGMENT = np.dtype(
    [(name, np.uint32) for name in ("place", "owner", "samples", "texel", "stride", "right", "high")]
    + [(name, np.float32) for name in ("x", "y", "nearness")]
)


class Palette(NamedTuple):
    """Working memory for shading."""

    levels: np.ndarray  # (instances,)
    views: np.ndarray  # (instances, 4, 4)
    pixels: np.ndarray  # (H × W, 2) the row and column of each pixel that shows something
    totals: np.ndarray  # (PIXELS_AT_ONCE,) spread colours, summed over samples
    fragments: np.ndarray


def make_palette(shape: tuple[int, int]) -> Palette:
    return Palette(
        np.zeros(MAX_SLOTS + 1, np.uint64),
        np.zeros((MAX_SLOTS + 1, 4, 4), np.float32),
        np.zeros((shape[0] * shape[1] + 1, 2), np.uint32),
        np.zeros(PIXELS_AT_ONCE, np.uint64),
        np.zeros(PIXELS_AT_ONCE * SAMPLES, FRAGMENT),
    )


@shading.shared
def _clear(canvas: Any, pixel: int) -> None:
    canvas.covered[pixel] = 0
    for sample in range(SAMPLES):
        canvas.nearness[pixel, sample] = 0
    for sample in range(SAMPLES):
        canvas.owners[pixel, sample] = NO_OWNER


@shading.shared
def _prefetch_face(pack: Any, face: int) -> None:
    prefetch(pack.charts, face * 8)
    for mip in (0, MIPS // 2, MIPS - 1):  # the mip is not known yet, and these span the face's cache lines
        prefetch(pack.patches, (face * MIPS + mip) * 3)


@tight_kernel
def _list_pixels(canvas: Any, pixels: Any) -> int:
    width, count = uint64(len(canvas.sample_x)), uint64(0)
    for row in range(uint64(len(canvas.spans))):
        for column in range(uint64(canvas.spans[row, 0]), uint64(canvas.spans[row, 1])):
            pixels[count, 0], pixels[count, 1] = row, column
            count += uint64(matching(canvas.owners, row * width + column, FACE_BITS, NO_OWNER) != 0xFF)
        canvas.spans[row, 0], canvas.spans[row, 1] = width, 0
    return count


@tight_kernel
def _write_masks(canvas: Any, pixels: Any, frame: int, out: Any) -> None:
    _, depth, segmentation, amodal, visible_pixels, amodal_pixels = out
    depth, segmentation, amodal = depth[frame], segmentation[frame], amodal[frame]
    width, slots = uint64(len(canvas.sample_x)), visible_pixels.shape[1]
    for place in range(uint64(len(pixels))):
        row, column = pixels[place, 0], pixels[place, 1]
        pixel = row * width + column
        front = canvas.owners[pixel, 0] >> FACE_BITS
        if front >= 0:
            depth[row, column] = shading.millimetres(canvas.nearness[pixel, 0])
            segmentation[row, column] = front + 1 if front < slots else 0
            amodal[row, column] = canvas.covered[pixel] & (1 << slots) - 1
    for slot in range(slots):
        visible, whole = 0, 0
        for place in range(uint64(len(pixels))):
            visible += segmentation[pixels[place, 0], pixels[place, 1]] == slot + 1
            whole += amodal[pixels[place, 0], pixels[place, 1]] >> slot & 1
        visible_pixels[frame, slot], amodal_pixels[frame, slot] = visible, whole


@tight_kernel
def _list_fragments(pack: Any, canvas: Any, palette: Any, pixels: Any, backdrop: int) -> int:
    width, count = uint64(len(canvas.sample_x)), uint64(0)
    for place in range(uint64(len(pixels))):
        row, column = pixels[place, 0], pixels[place, 1]
        pixel = row * width + column
        empty = matching(canvas.owners, pixel, FACE_BITS, NO_OWNER)
        palette.totals[place] = backdrop * uint64(_BIT_COUNTS[empty]) + shading.spread(4, 4, 4)
        waiting = empty ^ uint64(0xFF)
        while waiting:
            sample, fragment = _FIRST_BITS[waiting], palette.fragments[count]
            owner = canvas.owners[pixel, sample]
            samples = matching(canvas.owners, pixel, FACE_BITS, owner >> FACE_BITS)
            fragment.place, fragment.owner, fragment.samples = place, owner, _BIT_COUNTS[samples]
            fragment.x, fragment.y = canvas.sample_x[column, sample], canvas.sample_y[row, sample]
            fragment.nearness = canvas.nearness[pixel, sample]
            _prefetch_face(pack, owner & FACE_MASK)
            waiting, count = waiting ^ samples, count + ONE
        _clear(canvas, pixel)
    return count


@tight_kernel
def _shade(pack: Any, palette: Any, fragments: Any, lit: bool) -> None:
    for fragment in fragments:
        instance, face = uint64(fragment.owner >> FACE_BITS), uint64(fragment.owner & FACE_MASK)
        fragment.texel, fragment.stride, fragment.right, fragment.high = shading.find_texels(
            pack, face, palette.views[instance], fragment.x, fragment.y, fragment.nearness
        )
        first = pack.texel_starts[palette.levels[instance]] + fragment.texel
        prefetch(pack.texels, first)
        prefetch(pack.texels, first + fragment.stride)
    for fragment in fragments:
        instance, face = uint64(fragment.owner >> FACE_BITS), uint64(fragment.owner & FACE_MASK)
        texels = fragment.texel, fragment.stride, fragment.right, fragment.high
        colour = shading.mix_texels(pack, palette.levels[instance], texels)
        if lit:
            colour = shading.illuminate(pack, face, palette.views[instance], colour)
        palette.totals[fragment.place] += colour * uint64(fragment.samples)


@tight_kernel
def draw_frames(
    pack: Any, memory: Any, items: Any, poses: Any, focal: float, windows: Any, lights: Any, background: Any, out: Any
) -> None:
    """Draws into each frame's window, over the background. Instances past the slots of `out` are scenery."""
    canvas, palette = memory
    backdrop = shading.spread(background[0], background[1], background[2])
    for frame in range(len(poses)):
        cover_frame(pack, canvas, items, poses[frame], focal, windows[frame])
        for instance in range(len(items)):
            if items[instance] >= 0:
                pose = poses[frame, instance]
                level = palette.levels[instance] = shading.choose_level(pack, items[instance], pose, focal)
                shading.describe_view(palette.views[instance], pose, lights[frame], focal, pack.texel_sizes[level])
        shown, rgb = palette.pixels[: _list_pixels(canvas, palette.pixels)], out[0][frame]
        _write_masks(canvas, shown, frame, out)
        for start in range(0, len(shown), PIXELS_AT_ONCE):
            pixels = shown[start : start + PIXELS_AT_ONCE]
            fragments = palette.fragments[: _list_fragments(pack, canvas, palette, pixels, backdrop)]
            _shade(pack, palette, fragments, shading.is_lit(lights[frame]))
            for place in range(uint64(len(pixels))):
                row, column = pixels[place, 0], pixels[place, 1]
                rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2] = shading.unspread(
                    palette.totals[place], 3
                )


@tight_kernel
def count_coverage(
    pack: Any, canvas: Any, items: Any, poses: Any, focal: float, windows: Any, slot: int, out: Any
) -> None:
    """Per frame, for one slot: its visible pixels, its amodal pixels, and its visible samples."""
    width = uint64(len(canvas.sample_x))
    for frame in range(len(poses)):
        cover_frame(pack, canvas, items, poses[frame], focal, windows[frame])
        for row in range(uint64(len(canvas.spans))):
            for column in range(uint64(canvas.spans[row, 0]), uint64(canvas.spans[row, 1])):
                pixel = row * width + column
                samples = matching(canvas.owners, pixel, FACE_BITS, slot)
                out[frame, 0] += samples & ONE
                out[frame, 1] += canvas.covered[pixel] >> slot & 1
                out[frame, 2] += _BIT_COUNTS[samples]
                _clear(canvas, pixel)
            canvas.spans[row, 0], canvas.spans[row, 1] = width, 0


@tight_kernel
def bound_object(pack: Any, canvas: Any, item: int, poses: Any, slot: int, focal: float, windows: Any) -> None:
    """Grows each frame's window to hold the slot's object."""
    for frame in range(len(poses)):
        pose, window = poses[frame, slot], windows[frame]
        left, right, top, bottom = project(pack, canvas, shading.choose_level(pack, item, pose, focal), pose, focal)
        window[0], window[1] = min(window[0], left), max(window[1], right)
        window[2], window[3] = min(window[2], top), max(window[3], bottom)


@tight_kernel
def clear_windows(windows: Any, background: Any, rgb: Any, segmentation: Any) -> None:
    red, green, blue = background[0], background[1], background[2]
    for frame in range(uint64(len(windows))):
        for row in range(uint64(windows[frame, 2]), uint64(windows[frame, 3])):
            for column in range(uint64(windows[frame, 0]), uint64(windows[frame, 1])):
                segmentation[frame, row, column] = 0
                rgb[frame, row, column, 0], rgb[frame, row, column, 1], rgb[frame, row, column, 2] = red, green, blue
