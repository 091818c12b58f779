"""Two things that processors can do and Numba has no word for."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload, register_jitable

_CACHE_LINE = 64


def number(stored: Any) -> float:
    """A stored number's value, where uint16 stands for the bits of a float16."""
    return float(stored.view(np.float16) if stored.dtype == np.uint16 else stored)


def _compiled_number(stored: Any) -> Callable[[Any], Any]:
    if stored == numba.uint16:
        return lambda stored: _from_half(stored)
    return lambda stored: stored


def _fetch(run: Any) -> None:
    """Ask for a contiguous array's memory, and carry on without waiting for it."""
    for offset in range(0, run.nbytes, _CACHE_LINE):
        _prefetch(run.ctypes.data + np.uintp(offset))


def _half_signature(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


def _prefetch_signature(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # For reading, into every level of the cache, as data.
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(numba.uintp), generate


_from_half, _prefetch = intrinsic(_half_signature), intrinsic(_prefetch_signature)
overload(number, strict=False)(_compiled_number)
fetch: Callable[[Any], None] = register_jitable(inline="always")(_fetch)
