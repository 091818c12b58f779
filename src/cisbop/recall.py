"""Finding a remembered picture from a user's picks (thesis 7.2, after Cox et al. 2000).

The user is taken to pick a shown picture with probability proportional to exp(−β ln rank), the
rank being that picture's as seen from the one they remember. How sharply they choose, β, is
learnt along with the target.
"""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
from cachetools import LRUCache

from cisbop import limits
from cisbop.arrays import Floats, Ints, Mask, Vectors
from cisbop.errors import QueryError
from cisbop.query import Round
from cisbop.search import kernels, threads
from cisbop.search.collection import Collection
from cisbop.search.parts import NO_SPREAD
from cisbop.search.terms import EVERYTHING, Term

_SHARPNESSES = np.array([0.1, 0.25, 0.5, 1.0, 2.5, 6.0], dtype=np.float32)
_LAPSE = 0.02
"""The share of picks that are assumed to be mistakes, so that no pick can rule a picture out."""

_PARTICLES = 320
_CANDIDATES = 96
_FOCUS = 3
_HIT_WORTH = 4.0
_CHUNK_DISTANCES = 1 << 18
_CACHED_BYTES = 64_000_000

RowRound = tuple[tuple[int, ...], tuple[int, ...]]
"""The rows shown, and the places among them that were picked."""


class RankEstimator:
    """Keeps, for every row, its z-scale in each term and eleven quantiles of its scores.

    Both are taken against the reference sample. `size` is the number of pictures that ranks
    run over.
    """

    def __init__(self, collection: Collection, terms: Sequence[Term], size: int) -> None:
        self._terms = terms
        self._views = [_comparable(term, collection.vectors) for term in terms]
        self._sample = collection.reference()
        doublings = 2 ** np.arange(max(len(self._sample) - 1, 1).bit_length())
        self._places = np.unique(np.append(doublings, len(self._sample))) - 1
        ranks = (self._places + 1) * size / (len(self._sample) + 1)
        # A copy, at distance 0, would come before the first rank.
        self._log_ranks = np.log(np.append(0.5, np.maximum(ranks, 1))).astype(np.float32)
        key = self._sample.tobytes(), *((t.label, t.weight, t.learned) for t in terms)
        found = collection.per_row(key, len(terms) + len(self._log_ranks), self._calibrate_all)
        self._factors, self._quantiles = map(np.ascontiguousarray, np.hsplit(found, [len(terms)]))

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

    def _calibrate_all(self, rows: Ints) -> Floats:
        return np.concatenate(
            threads.in_parallel(self._calibrate, _chunks(rows, len(self._sample)))
        )

    def _calibrate(self, rows: Ints) -> Floats:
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
        return np.hstack([factors.T, quantiles])


class MixedEstimator:
    """Estimators, each with the rows that have its cues. A pair gets the first that suits both.

    Ranks are on one scale whatever the cues, so those of different estimators can be compared.
    """

    def __init__(self, estimators: Sequence[tuple[RankEstimator, Mask]]) -> None:
        *self._preferred, (self._last, _) = estimators

    def log_ranks(self, shown: Ints, viewpoints: Ints) -> Floats:
        """As `RankEstimator.log_ranks`."""
        found = self._last.log_ranks(shown, viewpoints)
        for estimator, has in reversed(self._preferred):
            both = np.outer(has[shown], has[viewpoints])
            found = np.where(both, estimator.log_ranks(shown, viewpoints), found)
        return found


def _comparable(term: Term, vectors: Mapping[str, Vectors]) -> tuple[Floats, slice]:
    """An array and its columns that hold the term's filtered vectors."""
    if isinstance(term.filter, slice) and term.filter.step is None:
        return np.asarray(term.read(vectors)), term.filter
    return term.view_all(vectors), EVERYTHING


def _chunks(rows: Ints, distances_per_row: int) -> list[Ints]:
    return np.array_split(rows, len(rows) * distances_per_row // _CHUNK_DISTANCES + 1)


def _log_likelihood(log_ranks: Floats, picked: Ints) -> Floats:
    """Of one round's picks, given `log_ranks` (shown, targets), as (sharpnesses, targets)."""
    relative = log_ranks.min(axis=0) - log_ranks
    total = np.empty((len(_SHARPNESSES), log_ranks.shape[1]), dtype=np.float32)
    for sharpness, out in zip(_SHARPNESSES, total, strict=True):
        appeal = np.exp(sharpness * relative)
        chances = (1 - _LAPSE) * appeal[picked] / appeal.sum(axis=0) + _LAPSE / len(log_ranks)
        out[:] = np.log(chances).sum(axis=0)
    return total


def _log_prior(scores: Floats) -> Floats:
    """Each picture's prior is proportional to 1 / its rank among a starting query's scores."""
    ranks = np.searchsorted(np.sort(scores), scores) + 1
    prior: Floats = -np.log(ranks, dtype=np.float32)
    return prior


def _choose_shown(
    estimator: MixedEstimator,
    evidence: Floats,
    open_rows: Ints,
    n: int,
    random: np.random.Generator,
) -> Ints:
    """The `n` of `open_rows` to show next, given the log posterior (sharpnesses, rows)."""
    if len(open_rows) <= n:
        return open_rows
    joint = evidence[:, open_rows]
    joint = np.exp(joint - joint.max())
    posterior = joint.sum(axis=0, dtype=np.float64)
    sharpness = np.exp(joint.sum(axis=1) @ np.log(_SHARPNESSES) / posterior.sum())
    posterior /= posterior.sum()
    # Drawing without replacement: the largest keys win (Gumbel's trick).
    keys = _FOCUS * np.log(posterior + 1e-300) + random.gumbel(size=len(posterior))
    count = min(max(_CANDIDATES, n), len(keys))
    candidates = np.argpartition(keys, -count)[-count:]
    particles, weights = _particles(posterior, random)
    log_ranks = estimator.log_ranks(open_rows[candidates], open_rows[particles])
    chosen = _most_informative(-sharpness * log_ranks, weights, posterior[candidates], n)
    return open_rows[candidates[chosen]]


def _particles(posterior: Floats, random: np.random.Generator) -> tuple[Ints, Floats]:
    """A few weighted targets that stand for the posterior, by systematic resampling."""
    points = (np.arange(_PARTICLES) + random.random()) / _PARTICLES
    drawn = np.minimum(np.searchsorted(np.cumsum(posterior), points), len(posterior) - 1)
    particles, counts = np.unique(drawn, return_counts=True)
    return particles, (counts / _PARTICLES).astype(np.float32)


def _most_informative(log_appeal: Floats, weights: Floats, chances: Floats, n: int) -> list[int]:
    """Greedily add the candidate with the most expected information plus chance of a hit.

    `log_appeal` is (candidates, particles). The information, in nats, is the entropy of the pick
    less its expected entropy if the target were known.
    """
    appeal = np.exp(log_appeal - log_appeal.max(axis=0)) + np.float32(1e-20)
    weighted_log = appeal * np.log(appeal)
    chosen = [int(chances.argmax())]
    while len(chosen) < n:
        total = appeal[chosen].sum(axis=0) + appeal
        shares = weights / total
        picks = np.column_stack([shares @ appeal[chosen].T, np.vecdot(shares, appeal)])
        if_known = np.log(total) @ weights - np.vecdot(
            shares, weighted_log[chosen].sum(axis=0) + weighted_log
        )
        worth = -np.vecdot(picks, np.log(picks)) - if_known + _HIT_WORTH * chances
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return chosen


class Likelihoods:
    """The likelihood of a sequence of rounds. It is cached, so each new round is computed alone."""

    def __init__(self, estimator: MixedEstimator, rows: int) -> None:
        self.estimator = estimator
        self._rows = np.arange(rows)
        self._nothing = np.zeros((len(_SHARPNESSES), rows), dtype=np.float32)
        most = max(2, _CACHED_BYTES // self._nothing.nbytes)
        self._kept = LRUCache[tuple[RowRound, ...], Floats](most)
        self._lock = threading.Lock()

    def after(self, rounds: tuple[RowRound, ...]) -> Floats:
        """The log likelihood of the picks, as (sharpnesses, rows)."""
        with self._lock:
            done = next((k for k in range(len(rounds), 0, -1) if rounds[:k] in self._kept), 0)
            evidence = self._kept.get(rounds[:done], self._nothing)
        for shown, picked in rounds[done:]:
            log_ranks = self.estimator.log_ranks(np.array(shown), self._rows)
            evidence = evidence + _log_likelihood(log_ranks, np.array(picked))
        with self._lock:
            self._kept[rounds] = evidence
        return evidence


def check_rounds(rounds: Sequence[Round], n: int, seed: int) -> None:
    """Refuse a request for a round that is malformed or past a limit."""
    limits.check(len(rounds), limits.ROUNDS, "rounds")
    limits.check(max([n, *(len(each.shown) for each in rounds)]), limits.SHOWN, "pictures a round")
    if n < 1 or seed < 0:
        raise QueryError("a round shows 1 picture or more, and its seed is 0 or more")
    if any(set(each.picked) - set(each.shown) for each in rounds):
        raise QueryError("a round's picks must be among the pictures that it showed")


def round_in_rows(answered: Round, row_of: Mapping[int, int]) -> RowRound:
    """A picture that has left the library since it was shown drops out of its round."""
    shown = [entry for entry in answered.shown if entry in row_of]
    picked = tuple(place for place, entry in enumerate(shown) if entry in answered.picked)
    return tuple(row_of[entry] for entry in shown), picked


def next_rows(
    evidence: Likelihoods,
    history: Sequence[RowRound],
    start_scores: Floats | None,
    is_open: Mask,
    n: int,
    seed: int,
) -> Ints:
    """The `n` open rows to show after `history`, given the scores of any starting query."""
    posterior = evidence.after(tuple(each for each in history if each[1]))
    if start_scores is not None:
        posterior = posterior + _log_prior(start_scores)
    random = np.random.default_rng([seed, len(history)])
    return _choose_shown(evidence.estimator, posterior, np.flatnonzero(is_open), n, random)
