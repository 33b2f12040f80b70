"""The CPU rasteriser's second step: which face owns each pixel's centre, and each sample of a marked pixel."""

from typing import Any

import numpy as np
from numba import int64, uint64

from permanence.compiling import tight_kernel
from permanence.render.canvas import EIGHT, ONE, rows_within
from permanence.render.lane_memory import eight_bytes, load, store
from permanence.render.lanes import bits_of, greater, lowest_bit, shared, unforeseen, where, which
from permanence.render.shading import FACE_BITS, NEAREST

EACH_BYTE, ALL_BITS = np.uint64(0x0101010101010101), np.uint64(2**64 - 1)


@shared
def _along_x(lines: Any, face: int) -> tuple[Any, Any, Any, Any]:
    """The slopes of the lines, negated for the edges."""
    return -lines[face, 0], -lines[face, 3], -lines[face, 6], lines[face, 9]


@shared
def _along_y(lines: Any, face: int, at: int) -> tuple[Any, Any, Any, Any]:
    return lines[face, at], lines[face, at + 3], lines[face, at + 6], lines[face, at + 9]


@shared
def _terms(slopes: Any, offsets: Any, y: Any) -> tuple[Any, Any, Any, Any]:
    """The value of each line at x = 0."""
    return (
        slopes[0] * y + offsets[0],
        slopes[1] * y + offsets[1],
        slopes[2] * y + offsets[2],
        slopes[3] * y + offsets[3],
    )


@shared
def _offer(slopes: Any, terms: Any, x: Any) -> tuple[Any, Any]:
    """Which points are on the face, and there the bits of its nearness, which sort as the floats do."""
    nearness = slopes[3] * x + terms[3]
    inside = (slopes[0] * x <= terms[0]) & (slopes[1] * x <= terms[1]) & (slopes[2] * x <= terms[2])
    inside &= nearness <= NEAREST
    return inside, where(inside, bits_of(nearness), 0)


@shared
def _keep_nearer(nearness: Any, owners: Any, at: int, offered: Any, owner: int) -> None:
    # Two arrays might overlap, for all that LLVM knows. That keeps it from making a masked store, which is slow on AMD.
    held, holder = load(nearness, at), load(owners, at)
    store(nearness, at, greater(offered, held))
    store(owners, at, where(offered > held, owner, holder))


@tight_kernel
def cover_band(canvas: Any, band: int) -> tuple[int, int]:
    """Returns the columns that it may have drawn to, as start and stop."""
    start, stop, top, marks = len(canvas.sample_x), 0, uint64(band) * EIGHT, canvas.marks[band]
    for face in canvas.bins[band, : canvas.bin_sizes[band]]:
        left, right, owner = uint64(canvas.boxes[face, 0]), uint64(canvas.boxes[face, 1]), canvas.faces[face]
        start, stop, rows = min(start, int64(left)), max(stop, int64(right)), rows_within(canvas, face, top)
        across, down, offsets = (
            _along_x(canvas.lines, face),
            _along_y(canvas.lines, face, 1),
            _along_y(canvas.lines, face, 2),
        )
        a, b, c, w = _terms(down, offsets, load(canvas.centre_y, top))
        terms, bit, at = (where(rows, a, -np.inf), b, c, w), 1 << (owner >> FACE_BITS), left * EIGHT
        while at < right * EIGHT:
            inside, offered = _offer(across, terms, load(canvas.column_x, at))
            _keep_nearer(canvas.nearness, canvas.owners, at, offered, owner)
            store(canvas.covered, at, load(canvas.covered, at) | where(inside, bit, 0))
            at = unforeseen(at + EIGHT)
        while left < right:
            columns = ALL_BITS >> uint64(64) - EIGHT * min(right - left, EIGHT)
            waiting = eight_bytes(marks, left) & which(rows) * EACH_BYTE & columns
            while waiting:
                pixel, waiting = left * EIGHT + lowest_bit(waiting), waiting & waiting - ONE
                x, y = (
                    load(canvas.sample_x, pixel // EIGHT * EIGHT),
                    load(canvas.sample_y, (top + pixel % EIGHT) * EIGHT),
                )
                offered = _offer(across, _terms(down, offsets, y), x)[1]
                _keep_nearer(canvas.sample_nearness, canvas.sample_owners, pixel * EIGHT, offered, owner)
            left += EIGHT
    return start, stop
