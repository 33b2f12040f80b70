"""The CPU rasteriser's second half: from a band's samples to fragments, and from their colours to pixels.

A fragment is one object's part of one pixel, and is shaded once. Pixels go by blocks of eight in a row, which give one
fragment each, at their centres. The few pixels on an outline give more.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import float32, int64, uint64

from permanence.compiling import tight_kernel
from permanence.limits import MAX_SLOTS
from permanence.render import shading
from permanence.render.cover import (
    BIT_COUNTS,
    EIGHT,
    LANE_NUMBERS,
    ONE,
    PIXEL_INTS,
    SET_BITS,
    Canvas,
    clear_pixel,
    samples_of,
)
from permanence.render.lane_memory import four_columns, load, store, store_bytes
from permanence.render.lanes import WIDTH, from_bits, shared, where, which
from permanence.render.shading import FACE_BITS, NO_OWNER, SAMPLES, VIEW_FLOATS


class Fragments(NamedTuple):
    """The blocks' come first. The further ones of outlines start at the band's size."""

    owner: np.ndarray
    x: np.ndarray
    y: np.ndarray
    nearness: np.ndarray
    colour: np.ndarray
    u: np.ndarray  # these four pass from one step of texturing to the next
    v: np.ndarray
    stride: np.ndarray
    shares: np.ndarray
    views: np.ndarray  # (instances, 16)


class Band(NamedTuple):
    """By place. `depth`, `label`, `amodal` and `filled` are zero between bands."""

    colour: np.ndarray
    depth: np.ndarray
    label: np.ndarray
    amodal: np.ndarray
    filled: np.ndarray  # 1 where one object owns all samples
    totals: np.ndarray  # spread colours, summed over the samples of an outline's pixel
    blocks: np.ndarray  # (N,) the first place of each
    outline: np.ndarray  # (N, 2) a pixel's place, and how many of its samples are empty
    shares: np.ndarray  # (N, 3) a pixel's place, a fragment of it, and that fragment's number of samples


def make_memory(canvas: Canvas) -> tuple[Fragments, Band]:
    places = len(canvas.covered)
    kinds = np.int32, np.float32, np.float32, np.float32, np.int32, np.float32, np.float32, np.int32, np.int32
    views = np.zeros((MAX_SLOTS + 1, VIEW_FLOATS), np.float32)
    lists = np.zeros(places, np.uint32), np.zeros((places, 2), np.uint32), np.zeros((SAMPLES * places, 3), np.uint32)
    return (
        Fragments(*(np.zeros((SAMPLES + 1) * places, kind) for kind in kinds), views),  # type: ignore[call-arg]
        Band(*np.zeros((5, places), np.int32), np.zeros(places, np.uint64), *lists),  # type: ignore[call-arg]
    )


@shared
def _alike(owners: Any, instance: Any) -> Any:
    first_two = (owners[0] >> FACE_BITS == instance) & (owners[1] >> FACE_BITS == instance)
    return first_two & (owners[2] >> FACE_BITS == instance) & (owners[3] >> FACE_BITS == instance)


@tight_kernel
def list_fragments(
    canvas: Any, fragments: Any, band: Any, top: int, span: Any, slots: int
) -> tuple[int, int, int, int]:
    """Clears the canvas. Returns how many blocks, outline pixels and shares there are, and where the fragments end."""
    stride = uint64(len(canvas.covered)) // EIGHT
    blocks, outline, shares, further = uint64(0), uint64(0), uint64(0), uint64(len(band.colour))
    for left in range(uint64(span[0]) // EIGHT * EIGHT, uint64(span[1]), EIGHT):
        rows = uint64(0)
        for down in range(EIGHT):
            rows |= uint64(which(load(canvas.covered, down * stride + left) != 0) != 0) << down
        for row in SET_BITS[rows, : BIT_COUNTS[rows]]:
            first, at = uint64(row) * stride + left, blocks * EIGHT
            ints = first * PIXEL_INTS
            owners = four_columns(canvas.samples, ints + EIGHT, PIXEL_INTS)
            front, nearness = owners[0] >> FACE_BITS, from_bits(four_columns(canvas.samples, ints, PIXEL_INTS)[0])
            alike = _alike(owners, front) & _alike(four_columns(canvas.samples, int64(ints) + 12, PIXEL_INTS), front)
            shown = front >= 0
            some_owner = max(canvas.samples[first + uint64(SET_BITS[which(shown), 0]), SAMPLES], 0)
            store(fragments.owner, at, where(shown, owners[0], some_owner))
            store(fragments.x, at, load(LANE_NUMBERS, 0) + canvas.sample_x[left, 0])
            store(fragments.y, at, canvas.sample_y[top + uint64(row), 0])
            store(fragments.nearness, at, where(shown, nearness, float32(1)))
            store(band.depth, first, where(shown, shading.millimetres(nearness), 0))
            store(band.label, first, where(front < slots, front + 1, 0))
            store(band.amodal, first, where(shown, load(canvas.covered, first) & (1 << slots) - 1, 0))
            store(band.filled, first, where(alike & shown, 1, 0))
            band.blocks[blocks], blocks, mixed = first, blocks + ONE, which(alike) ^ uint64(0xFF)
            for lane in SET_BITS[mixed, : BIT_COUNTS[mixed]]:
                place = first + uint64(lane)
                empty = samples_of(canvas, place, NO_OWNER)
                band.outline[outline, 0], band.outline[outline, 1] = place, BIT_COUNTS[empty]
                outline, waiting = outline + ONE, empty ^ uint64(0xFF)
                while waiting:
                    sample = uint64(SET_BITS[waiting, 0])
                    owner = canvas.samples[place, sample + EIGHT]
                    owned = samples_of(canvas, place, owner >> FACE_BITS)
                    fragments.owner[further], fragments.x[further] = owner, canvas.sample_x[left + uint64(lane), sample]
                    fragments.y[further] = canvas.sample_y[top + uint64(row), sample]
                    fragments.nearness[further] = from_bits(canvas.samples[place, sample])
                    band.shares[shares, 0], band.shares[shares, 2] = place, BIT_COUNTS[owned]
                    band.shares[shares, 1] = further if sample else at + uint64(lane)
                    waiting, shares, further = waiting ^ owned, shares + ONE, further + uint64(sample > 0)
            store(canvas.covered, first, 0)
            for lane in range(EIGHT):
                clear_pixel(canvas, first + lane)
    store(fragments.owner, further, 0)  # the last lanes must name a face of this pack
    return blocks, outline, shares, further


@tight_kernel
def blend(fragments: Any, band: Any, blocks: int, outline: int, shares: int) -> None:
    """The shaded fragments, over the backdrop that the band's colour holds."""
    for block in range(blocks):
        first = band.blocks[block]
        change = load(fragments.colour, block * EIGHT) - load(band.colour, first)
        store(band.colour, first, load(band.colour, first) + change * load(band.filled, first))
        store(band.filled, first, 0)
    for index in range(outline):
        place = band.outline[index, 0]
        band.totals[place] = shading.spread(band.colour[place]) * uint64(band.outline[index, 1])
    for index in range(shares):
        colour = shading.spread(fragments.colour[band.shares[index, 1]])
        band.totals[band.shares[index, 0]] += colour * uint64(band.shares[index, 2])
    for index in range(outline):
        place = band.outline[index, 0]
        band.colour[place] = shading.mean_of_samples(band.totals[place])


@tight_kernel
def count_pixels(band: Any, blocks: int, visible: Any, amodal: Any) -> None:
    for slot in range(len(visible)):
        shown, whole = 0, 0
        for first in band.blocks[:blocks]:
            shown += BIT_COUNTS[which(load(band.label, first) == slot + 1)]
            whole += BIT_COUNTS[which(load(band.amodal, first) & 1 << slot != 0)]
        visible[slot] += shown
        amodal[slot] += whole


@tight_kernel
def write_band(band: Any, frame: int, top: int, window: Any, out: Any) -> None:
    """The window's columns start at a block. Depth and amodal masks are left out if `out` has no frames of them."""
    rgb, depth, segmentation, amodal = out[0], out[1], out[2], out[3]
    (height, width), stride = rgb.shape[1:3], len(band.colour) // WIDTH
    for row in range(max(top, window[2]), min(top + WIDTH, window[3])):
        for left in range(window[0], window[1], WIDTH):
            place, pixel, count = (row - top) * stride + left, (frame * height + row) * width + left, width - left
            store_bytes(rgb, 3 * pixel, load(band.colour, place), 3, count)
            store_bytes(segmentation, pixel, load(band.label, place), 1, count)
            if len(depth):
                store_bytes(depth, pixel, load(band.depth, place), 2, count)
                store_bytes(amodal, pixel, load(band.amodal, place), 2, count)
            store(band.depth, place, 0)
            store(band.label, place, 0)
            store(band.amodal, place, 0)
