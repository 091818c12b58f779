"""The best rows for a query: scan a lower bound, then score only the rows that it leaves."""

from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search import threads
from cisbop.search.bounds import BLOCK, Codes, Scan
from cisbop.search.scoring import ProbedExample, Scorer

NO_ROWS: Ints = np.empty(0, dtype=np.intp)

# Bounds are summed in float32. Shrinking them by this share more than covers its rounding.
_MARGIN = 1e-4
_BLOCKS_A_THREAD = 24
_SEEDS_PER_RESULT = 2
_NEAR_PER_RESULT, _NEAR_SHARE = 40, 0.025
_STRIDE = 256


class Ranked(NamedTuple):
    """Rows in no order with their scores, and how many rows had to be scored to find them."""

    rows: Ints
    scores: Floats
    scored: int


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
    return Ranked(rows[best], scores[best], len(rows))


def within(scorer: Scorer, score: float, hidden: Ints = NO_ROWS) -> Ranked:
    """Every row, but for those `hidden`, whose score is at most `score`."""
    rows = np.flatnonzero(lower_bounds(scorer, hidden) <= score)
    scores = scorer.scores(rows)
    return Ranked(rows[scores <= score], scores[scores <= score], len(rows))


def lower_bounds(scorer: Scorer, hidden: Ints = NO_ROWS) -> Floats:
    """For each row a number that its score cannot undercut: -inf if none is known, NaN if hidden.

    A term without codes counts as distance 0, and `unlike` examples only ever add to a score.
    """
    size, bounds = len(scorer.collection), scorer.collection.bounds
    names = [term.cue.name for term in scorer.terms if term.is_default and term.cue.name in bounds]
    coded = min((bounds[name].rows for name in names), default=0)
    if scorer.palette or not scorer.like:
        coded = 0
    blocks = np.empty((-(-size // BLOCK), BLOCK), dtype=np.float32)
    if coded:
        _bound_examples(scorer, blocks[: -(-coded // BLOCK)])
    lower = blocks.reshape(-1)[:size]
    lower[coded:] = -np.inf
    lower[hidden] = np.nan
    return lower


def _bound_examples(scorer: Scorer, out: Floats) -> None:
    if scorer.match == "all":
        _bound_mean(scorer, scorer.like, out)
        return
    out[:] = np.inf
    each = np.empty_like(out)
    for example in scorer.like:
        _bound_mean(scorer, [example], each)
        np.minimum(out, each, out=out)


def _bound_mean(scorer: Scorer, examples: list[ProbedExample], out: Floats) -> None:
    """Fill `out` (blocks, BLOCK) with bounds of the mean score over some examples."""
    scans: list[tuple[float, Scan, Codes]] = []
    at_distance_zero = 0.0
    for _, queries, probe in examples:
        spreads = probe.means.ravel().tolist(), probe.scales.ravel().tolist()
        for term, query, mean, scale in zip(scorer.terms, queries, *spreads, strict=True):
            factor = term.weight * scale / len(examples)
            at_distance_zero -= factor * mean * (1 + _MARGIN)
            if factor and term.is_default and term.cue.name in scorer.collection.bounds:
                coder, codes, _ = scorer.collection.bounds[term.cue.name]
                scans.append((factor * (1 - _MARGIN), coder.scan(query), codes))
    if scorer.compiled and scans:
        from cisbop.search.kernels import summer

        add_up = summer(scans)
        workers = threads.threads_for(len(out), _BLOCKS_A_THREAD)
        # This thread takes the first part, and gets a head start while the others wake.
        share = (len(out) - _BLOCKS_A_THREAD * 2 // 3) // workers
        edges = [0, *(len(out) - share * later for later in reversed(range(workers)))]
        parts = map(range, edges, edges[1:])
        threads.in_parallel(lambda blocks: add_up(blocks, at_distance_zero, out), parts)
    else:
        out[:] = at_distance_zero
        for factor, scan, codes in scans:
            for total, block in zip(out, codes, strict=False):
                total += factor * scan.bounds(block)


def _lowest(lower: Floats, count: int) -> tuple[Ints, float]:
    """About `count` of the lowest rows and all with no bound, and the bound that they reach."""
    subsample = lower[::_STRIDE]
    reach = _nth(subsample, _unbounded(subsample) + count // _STRIDE + 2)
    reach = np.inf if np.isnan(reach) else reach
    return np.flatnonzero(lower <= reach), reach


def _unbounded(bounds: Floats) -> int:
    return int(np.count_nonzero(bounds == -np.inf))


def _nth(values: Floats, n: int) -> float:
    return float(np.partition(values, n - 1)[n - 1]) if n <= len(values) else np.inf
