"""The best rows for a query: scan a lower bound, then score only the rows that it leaves."""

from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search.scoring import Scorer

NO_ROWS: Ints = np.empty(0, dtype=np.intp)

_SEEDS_PER_RESULT = 2
_NEAR_PER_RESULT, _NEAR_SHARE = 40, 0.025
_STRIDE = 256


class Ranked(NamedTuple):
    """Rows in no order with their scores, and all the rows that were scored to find them."""

    rows: Ints
    scores: Floats
    scored: Ints


def nearest(scorer: Scorer, n: int, hidden: Ints = NO_ROWS) -> Ranked:
    """The `n` best rows but for those `hidden`, and every row that ties with the last."""
    lower = lower_bounds(scorer, hidden)
    near, reach = _lowest(lower, min(n * _NEAR_PER_RESULT, int(len(lower) * _NEAR_SHARE)))
    # The rows with the very lowest bounds give a score that the n-th best cannot exceed.
    bounds = lower[near]
    first = min(reach, _nth(bounds, _unbounded(bounds) + n * _SEEDS_PER_RESULT))
    rows = near[bounds <= first]
    scores = scorer.scores(rows)
    if (limit := _nth(scores, n)) > reach:
        near = np.flatnonzero(lower <= limit)
        bounds = lower[near]
    rest = near[(bounds > first) & (bounds <= limit)]
    if len(rest):
        rows, scores = np.concatenate([rows, rest]), np.concatenate([scores, scorer.scores(rest)])
    best = scores <= _nth(scores, n)
    return Ranked(rows[best], scores[best], rows)


def within(scorer: Scorer, score: float, hidden: Ints = NO_ROWS) -> Ranked:
    """Every row, but for those `hidden`, whose score is at most `score`."""
    rows = np.flatnonzero(lower_bounds(scorer, hidden) <= score)
    scores = scorer.scores(rows)
    return Ranked(rows[scores <= score], scores[scores <= score], rows)


def lower_bounds(scorer: Scorer, hidden: Ints = NO_ROWS) -> Floats:
    """The scorer's bounds, with NaN for the `hidden` rows, so that no comparison admits them."""
    lower = scorer.lower_bounds()
    lower[hidden] = np.nan
    return lower


def _lowest(lower: Floats, count: int) -> tuple[Ints, float]:
    """The unbounded rows and about `count` with the lowest bounds, and the highest such bound."""
    subsample = lower[::_STRIDE]
    reach = _nth(subsample, _unbounded(subsample) + count // _STRIDE + 2)
    reach = np.inf if np.isnan(reach) else reach
    return np.flatnonzero(lower <= reach), reach


def _unbounded(bounds: Floats) -> int:
    return int(np.count_nonzero(bounds == -np.inf))


def _nth(values: Floats, n: int) -> float:
    return float(np.partition(values, n - 1)[n - 1]) if n <= len(values) else np.inf
