"""A lower bound of `palette_distance` in Numba: the same formula, less a margin for rounding.

It takes a block of rows at a time, turned so that each innermost loop runs along the rows. A
colour's four numbers, and a swatch's five sums, lie in one flat array at fixed offsets. The
compiler can then see that they do not overlap, and vectorises those loops.
"""

from typing import Any

import numpy as np
from numpy import float32

from cisbop.arrays import Floats
from cisbop.cues.palette import COLOURS
from cisbop.search import palette as formula
from cisbop.search.kernels import bits, kernel, number
from cisbop.search.palette import PaletteTarget

_ROWS = 288  # With a power of two, the columns of a block would crowd each other out of the cache.
_MARGIN = float32(1e-4)

# In float32, so that no loop is widened to float64.
_ZERO, _ONE, _TINY, _FAR = map(float32, (0, 1, formula.TINY, formula.FAR))
_PER_REACH, _SHARPNESS = float32(formula.REACH**-2), float32(formula.SHARPNESS**2)
_BAN_RAMP, _BANNED, _SCATTER = map(float32, (formula.BAN_RAMP, formula.BANNED, formula.SCATTER))
_MISSING, _NEAR_MISS, _EXCESS = map(float32, (formula.MISSING, formula.NEAR_MISS, formula.EXCESS))
_L, _A, _B, _SHARE = range(0, 4 * _ROWS, _ROWS)
_FOUND, _SQUARES, _DRIFT_L, _DRIFT_A, _DRIFT_B = range(0, 5 * _ROWS, _ROWS)


def bound_distances(target: PaletteTarget, vectors: Floats, out: Floats) -> None:
    """Fill `out` with a number just below each of the stored vectors' distances."""
    _bound(target, bits(vectors), out)


@kernel
def _bound(target: PaletteTarget, vectors: Any, out: Floats) -> None:
    wanted = len(target.shares)
    block = np.zeros((4 * COLOURS, _ROWS), float32)
    sums, claims = np.empty((wanted, 5 * _ROWS), float32), np.empty((wanted, _ROWS), float32)
    banned, nearest, total = block[0].copy(), block[0].copy(), block[0].copy()
    for start in range(0, len(vectors), _ROWS):
        count = min(_ROWS, len(vectors) - start)
        for row in range(count):
            for column in range(4 * COLOURS):
                block[column, row] = number(vectors[start + row, column])
        sums[:, :_DRIFT_L], sums[:, _DRIFT_L:], banned[:] = _TINY, _ZERO, _ZERO
        for index in range(COLOURS):
            colour = block.reshape(COLOURS, 4 * _ROWS)[index]
            _claim(target, colour, claims, nearest, total)
            if target.banned.size:
                _ban(target.banned, colour, nearest, banned)
            _share_out(target.wanted, colour, claims, nearest, total, sums)
        _judge(target, sums, banned, out[start : start + count])


@kernel
def _offset(colour: Floats, row: int, point: Any) -> Any:
    return colour[_L + row] - point[0], colour[_A + row] - point[1], colour[_B + row] - point[2]


@kernel
def _point(points: Floats, index: int) -> Any:
    return points[0, index], points[1, index], points[2, index]


@kernel
def _squared_length(vector: Any) -> Any:
    return vector[0] ** 2 + vector[1] ** 2 + vector[2] ** 2


@kernel
def _claim(
    target: PaletteTarget, colour: Floats, claims: Floats, nearest: Floats, total: Floats
) -> None:
    """Each wanted swatch's claim on a colour, their total, and the nearest one's distance."""
    nearest[:], total[:] = _FAR, _TINY
    for swatch, share in enumerate(target.shares):
        point = _point(target.wanted, swatch)
        for row in range(_ROWS):
            squared = _squared_length(_offset(colour, row, point))
            claim = share / (squared + _SHARPNESS) ** 4
            claims[swatch, row], nearest[row] = claim, min(nearest[row], squared)
            total[row] += claim


@kernel
def _ban(bans: Floats, colour: Floats, nearest: Floats, banned: Floats) -> None:
    """Move the part of a colour's share that goes to a ban into `banned`."""
    to_ban = np.full(_ROWS, _FAR)
    for ban in range(bans.shape[1]):
        point = _point(bans, ban)
        for row in range(_ROWS):
            to_ban[row] = min(to_ban[row], _squared_length(_offset(colour, row, point)))
    for row in range(_ROWS):
        ramp = _BAN_RAMP * (nearest[row] - to_ban[row]) / (nearest[row] + to_ban[row] + _TINY)
        lost = min(max(ramp, _ZERO), _ONE)
        # A root is taken of this sum, which would magnify its rounding near 0.
        surely_lost = max(lost - _MARGIN, _ZERO)
        banned[row] += colour[_SHARE + row] * surely_lost / (_ONE + (to_ban[row] * _PER_REACH) ** 8)
        colour[_SHARE + row] *= _ONE - lost


@kernel
def _share_out(
    wanted: Floats, colour: Floats, claims: Floats, nearest: Floats, total: Floats, sums: Floats
) -> None:
    """Add each wanted swatch's part of a colour to its sums. `total` is used up."""
    for row in range(_ROWS):
        total[row] = colour[_SHARE + row] / ((_ONE + (nearest[row] * _PER_REACH) ** 4) * total[row])
    for swatch in range(len(sums)):
        point, own = _point(wanted, swatch), sums[swatch]
        for row in range(_ROWS):
            part, offset = claims[swatch, row] * total[row], _offset(colour, row, point)
            own[_FOUND + row] += part
            own[_SQUARES + row] += part * _squared_length(offset)
            own[_DRIFT_L + row] += part * offset[0]
            own[_DRIFT_A + row] += part * offset[1]
            own[_DRIFT_B + row] += part * offset[2]


@kernel
def _judge(target: PaletteTarget, sums: Floats, banned: Floats, out: Floats) -> None:
    filled, rest = np.zeros(len(out), float32), _TINY
    for index in np.flatnonzero(~target.is_stated):
        filled += sums[index, _FOUND : _FOUND + len(out)]
        rest += target.shares[index]
    for row in range(len(out)):
        out[row] = _BANNED * np.sqrt(banned[row])
    for swatch, share in enumerate(target.shares):
        own, weight, is_stated = sums[swatch], target.weights[swatch], target.is_stated[swatch]
        for row in range(len(out)):
            found = own[_FOUND + row]
            per_found = _ONE / found
            drift = _squared_length(
                (
                    own[_DRIFT_L + row] * per_found,
                    own[_DRIFT_A + row] * per_found,
                    own[_DRIFT_B + row] * per_found,
                )
            )
            error = np.sqrt(drift) + _SCATTER * np.sqrt(own[_SQUARES + row] * per_found)
            missing, excess = max(_ONE - found / share, _ZERO) ** 2, _ZERO
            if is_stated:
                excess = max(_ONE - share * per_found, _ZERO) ** 2
            else:
                missing = max(missing**2, max(_ONE - filled[row] / rest, _ZERO) ** 2)
            cost = (_ONE - missing) * min(error, _MISSING) + missing * _MISSING
            out[row] += weight * (cost + excess * _EXCESS + error * _NEAR_MISS - _MARGIN)
