"""Hints to the compiler and the processor. They change how fast a kernel runs, and no result."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from permanence.render.lane_memory import pointer_into
from permanence.render.lanes import INT

_READ, _EVERY_CACHE, _DATA = map(INT, (0, 3, 1))


@intrinsic
def prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """Asks for memory that will soon be read. Any index is safe."""

    def generate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        pointer = pointer_into(context, builder, array, values[0], values[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, INT, INT, INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, _READ, _EVERY_CACHE, _DATA])
        return context.get_dummy_value()

    return types.none(array, types.intp), generate


@intrinsic
def unforeseen(_typing: Any, _count: Any) -> Any:
    """The same number. LLVM does not unroll a loop that counts with it, which would add branches to a short one."""

    def generate(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        return builder.asm(ir.FunctionType(values[0].type, [values[0].type]), "", "=r,0", values, False)

    return types.uint64(types.uint64), generate
