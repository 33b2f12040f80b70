"""Between lanes and contiguous arrays of 32-bit numbers. An index counts through the whole array, unchecked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from permanence.render.lanes import INT, INTS, WIDTH, common, for_both, widened

_BYTE, _LONG = ir.IntType(8), ir.IntType(64)
# These shuffles stay within halves of a register, where the processor does each in one step.
_HALVES = [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]
_ALTERNATES = [0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15]
_WEAVES = [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]


def pointer_into(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index], source_etype=context.get_data_type(kind.dtype)), to.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(list(order)))


def _transpose(context: Any, builder: Any, kind: Any, array: Any, starts: list[Any], count: int) -> Any:
    """`count` lanes of numbers, from that many in a row at each start. Plain loads beat a gather instruction."""
    run = ir.VectorType(common(kind.dtype).vector.element, count)
    runs = [builder.load(pointer_into(context, builder, kind, array, start, run), align=4, typ=run) for start in starts]

    def joined(first: Any, second: Any) -> Any:
        return _shuffle(builder, first, second, range(2 * first.type.count))

    if count == 2:
        pairs = [tuple(joined(joined(*runs[at : at + 2]), joined(*runs[at + 4 : at + 6])) for at in (0, 2))]
    else:
        a, b, c, d = (joined(runs[at], runs[at + 4]) for at in range(4))
        pairs = [(_shuffle(builder, a, b, order), _shuffle(builder, c, d, order)) for order in _HALVES]
    return cgutils.pack_array(builder, [_shuffle(builder, x, y, order) for x, y in pairs for order in _ALTERNATES])


def _each(builder: Any, indices: Any) -> list[Any]:
    """Taken out in pairs, which halves the work of the vector units."""
    pairs = builder.bitcast(indices, ir.VectorType(_LONG, WIDTH // 2))
    longs = [builder.extract_element(pairs, INT(at)) for at in range(WIDTH // 2)]
    return [half for one in longs for half in (builder.and_(one, _LONG(2**32 - 1)), builder.lshr(one, _LONG(32)))]


def _two(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    step = context.cast(builder, values[2], signature.args[2], types.intp) if signature.args[2] != INTS else None
    starts = _each(builder, values[1] if step else builder.add(values[1], values[2]))
    starts = [builder.add(start, step) for start in starts] if step else starts
    return _transpose(context, builder, signature.args[0], values[0], starts, 2)


def _four(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    columns = builder.extract_value(context.make_array(kind)(context, builder, values[0]).shape, 1)
    rows = builder.mul(values[1], widened(context, builder, columns, types.intp, INTS))
    column = context.cast(builder, values[2], signature.args[2], types.intp)
    return _transpose(context, builder, kind, values[0], [builder.add(row, column) for row in _each(builder, rows)], 4)


@for_both(lambda array, *_: types.UniTuple(common(array.dtype), 2), _two)
def two(integers: Any, index: Any, step: Any) -> Any:
    """The number at `index + step` of a flat array, and the next."""
    return np.int64(integers[index + step]), np.int64(integers[index + step + 1])


@for_both(lambda array, *_: types.UniTuple(common(array.dtype), 4), _four)
def four(table: Any, row: Any, column: Any) -> Any:
    return table[row, column], table[row, column + 1], table[row, column + 2], table[row, column + 3]


@intrinsic
def store_four(_typing: Any, table: Any, row: Any, column: Any, values: Any) -> Any:
    """Four lanes of numbers into as many columns, of the eight rows from `row` on."""

    def generate(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        a, b, c, d = cgutils.unpack_tuple(builder, given[3])
        width = builder.extract_value(context.make_array(table)(context, builder, given[0]).shape, 1)
        woven = [(_shuffle(builder, a, b, order), _shuffle(builder, c, d, order)) for order in _WEAVES]
        for at, rows in enumerate(_shuffle(builder, x, y, order) for x, y in woven for order in _HALVES):
            for half in (0, 4):
                run = _shuffle(builder, rows, rows, range(half, half + 4))
                index = builder.add(builder.mul(builder.add(given[1], _LONG(at + half)), width), given[2])
                builder.store(run, pointer_into(context, builder, table, given[0], index, run.type), align=4)
        return context.get_dummy_value()

    return types.none(table, types.intp, types.intp, values), generate


@intrinsic
def eight_bytes(_typing: Any, array: Any, index: Any) -> Any:
    """Of an array of bytes, as one integer."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.load(pointer_into(context, builder, array, values[0], values[1], _LONG), align=1, typ=_LONG)

    return types.uint64(array, types.intp), generate


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    kind = common(array.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = pointer_into(context, builder, array, values[0], values[1], kind.vector)
        return builder.load(pointer, align=4, typ=kind.vector)

    return kind(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Lanes, or one number eight times."""
    kind = common(array.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = pointer_into(context, builder, array, values[0], values[1], kind.vector)
        builder.store(widened(context, builder, values[2], value, kind), pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), generate


@intrinsic(prefer_literal=True)
def store_bytes(_typing: Any, array: Any, index: Any, value: Any, size: Any, count: Any) -> Any:
    """The lowest `size` bytes of each of the first `count` lanes, into an array that has so many an index."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        every = builder.bitcast(widened(context, builder, values[2], value, INTS), ir.VectorType(_BYTE, 4 * WIDTH))
        kept = _shuffle(builder, every, every, [at for at in range(4 * WIDTH) if at % 4 < size.literal_value])
        index = builder.mul(values[1], _LONG(8 * size.literal_value // array.dtype.bitwidth))
        pointer = pointer_into(context, builder, array, values[0], index, kept.type)
        with builder.if_else(builder.icmp_signed(">=", values[4], _LONG(WIDTH)), likely=True) as (full, partial):
            with full:
                builder.store(kept, pointer, align=1)
            with partial:
                builder.store(kept, spare := cgutils.alloca_once(builder, kept.type))
                cgutils.raw_memcpy(builder, pointer, spare, values[4], size.literal_value)
        return context.get_dummy_value()

    return types.none(array, types.intp, value, size, types.intp), generate
