"""Numba versions of the hot loops. None holds the GIL."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic, overload

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.cues.layout import HALF, LEAST_ROOM
from cisbop.search.bounds import BLOCK, Codes, Form, Scan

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


F = TypeVar("F", bound=Callable[..., Any])

_AHEAD = 8
_CODES_A_SUM = 8
_SCANS_AT_ONCE = 8
_ZERO = np.float32(0)


def kernel(function: F) -> F:
    """Compile once for this machine, free to reorder sums but not to ignore infinities."""
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # With no folder to cache it in, each process compiles it.
        return cast(F, numba.njit(function, **options))


def measure(metric: str, query: Floats, columns: slice) -> Callable[[Vectors, Ints, Floats], None]:
    """The `parts.Measure` of the distance from `query`, in `columns`."""
    first, seen = columns.indices(len(query))[0], query[columns]
    is_euclidean = metric == "euclidean"
    return lambda vectors, *rest: _distances(
        is_euclidean, seen, bits(np.asarray(vectors)), first, *rest
    )


def pairwise(
    metric: str, vectors: Floats, columns: slice, shown: Ints, rows: Ints, out: Floats
) -> None:
    """Fill `out` (rows, shown) with the distances between those rows, in float32 precision."""
    queries = np.ascontiguousarray(vectors[shown, columns], dtype=np.float32)
    first = columns.indices(vectors.shape[1])[0]
    _pairwise(metric == "euclidean", queries, bits(vectors), first, rows, out)


def bounds_adder(
    scans: Sequence[tuple[float, Scan, Codes]], squared: bool
) -> Callable[[range, float, Floats], None]:
    """The function that sets some blocks of an array to a start plus each scan's weighted bounds.

    Its scans run in one call, block by block: the sums stay in the cache, and threads do not
    queue for the GIL in between.
    """
    calls = []
    for first in range(0, len(scans), _SCANS_AT_ONCE):
        some = scans[first : first + _SCANS_AT_ONCE]
        # Every length of tuple would be compiled anew, so they are all padded to one.
        codes = (tuple(bits(each) for _, _, each in some) * _SCANS_AT_ONCE)[:_SCANS_AT_ONCE]
        table, numbers = zip(*(_tabulated(factor, scan) for factor, scan, _ in some), strict=True)
        columns = np.concatenate(numbers, dtype=np.float32)
        calls.append((codes, np.array(table, dtype=np.float32), columns, squared))

    def add_up(blocks: range, start: float, out: Floats) -> None:
        for index, call in enumerate(calls):
            _add_bounds(*call, (blocks.start, blocks.stop), np.nan if index else start, out)

    return add_up


def _tabulated(factor: float, scan: Scan) -> tuple[tuple[float, ...], Floats]:
    """A scan's constants, and for each of its codes the place, a, b and their unit.

    Products are summed in 16-bit integers, which is twice as quick. So each few codes get a unit
    in which their sum fits, and the start is lowered by the most that rounding to it can add.
    """
    count, start, weights = len(scan.numbers), scan.start, np.array([scan.a, scan.b])
    units = np.ones(count)
    if scan.form is Form.PRODUCTS:
        totals = np.add.reduceat(np.abs(weights).sum(axis=0), np.arange(0, count, _CODES_A_SUM))
        units = np.repeat(totals / (2**15 // 15 - _CODES_A_SUM) + 1e-30, _CODES_A_SUM)[:count]
        exact, weights = weights, np.rint(weights / units)
        start -= 15 * np.maximum(weights * units - exact, 0).sum()
    constants = count, scan.form, start, scan.error, factor
    return constants, np.column_stack([scan.numbers, *weights, units])


def bits(vectors: Floats | Codes) -> Any:
    """Numba has no float16, so it travels as integers; always read-only, to compile only once."""
    numbers = vectors.view(np.uint16) if vectors.dtype == np.float16 else vectors.view()
    numbers.flags.writeable = False
    return numbers


@kernel
def _distances(
    is_euclidean: bool, query: Floats, vectors: Any, first: int, rows: Ints, out: Floats
) -> None:
    for index, row in enumerate(rows):
        prefetch(vectors[rows[min(index + _AHEAD, len(rows) - 1)]])
        vector, total = vectors[row, first:], 0.0
        if is_euclidean:
            for column in range(len(query)):
                total += (number(vector[column]) - query[column]) ** 2
            out[index] = np.float32(np.sqrt(total))
        else:
            for column in range(len(query)):
                total += abs(number(vector[column]) - query[column])
            out[index] = np.float32(min(total / 2, 1.0))


@kernel
def _pairwise(
    is_euclidean: bool, queries: Floats, vectors: Any, first: int, rows: Ints, out: Floats
) -> None:
    count, length = queries.shape
    vector = np.empty(length, np.float32)
    for index, row in enumerate(rows):
        stored = vectors[row, first:]
        for column in range(length):
            vector[column] = number(stored[column])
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
def _add_bounds(
    codes: tuple[Codes, ...],
    scans: Floats,
    columns: Floats,
    squared: bool,
    blocks: tuple[int, int],
    start: float,
    out: Floats,
) -> None:
    sums = np.empty(BLOCK, np.float32)
    for block in range(blocks[0], blocks[1]):
        total, done = out[block], 0
        if not np.isnan(start):
            total.fill(start)
        for index in range(len(scans)):
            count, form, first, error, factor = scans[index]
            these, following = codes[index][block], codes[index][min(block + 1, blocks[1] - 1)]
            own, is_excess = columns[done : done + int(count)], form == Form.EXCESS.value
            sums.fill(first)
            if form == Form.PRODUCTS.value:
                _add_products(these, following, own, sums)
            else:
                _add_differences(these, following, own, is_excess, sums)
            done += int(count)
            for row in range(BLOCK):
                distance = sums[row] if is_excess else np.sqrt(max(sums[row], _ZERO))
                bound = max(distance - error, _ZERO)
                total[row] += factor * (bound * bound if squared else bound)


@kernel
def _add_differences(
    block: Codes, following: Codes, columns: Floats, is_excess: bool, sums: Floats
) -> None:
    for column in range(len(columns)):
        code, a, b = np.uintp(columns[column, 0]), columns[column, 1], columns[column, 2]
        prefetch(following[code])
        if is_excess:
            for row in range(BLOCK):
                sums[row] += max(a - (np.float32(block[code, row]) * b) ** 2, _ZERO)
        else:
            for row in range(BLOCK):
                sums[row] += (np.float32(block[code, row]) * b - a) ** 2


@kernel
def _add_products(block: Codes, following: Codes, columns: Floats, sums: Floats) -> None:
    """It reads two rows at a time, which spares widening their bytes."""
    pairs = block.view(np.uint16)
    even, odd = np.zeros(BLOCK // 2, np.int16), np.zeros(BLOCK // 2, np.int16)
    for first in range(0, len(columns), _CODES_A_SUM):
        for column in range(first, min(first + _CODES_A_SUM, len(columns))):
            code = np.uintp(columns[column, 0])
            a, b = np.int16(columns[column, 1]), np.int16(columns[column, 2])
            prefetch(following[code])
            for at in range(BLOCK // 2):
                pair = pairs[code, at]
                even[at] += (pair & 15) * a + (pair >> 4 & 15) * b
                odd[at] += (pair >> 8 & 15) * a + (pair >> 12) * b
        unit = columns[first, 3]
        for at in range(BLOCK // 2):
            sums[2 * at] += np.float32(even[at]) * unit
            sums[2 * at + 1] += np.float32(odd[at]) * unit
            even[at] = odd[at] = 0


_SKETCH_MARGIN = 1e-5


def bound_sketch(wanted: Floats, weights: Floats, vectors: Floats, out: Floats) -> None:
    """Fill `out` with a number just below each of the stored vectors' distances."""
    _bound_sketch(wanted, weights, bits(vectors), out)


@kernel
def _bound_sketch(wanted: Floats, weights: Floats, vectors: Any, out: Floats) -> None:
    vector = np.empty(vectors.shape[1])
    for row in range(len(vectors)):
        for column in range(len(vector)):
            vector[column] = number(vectors[row, column])
        room, total = 1.0, 0.0
        for column in range(len(vector)):
            room -= vector[column] ** 2
        scale = HALF / np.sqrt(max(room, LEAST_ROOM))
        for column in range(len(wanted)):
            total += weights[column] * (vector[column] * scale - wanted[column]) ** 2
        out[row] = np.sqrt(total) - _SKETCH_MARGIN
