"""Choosing the pictures of the next round."""

import threading
from collections import OrderedDict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import QueryError
from cisbop.query import Round
from cisbop.recall import feedback
from cisbop.recall.evidence import Evidence, RowRound
from cisbop.recall.rank_estimates import RankEstimator
from cisbop.search.collection import Collection
from cisbop.search.terms import Term

_PREPARATIONS_KEPT = 4


class Preparations:
    """The latest few rank estimators, each of which takes seconds to make for a large library."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Evidence] = OrderedDict()
        self._lock = threading.Lock()

    def evidence(
        self, vectors_key: Hashable, collection: Collection, terms: Sequence[Term], size: int
    ) -> Evidence:
        """`vectors_key` must differ whenever the collection's vectors do."""
        weights = tuple((term.label, term.weight) for term in terms)
        key = (vectors_key, collection.sample.tobytes(), weights, size)
        with self._lock:
            if key not in self._kept:
                self._kept[key] = Evidence(RankEstimator(collection, terms, size), len(collection))
            self._kept.move_to_end(key)
            while len(self._kept) > _PREPARATIONS_KEPT:
                self._kept.popitem(last=False)
            return self._kept[key]


def check_rounds(rounds: Sequence[Round], n: int, seed: int) -> None:
    """Refuse a request for a round that is malformed or past a limit."""
    limits.check(len(rounds), limits.ROUNDS, "rounds")
    limits.check(max([n, *(len(each.shown) for each in rounds)]), limits.SHOWN, "pictures a round")
    if n < 1 or seed < 0:
        raise QueryError("a round shows 1 picture or more, and its seed is 0 or more")
    if any(set(each.picked) - set(each.shown) for each in rounds):
        raise QueryError("a round's picks must be among the pictures that it showed")


def in_rows(answered: Round, row_of: Mapping[int, int]) -> RowRound:
    """A picture that has left the library since it was shown drops out of its round."""
    shown = [entry for entry in answered.shown if entry in row_of]
    picked = tuple(place for place, entry in enumerate(shown) if entry in answered.picked)
    return tuple(row_of[entry] for entry in shown), picked


def next_rows(
    evidence: Evidence,
    history: Sequence[RowRound],
    start_scores: Floats | None,
    is_open: Mask,
    n: int,
    seed: int,
) -> Ints:
    """The `n` open rows to show after `history`, given the scores of any starting query."""
    posterior = evidence.after(tuple(each for each in history if each[1]))
    if start_scores is not None:
        posterior = posterior + feedback.log_prior(start_scores)
    random = np.random.default_rng([seed, len(history)])
    return feedback.next_display(evidence.estimator, posterior, np.flatnonzero(is_open), n, random)
