"""Two things for which Numba has no function: reading a float16, and prefetching memory."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic, overload

_CACHE_LINE = 64
_FLOAT16_VALUES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def number(stored: Any) -> float:
    """A stored number's value, where uint16 stands for the bits of a float16."""
    return float(_FLOAT16_VALUES[stored] if stored.dtype == np.uint16 else stored)


def _compiled_number(stored: Any) -> Callable[[Any], Any]:
    if stored != numba.uint16:
        return lambda stored: stored
    if _has_f16c():
        return lambda stored: _from_float16(stored)
    # Without that instruction LLVM may call a library function that is not there.
    return lambda stored: _FLOAT16_VALUES[stored]


def _has_f16c() -> bool:
    """Whether Numba compiles for a processor that converts float16."""
    if (features := numba.config.CPU_FEATURES) is not None:
        return "+f16c" in features
    return bool(numba.config.ENABLE_AVX and binding.get_host_cpu_features().get("f16c"))


def _float16_signature(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


def prefetch(run: Any) -> None:
    """Ask for a contiguous array's memory, and carry on. Without the compiler it does nothing."""


def _compiled_prefetch(run: Any) -> Callable[[Any], None]:
    def each_line(run: Any) -> None:
        for offset in range(0, run.nbytes, _CACHE_LINE):
            _prefetch(run.ctypes.data + np.uintp(offset))

    return each_line


def _prefetch_signature(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        # For reading, into every level of the cache, as data.
        builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])
        return context.get_dummy_value()

    return numba.void(numba.uintp), generate


_from_float16, _prefetch = intrinsic(_float16_signature), intrinsic(_prefetch_signature)
overload(number, strict=False)(_compiled_number)
overload(prefetch, strict=False, inline="always")(_compiled_prefetch)
