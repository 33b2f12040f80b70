"""Between lanes and contiguous arrays of 32-bit numbers. An index counts through the whole array, unchecked."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from permanence.render.lanes import INT, INTS, WIDTH, common, for_both, widened

_BYTE, _LONG = ir.IntType(8), ir.IntType(64)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, to: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index], source_etype=context.get_data_type(kind.dtype)), to.as_pointer())


def _shuffle(builder: Any, first: Any, second: Any, order: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(list(order)))


def _transpose(context: Any, builder: Any, kind: Any, array: Any, starts: list[Any], count: int) -> Any:
    """`count` lanes of numbers, from that many in a row at each start. Plain loads beat a gather instruction."""
    run = ir.VectorType(common(kind.dtype).vector.element, count)
    runs = [builder.load(_pointer(context, builder, kind, array, start, run), align=4, typ=run) for start in starts]

    def joined(first: Any, second: Any) -> Any:
        return _shuffle(builder, first, second, range(2 * first.type.count))

    # Each shuffle below stays within halves of a register, where the processor does it in one step.
    if count == 2:
        pairs = [tuple(joined(joined(*runs[at : at + 2]), joined(*runs[at + 4 : at + 6])) for at in (0, 2))]
    else:
        a, b, c, d = (joined(runs[at], runs[at + 4]) for at in range(4))
        halves = ([0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15])
        pairs = [(_shuffle(builder, a, b, order), _shuffle(builder, c, d, order)) for order in halves]
    orders = ([0, 2, 8, 10, 4, 6, 12, 14], [1, 3, 9, 11, 5, 7, 13, 15])
    return cgutils.pack_array(builder, [_shuffle(builder, x, y, order) for x, y in pairs for order in orders])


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
def four_columns(_typing: Any, array: Any, index: Any, stride: Any) -> Any:
    """Of the eight rows that start at `index` and lie `stride` apart."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        starts = [builder.add(values[1], builder.mul(values[2], _LONG(lane))) for lane in range(WIDTH)]
        return _transpose(context, builder, array, values[0], starts, 4)

    return types.UniTuple(common(array.dtype), 4)(array, types.intp, types.intp), generate


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    kind = common(array.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, array, values[0], values[1], kind.vector)
        return builder.load(pointer, align=4, typ=kind.vector)

    return kind(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Lanes, or one number eight times."""
    kind = common(array.dtype)

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, array, values[0], values[1], kind.vector)
        builder.store(widened(context, builder, values[2], value, kind), pointer, align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, value), generate


@intrinsic(prefer_literal=True)
def store_bytes(_typing: Any, array: Any, index: Any, value: Any, size: Any, count: Any) -> Any:
    """The lowest `size` bytes of each of the first `count` lanes, into an array of any integers."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        every = builder.bitcast(values[2], ir.VectorType(_BYTE, 4 * WIDTH))
        kept = _shuffle(builder, every, every, [at for at in range(4 * WIDTH) if at % 4 < size.literal_value])
        pointer = _pointer(context, builder, array, values[0], values[1], kept.type)
        with builder.if_else(builder.icmp_signed(">=", values[4], _LONG(WIDTH)), likely=True) as (full, partial):
            with full:
                builder.store(kept, pointer, align=1)
            with partial:
                builder.store(kept, spare := cgutils.alloca_once(builder, kept.type))
                cgutils.raw_memcpy(builder, pointer, spare, values[4], size.literal_value)
        return context.get_dummy_value()

    return types.none(array, types.intp, INTS, size, types.intp), generate
