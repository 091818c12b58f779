"""Numba twins of the hot loops in `bounds` and `vision.metrics`. None holds the GIL."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic, overload

from cisbop.search.bounds import BLOCK, Codes, Single
from cisbop.vision.arrays import Floats, Ints

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile once for this machine, free to reorder sums but not to ignore infinities."""
    options = {"nogil": True, "cache": True, "error_model": "numpy"}
    return cast(F, numba.njit(fastmath={"reassoc", "contract", "nsz"}, **options)(function))


def distances(
    metric: str, query: Floats, vectors: Floats, columns: slice
) -> Callable[[Ints], Floats]:
    """The function from rows of `vectors` to their distances from `query`, over `columns`."""
    # Numba has no float16, so its bits travel as integers.
    numbers = vectors.view(np.uint16) if vectors.dtype == np.float16 else vectors.view()
    # One set of flags for every array means one compilation.
    numbers.flags.writeable = False
    first, seen = columns.indices(len(query))[0], query[columns]
    measure = _euclidean if metric == "euclidean" else _intersection
    return lambda rows: measure(seen, numbers, first, rows)


def _half(_context: Any, bits: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.fpext(builder.bitcast(arguments[0], ir.HalfType()), ir.FloatType())

    return numba.float32(numba.uint16), generate


_from_half = intrinsic(_half)


def _number(stored: Any) -> float:
    """A stored number's value. Only kernels call it, and they get `_number_for`'s version."""
    return float(stored)


def _number_for(stored: Any) -> Callable[[Any], Any]:
    if stored == numba.uint16:
        return lambda stored: _from_half(stored)
    return lambda stored: stored


overload(_number, strict=False)(_number_for)


@kernel
def _euclidean(query: Floats, vectors: Any, first: int, rows: Ints) -> Floats:
    out = np.empty(len(rows))
    for index, row in enumerate(rows):
        vector, total = vectors[row, first:], 0.0
        for column in range(len(query)):
            total += (_number(vector[column]) - query[column]) ** 2
        out[index] = np.float32(np.sqrt(total))
    return out


@kernel
def _intersection(query: Floats, vectors: Any, first: int, rows: Ints) -> Floats:
    out = np.empty(len(rows))
    for index, row in enumerate(rows):
        vector, total = vectors[row, first:], 0.0
        for column in range(len(query)):
            total += abs(_number(vector[column]) - query[column])
        out[index] = np.float32(min(total / 2, 1.0))
    return out


@kernel
def add_projection_bounds(
    codes: Codes, place: Floats, weights: Floats, error: Single, factor: Single, out: Floats
) -> None:
    """See `bounds.Projection`."""
    squares = np.empty(BLOCK, np.float32)
    for block in range(len(codes)):
        squares[:] = 0
        for number in range(len(place)):
            run, at, weight = codes[block, number], place[number], weights[number]
            for row in range(BLOCK):
                apart = np.float32(run[row]) - at
                squares[row] += weight * apart * apart
        total = out[block]
        for row in range(BLOCK):
            total[row] += factor * max(np.sqrt(squares[row]) - error, np.float32(0))


@kernel
def add_column_bounds(
    codes: Codes, bins: Ints, shares: Ints, error: Single, factor: Single, out: Floats
) -> None:
    """See `bounds.Columns`."""
    excess = np.empty(BLOCK, np.uint32)
    for block in range(len(codes)):
        excess[:] = 0
        for index in range(len(bins)):
            run, share = codes[block, bins[index]], shares[index]
            for row in range(BLOCK):
                held = np.uint16(np.uint16(run[row]) * np.uint16(run[row]))
                excess[row] += np.uint16(share - min(held, share))
        total = out[block]
        for row in range(BLOCK):
            total[row] += factor * max(np.float32(excess[row]) - error, np.float32(0))
