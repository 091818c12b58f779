"""Asking the processor for memory ahead of its use, for which Numba has no function."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, register_jitable

_CACHE_LINE = 64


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


_prefetch = intrinsic(_prefetch_signature)
fetch: Callable[[Any], None] = register_jitable(inline="always")(_fetch)
