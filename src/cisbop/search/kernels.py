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
    numbers, first, seen = _bits(vectors), columns.indices(len(query))[0], query[columns]
    measure = _euclidean if metric == "euclidean" else _intersection
    return lambda rows: measure(seen, numbers, first, rows)


def pairwise(
    metric: str, vectors: Floats, columns: slice, shown: Ints, rows: Ints, out: Floats
) -> None:
    """Fill `out` (rows, shown) with the distances between those rows, in float32 precision."""
    queries = np.ascontiguousarray(vectors[shown, columns], dtype=np.float32)
    first = columns.indices(vectors.shape[1])[0]
    _pairwise(metric == "euclidean", queries, _bits(vectors), first, rows, out)


def _bits(vectors: Floats) -> Any:
    """Numba has no float16, so it travels as integers; always read-only, to compile only once."""
    numbers = vectors.view(np.uint16) if vectors.dtype == np.float16 else vectors.view()
    numbers.flags.writeable = False
    return numbers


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
def _pairwise(
    is_euclidean: bool, queries: Floats, vectors: Any, first: int, rows: Ints, out: Floats
) -> None:
    count, length = queries.shape
    vector = np.empty(length, np.float32)
    for index, row in enumerate(rows):
        stored = vectors[row, first:]
        for column in range(length):
            vector[column] = _number(stored[column])
        for query in range(count):
            total = np.float32(0)
            if is_euclidean:
                for column in range(length):
                    total += (vector[column] - queries[query, column]) ** 2
                out[index, query] = np.sqrt(total)
            else:
                for column in range(length):
                    total += abs(vector[column] - queries[query, column])
                out[index, query] = total / 2


@kernel
def interpolate(values: Floats, knots: Floats, rows: Ints, heights: Floats) -> Floats:
    """Each row of `values` along the line through its own `knots` and the shared `heights`.

    The result is transposed, and level past the last knot.
    """
    out = np.empty(values.shape[::-1], np.float32)
    for index, row in enumerate(rows):
        for place in range(values.shape[1]):
            value, above = values[index, place], 1
            for knot in range(1, len(heights) - 1):
                above += knots[row, knot] < value
            low, high = knots[row, above - 1], knots[row, above]
            way = min((value - low) / max(high - low, np.float32(1e-12)), np.float32(1))
            out[place, index] = heights[above - 1] + way * (heights[above] - heights[above - 1])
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
