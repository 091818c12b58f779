"""Two things for which Numba has no function: reading a float16, and prefetching memory."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core.registry import cpu_target
from numba.extending import intrinsic, overload, register_jitable

_CACHE_LINE = 64
_FLOAT16_VALUES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def number(stored: Any) -> float:
    """A stored number's value, where uint16 stands for the bits of a float16."""
    return float(_FLOAT16_VALUES[stored] if stored.dtype == np.uint16 else stored)


def _compiled_number(stored: Any) -> Callable[[Any], Any]:
    if stored != numba.uint16:
        return lambda stored: stored
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    if "+f16c" in features:
        return lambda stored: _from_float16(stored)
    # Without that instruction LLVM may call a library function that is not there.
    return lambda stored: _FLOAT16_VALUES[stored]


def _float16_signature(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


def _fetch(run: Any) -> None:
    """Ask for a contiguous array's memory, and carry on without waiting for it."""
    for offset in range(0, run.nbytes, _CACHE_LINE):
        _prefetch(run.ctypes.data + np.uintp(offset))


def _prefetch_signature(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # For reading, into every level of the cache, as data.
        builder.call(prefetch, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(numba.uintp), generate


_from_float16, _prefetch = intrinsic(_float16_signature), intrinsic(_prefetch_signature)
overload(number, strict=False)(_compiled_number)
fetch: Callable[[Any], None] = register_jitable(inline="always")(_fetch)
