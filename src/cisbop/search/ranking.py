"""From a query to its best rows: compose the parts, scan a lower bound, and score what is left."""

import importlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import repeat
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.query import CueScore, Query
from cisbop.query.records import Reasons
from cisbop.search import threads
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.examples import ExamplePart, UnlikePart
from cisbop.search.parts import Breakdown, Part
from cisbop.search.terms import Term, cues_read, resolve

# When a process has enough searching to do for the compiled kernels to pay. Loading Numba takes
# several times as long as a whole `cisbop search`, so a process starts out on NumPy. Both give the
# same results.
_PAYS_FROM_ROWS = 50_000
_rows_searched = 0


def use_kernels(rows: int) -> bool:
    """Count a search over `rows` rows, and say whether the earlier ones justify the kernels."""
    global _rows_searched
    _rows_searched += rows
    return _rows_searched - rows >= _PAYS_FROM_ROWS


def expect_many_searches() -> None:
    """Use the kernels from now on."""
    use_kernels(_PAYS_FROM_ROWS)


_CHUNK_ROWS = 1 << 14
_ROWS_A_THREAD = 400


class Scorer:
    """One query, calibrated on one collection. A row's score never depends on the others asked.

    `is_compiled` says that the parts run in kernels, which several threads can share.
    `examples` is the one among them that compares example pictures, if there is one.
    """

    def __init__(
        self,
        collection: Collection,
        parts: Sequence[Part],
        is_compiled: bool = False,
        examples: ExamplePart | None = None,
    ) -> None:
        self.examples = examples
        self.collection, self.parts, self._is_compiled = collection, parts, is_compiled

    @classmethod
    def of_example(cls, collection: Collection, terms: Sequence[Term], like: Exemplar) -> "Scorer":
        """The plainest query: one example."""
        compiled = use_kernels(len(collection))
        part = ExamplePart(collection, terms, [like], compiled=compiled)
        return cls(collection, [part], compiled, part)

    def scores(self, rows: Ints | None = None) -> Floats:
        """The score of each of `rows`, by default all. Lower is nearer."""
        rows = np.arange(len(self.collection)) if rows is None else rows
        workers = threads.threads_for(len(rows), _ROWS_A_THREAD) if self._is_compiled else 1
        chunks = max(workers, -(-len(rows) // _CHUNK_ROWS))
        if chunks == 1:
            return self._scores(rows)
        return np.concatenate(threads.in_parallel(self._scores, np.array_split(rows, chunks)))

    def breakdown(self, rows: Ints) -> Breakdown:
        """The distances and z-values behind the scores of `rows`, part after part."""
        labels, weights, distances, z = zip(
            *(part.breakdown(rows) for part in self.parts), strict=True
        )
        return Breakdown(
            [label for some in labels for label in some],
            [weight for some in weights for weight in some],
            np.concatenate(distances),
            np.concatenate(z),
        )

    def lower_bounds(self) -> Floats:
        """For each row a number that its score cannot undercut, or -inf if none is known."""
        lower = reduce(np.add, (part.lower_bounds() for part in self.parts))
        if isinstance(lower, np.ndarray):
            return lower
        return np.full(len(self.collection), -np.inf, dtype=np.float32)

    def _scores(self, rows: Ints) -> Floats:
        total: Floats = reduce(np.add, (part.scores(rows) for part in self.parts))
        return total


def needed_cues(query: Query, terms: Sequence[Term], versions: Mapping[str, str]) -> list[Cue]:
    """The cues that a picture must have to be ranked, in the `versions` that a library holds."""
    known = {cue.name: cue for cue in cues_read(terms)}
    return [
        known.get(name) or find_cue(name, versions.get(name)) for name in query.needed_cues(known)
    ]


def compose(
    collection: Collection,
    query: Query,
    terms: Sequence[Term],
    like: Sequence[Exemplar],
    unlike: Sequence[Exemplar],
    compiled: bool | None = None,
) -> Scorer:
    """The scorer of `query`, whose examples are given as vectors.

    A job of several searches asks `use_kernels` once, and gives the answer as `compiled`.
    """
    compiled = use_kernels(len(collection)) if compiled is None else compiled
    shares = query.shares
    others = {label: value for label, value in query.parts.items() if label != "examples"}
    # The cue `words` may compare examples in a query that has the part `words` too.
    terms = [replace(t, label=f"{t.label}@{t.metric}") if t.label in others else t for t in terms]
    examples = None
    if like:
        weight, match = shares["examples"], query.match
        examples = ExamplePart(
            collection, terms, like, match=match, weight=weight, compiled=compiled
        )
    parts: list[Part] = [examples] if examples else []
    for label, value in others.items():
        # Each is imported only by a query that has it, which keeps a single search quick.
        kind = importlib.import_module(f"cisbop.search.{label}").PART
        parts.append(kind(collection, value, shares[label], compiled))
    if unlike:
        parts.append(UnlikePart(collection, terms, unlike, compiled=compiled))
    return Scorer(collection, parts, compiled, examples)


NO_ROWS: Ints = np.empty(0, dtype=np.intp)

_SEEDS_PER_RESULT, _GROWTH = 2, 8
_NEAR_PER_RESULT, _NEAR_SHARE = 40, 0.025
_STRIDE = 256


class Ranked(NamedTuple):
    """Rows in no order with their scores, and all the rows that were scored to find them."""

    rows: Ints
    scores: Floats
    scored: Ints


def nearest(scorer: Scorer, n: int, hidden: Ints = NO_ROWS) -> Ranked:
    """The `n` best rows but for those `hidden`, and every row that ties with the last.

    Rows are scored in batches, the lowest bounds first. The n-th best score so far is a limit, and
    a row whose bound exceeds it cannot be among the best.
    """
    lower = lower_bounds(scorer, hidden)
    near, reach = _lowest(lower, min(n * _NEAR_PER_RESULT, int(len(lower) * _NEAR_SHARE)))
    rows, scores = NO_ROWS, np.empty(0)
    done, limit, batch = np.nan, np.inf, n * _SEEDS_PER_RESULT
    while not done >= limit:  # All rows whose bound is at most `done` are scored.
        if done >= reach:
            near, reach = _lowest(lower, batch, limit)
        near = near[~(lower[near] <= done)]
        bounds = lower[near]
        done = float(np.fmax(done, min(reach, limit, _nth(bounds, _unbounded(bounds) + batch))))
        if len(new := near[bounds <= done]):
            rows, scores = np.concatenate([rows, new]), np.concatenate([scores, scorer.scores(new)])
        limit, batch = _nth(scores, n), _GROWTH * max(batch, len(rows))
    return Ranked(rows[scores <= limit], scores[scores <= limit], rows)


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


def _lowest(lower: Floats, count: int, limit: float = np.inf) -> tuple[Ints, float]:
    """The unbounded rows and about `count` with the lowest bounds, and the highest such bound."""
    subsample = lower[::_STRIDE]
    reach = min(limit, _nth(subsample, _unbounded(subsample) + count // _STRIDE + 2))
    return np.flatnonzero(lower <= reach), reach


def _unbounded(bounds: Floats) -> int:
    return int(np.count_nonzero(bounds == -np.inf))


def _nth(values: Floats, n: int) -> float:
    """The n-th lowest, or infinity if fewer are numbers."""
    found = float(np.partition(values, n - 1)[n - 1]) if n <= len(values) else np.inf
    return np.inf if np.isnan(found) else found


def explain(scorer: Scorer, rows: Ints) -> Iterator[Reasons]:
    """For each row, the `cues`, `colours_shared` and `example` of its hit."""
    labels, weights, distances, z = scorer.breakdown(rows)
    by_label = (
        map(CueScore, *numbers, repeat(weight))
        for *numbers, weight in zip(distances.tolist(), z.tolist(), weights, strict=True)
    )
    cues = [dict(zip(labels, scores, strict=True)) for scores in zip(*by_label, strict=True)]
    chroma = nearest = None
    if examples := scorer.examples:
        nearest = examples.nearest_examples(rows)
        if "chroma" in labels:
            chroma = distances[labels.index("chroma")]
        else:
            chroma = examples.distances(resolve("chroma")[0], rows)
    return zip(
        cues,
        repeat(None) if chroma is None else (100 * (1 - chroma)).tolist(),
        repeat(None) if nearest is None else nearest.tolist(),
        strict=False,
    )
