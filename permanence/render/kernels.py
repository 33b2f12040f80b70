"""What the CPU rasteriser is asked for: frames, an object's coverage, and its bounds."""

from typing import Any

from numba import uint64

from permanence.compiling import tight_kernel
from permanence.render import resolve, shading
from permanence.render.canvas import BIT_COUNTS, EIGHT, SET_BITS, clear_column, clear_samples, samples_of
from permanence.render.cover import cover_band
from permanence.render.faces import box_around, list_faces
from permanence.render.hints import prefetch
from permanence.render.lane_memory import load, store
from permanence.render.lanes import WIDTH, which
from permanence.render.room.kernels import light_fragments, paint_backdrop
from permanence.render.shading import FACE_BITS, FACE_MASK, SAMPLES
from permanence.render.write import count_pixels, write_band

UNTEXTURED = 0xC8C8C8


@tight_kernel
def _find_colours(pack: Any, fragments: Any, count: int) -> None:
    """In short passes, so that the processor can wait for many texels at once."""
    if not len(pack.texels):
        fragments.colour[:count] = UNTEXTURED
        return
    u, v, stride, shares = fragments.u, fragments.v, fragments.stride, fragments.shares
    for at in range(uint64(0), count, EIGHT):
        owner, x, y = load(fragments.owner, at), load(fragments.x, at), load(fragments.y, at)
        face, nearness, instance = owner & FACE_MASK, load(fragments.nearness, at), fragments.owner[at] >> FACE_BITS
        if which(owner >> FACE_BITS != instance):
            found = shading.find_on_face(pack, face, fragments.views, owner >> FACE_BITS, x, y, nearness)
        else:
            found = shading.find_on_face(pack, face, fragments.views, uint64(instance), x, y, nearness)
        store(u, at, found[0])
        store(v, at, found[1])
        store(fragments.colour, at, found[2])
        for lane in range(uint64(0), EIGHT, uint64(2)):
            prefetch(pack.patches, 2 * fragments.colour[at + lane])
    for at in range(uint64(0), count, EIGHT):
        first, step, right, high = shading.find_texels(pack, load(u, at), load(v, at), load(fragments.colour, at))
        store(fragments.colour, at, first)
        store(stride, at, step)
        store(shares, at, right | high << 8)
        for lane in range(EIGHT):
            prefetch(pack.texels, fragments.colour[at + lane])
    for at in range(uint64(0), count, EIGHT):
        first, both = load(fragments.colour, at), load(shares, at)
        store(fragments.colour, at, shading.mix_texels(pack.texels, first, load(stride, at), both & 0xFF, both >> 8))


@tight_kernel
def _illuminate(pack: Any, fragments: Any, count: int) -> None:
    for at in range(count):
        owner = fragments.owner[at]
        view = fragments.views[owner >> FACE_BITS]
        fragments.colour[at] = shading.illuminate(pack, owner & FACE_MASK, view, fragments.colour[at])


@tight_kernel
def draw_frames(
    pack: Any, memory: Any, items: Any, poses: Any, focal: float, windows: Any, setting: Any, room: Any, out: Any
) -> None:
    """Draws all of each frame's window, whose columns start at a block. Instances past `out`'s slots are scenery.

    `setting` is the lights and the backdrop's colour, which count where `room` is None.
    """
    (canvas, fragments, band), (lights, backdrop), slots = memory, setting, out[4].shape[1]
    band.colour[:], band.depth[:], band.amodal[:] = backdrop, 0, 0  # a call without depth leaves the last two
    for frame in range(len(poses)):
        window = windows[frame]
        list_faces(pack, canvas, items, poses[frame], focal, window)
        for instance in range(len(items)):
            if items[instance] >= 0:
                pose = poses[frame, instance]
                texel_size = pack.texel_sizes[shading.choose_level(pack, items[instance], pose, focal)]
                shading.describe_view(fragments.views[instance], pose, lights[frame], focal, texel_size)
        for top in range(window[2] // WIDTH * WIDTH, window[3], WIDTH):
            span = cover_band(canvas, top // WIDTH)
            blocks = resolve.list_blocks(canvas, fragments, band, uint64(top), span, slots)
            outline, end = resolve.list_outline(canvas, fragments, band, uint64(top), span, blocks * EIGHT)
            _find_colours(pack, fragments, end)
            painted = span
            if room is not None:
                painted = window[0], window[1]
                light_fragments(pack, room, fragments, frame, top, end)
                paint_backdrop(room, canvas, band, frame, top, window)
            elif shading.is_lit(lights[frame]):
                _illuminate(pack, fragments, end)
            resolve.blend(fragments, band, blocks, outline, end)
            count_pixels(band, blocks, out[4][frame], out[5][frame])
            write_band(band, backdrop, frame, top, window, span, painted, out)


@tight_kernel
def count_coverage(
    pack: Any, canvas: Any, items: Any, poses: Any, focal: float, windows: Any, slot: int, out: Any
) -> None:
    """Per frame, for one slot: its visible pixels, its amodal pixels, and its visible samples."""
    for frame in range(len(poses)):
        window = windows[frame]
        list_faces(pack, canvas, items, poses[frame], focal, window)
        for band in range(window[2] // WIDTH, -(-window[3] // WIDTH)):
            start, stop = cover_band(canvas, band)
            for column in range(uint64(start), uint64(stop)):
                shown, marked = (
                    which(load(canvas.owners, column * EIGHT) >> FACE_BITS == slot),
                    canvas.marks[band, column],
                )
                out[frame, 0] += BIT_COUNTS[shown]
                out[frame, 1] += BIT_COUNTS[which(load(canvas.covered, column * EIGHT) & 1 << slot != 0)]
                out[frame, 2] += SAMPLES * BIT_COUNTS[shown & ~uint64(marked)]
                for row in SET_BITS[marked, : BIT_COUNTS[marked]]:
                    out[frame, 2] += BIT_COUNTS[samples_of(canvas, column * EIGHT + uint64(row), slot)]
                    clear_samples(canvas, column * EIGHT + uint64(row))
                canvas.marks[band, column] = 0
                clear_column(canvas, column)


@tight_kernel
def bound_object(pack: Any, canvas: Any, item: int, poses: Any, slot: int, focal: float, windows: Any) -> None:
    """Grows each frame's window to hold the slot's object."""
    for frame in range(len(poses)):
        pose, window = poses[frame, slot], windows[frame]
        left, right, top, bottom = box_around(pack, canvas, shading.choose_level(pack, item, pose, focal), pose, focal)
        window[0], window[1] = min(window[0], left), max(window[1], right)
        window[2], window[3] = min(window[2], top), max(window[3], bottom)
