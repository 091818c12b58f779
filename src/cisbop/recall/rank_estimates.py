"""Estimating a picture's rank for any other as the query, without a table of all pairs."""

from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.search import kernels, threads
from cisbop.search.calibration import NO_SPREAD
from cisbop.search.collection import Collection
from cisbop.search.terms import EVERYTHING, Term

_CHUNK_DISTANCES = 1 << 18


class RankEstimator:
    """Keeps, for every row, its z-scale in each term and eleven quantiles of its scores.

    Both are taken against the reference sample. `size` is the number of pictures that ranks
    run over.
    """

    def __init__(self, collection: Collection, terms: Sequence[Term], size: int) -> None:
        self._terms = terms
        self._views = [
            _comparable(term, np.asarray(collection.vectors[term.cue.name])) for term in terms
        ]
        self._sample = collection.reference()
        doublings = 2 ** np.arange(max(len(self._sample) - 1, 1).bit_length())
        self._places = np.unique(np.append(doublings, len(self._sample))) - 1
        ranks = (self._places + 1) * size / (len(self._sample) + 1)
        # A copy, at distance 0, would come before the first rank.
        self._log_ranks = np.log(np.append(0.5, np.maximum(ranks, 1))).astype(np.float32)
        chunks = _chunks(np.arange(len(collection)), len(self._sample))
        factors, quantiles = zip(*threads.in_parallel(self._calibrate, chunks), strict=True)
        self._factors, self._quantiles = np.concatenate(factors), np.concatenate(quantiles)

    def log_ranks(self, shown: Ints, viewpoints: Ints) -> Floats:
        """ln of the rank of each row `shown`, from each of `viewpoints`: (shown, viewpoints)."""

        def estimate(rows: Ints) -> Floats:
            return kernels.interpolate(
                self.costs(shown, rows), self._quantiles, rows, self._log_ranks
            )

        parts = _chunks(viewpoints, 4 * len(shown))
        return np.concatenate(threads.in_parallel(estimate, parts), axis=1)

    def costs(self, shown: Ints, viewpoints: Ints) -> Floats:
        """The scores, less that of a copy, of the rows `shown`: (viewpoints, shown)."""
        distances, factors = self._distances(shown, viewpoints), self._factors[viewpoints]
        costs: Floats = np.einsum("tvs,vt->vs", distances, factors)
        return costs

    def _distances(self, shown: Ints, viewpoints: Ints) -> Floats:
        distances = np.empty((len(self._terms), len(viewpoints), len(shown)), dtype=np.float32)
        for term, (vectors, columns), out in zip(self._terms, self._views, distances, strict=True):
            kernels.pairwise(term.metric, vectors, columns, shown, viewpoints, out)
        return distances

    def _calibrate(self, rows: Ints) -> tuple[Floats, Floats]:
        distances = self._distances(self._sample, rows)
        means = distances.mean(axis=2)
        # A row in the sample would find itself the nearest; let it pass for an average one.
        row, place = np.nonzero(rows[:, None] == self._sample)
        distances[:, row, place] = means[:, row]
        spreads = distances.std(axis=2)
        weights = np.array([[term.weight] for term in self._terms], dtype=np.float32)
        factors = np.divide(
            weights, spreads, out=np.zeros_like(spreads), where=spreads > NO_SPREAD * means
        )
        costs = np.sort(np.einsum("tvs,tv->vs", distances, factors), axis=1)
        quantiles = np.pad(costs[:, self._places], ((0, 0), (1, 0)))
        return factors.T, np.ascontiguousarray(quantiles)


def _comparable(term: Term, vectors: Floats) -> tuple[Floats, slice]:
    """An array and its columns that hold the term's filtered vectors."""
    if isinstance(term.filter, slice) and term.filter.step is None:
        return vectors, term.filter
    parts = np.array_split(vectors, len(vectors) // 4096 + 1)
    filtered = np.concatenate([term.view(part).astype(np.float32) for part in parts])
    return np.ascontiguousarray(filtered), EVERYTHING


def _chunks(rows: Ints, distances_per_row: int) -> list[Ints]:
    return np.array_split(rows, len(rows) * distances_per_row // _CHUNK_DISTANCES + 1)
