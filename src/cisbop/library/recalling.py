"""Rounds of "find the picture I remember" against a library."""

import threading
from collections.abc import Sequence

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.errors import QueryError
from cisbop.library.search import Inquiry, scope
from cisbop.query import Query, Round
from cisbop.query.cue_tree import Cues
from cisbop.recall import feedback
from cisbop.recall.rank_estimates import RankEstimator
from cisbop.search.terms import resolve
from cisbop.store.view import Entry, View

_CACHED_BYTES = 64_000_000

RowRound = tuple[tuple[int, ...], tuple[int, ...]]
"""The rows shown, and the places among them that were picked."""


class Evidence:
    """What sequences of rounds say about the target. The latest are kept, so a round costs one."""

    def __init__(self, estimator: RankEstimator, rows: int) -> None:
        self.estimator = estimator
        self._rows = np.arange(rows)
        self._kept: dict[tuple[RowRound, ...], Floats] = {}
        self._lock = threading.Lock()

    def after(self, rounds: tuple[RowRound, ...]) -> Floats:
        """The log likelihood of the picks, as (sharpnesses, rows)."""
        nothing = np.zeros((len(feedback.SHARPNESSES), len(self._rows)), dtype=np.float32)
        with self._lock:
            done = next((k for k in range(len(rounds), 0, -1) if rounds[:k] in self._kept), 0)
            evidence = self._kept.pop(rounds[:done], nothing)
            self._kept[rounds[:done]] = evidence
        for shown, picked in rounds[done:]:
            log_ranks = self.estimator.log_ranks(np.array(shown), self._rows)
            evidence = evidence + feedback.log_likelihood(log_ranks, np.array(picked))
        with self._lock:
            self._kept[rounds] = evidence
            while len(self._kept) > max(2, _CACHED_BYTES // evidence.nbytes):
                del self._kept[next(iter(self._kept))]
        return evidence


def recall(
    view: View,
    rounds: Sequence[Round],
    start: Query | None,
    *,
    cues: Cues,
    under: str | None,
    n: int,
    seed: int,
) -> list[Entry]:
    """The next `n` pictures to show. None was shown before, nor is a copy of one that was."""
    limits.check(len(rounds), limits.ROUNDS, "rounds")
    limits.check(max([n, *(len(each.shown) for each in rounds)]), limits.SHOWN, "pictures a round")
    if n < 1 or seed < 0:
        raise QueryError("a round shows 1 picture or more, and its seed is 0 or more")
    terms = resolve(cues)
    whole = scope(view, [term.cue for term in terms])
    is_open = scope(view, [term.cue for term in terms], under).files > 0
    row_of = view.rows_of(entry for each in rounds for entry in each.shown)
    row_of = {entry: row for entry, row in row_of.items() if whole.files[row]}
    history = [_in_rows(each, row_of) for each in rounds]
    is_open[[row for shown, _ in history for row in shown]] = False
    prior: Floats = np.zeros(len(is_open), dtype=np.float32)
    if start:
        inquiry = Inquiry(view, start)
        prior = feedback.log_prior(inquiry.scorer.scores())
        is_open[list(view.rows_of(inquiry.excluded).values())] = False
    if not is_open.any():
        return []

    def prepare() -> Evidence:
        size = np.count_nonzero(whole.files)
        return Evidence(RankEstimator(whole.collection, terms, int(size)), len(whole.collection))

    key = ("feedback", *((term.label, term.weight) for term in terms))
    evidence = view.snapshot.remember(key, prepare)
    posterior = evidence.after(tuple(each for each in history if each[1])) + prior
    random = np.random.default_rng([seed, len(rounds)])
    rows = feedback.next_display(evidence.estimator, posterior, np.flatnonzero(is_open), n, random)
    return view.first_entries(rows.tolist(), under)


def _in_rows(answered: Round, row_of: dict[int, int]) -> RowRound:
    """A picture that has left the library since it was shown drops out of its round."""
    if not set(answered.picked) <= set(answered.shown):
        raise QueryError("a round's picks must be among the pictures that it showed")
    shown = [entry for entry in answered.shown if entry in row_of]
    picked = tuple(place for place, entry in enumerate(shown) if entry in answered.picked)
    return tuple(row_of[entry] for entry in shown), picked
