"""Choosing the pictures of the next round."""

from collections.abc import Mapping, Sequence

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import QueryError
from cisbop.query import Round
from cisbop.recall import feedback
from cisbop.recall.evidence import Likelihoods, RowRound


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
        posterior = posterior + feedback.log_prior(start_scores)
    random = np.random.default_rng([seed, len(history)])
    return feedback.next_display(evidence.estimator, posterior, np.flatnonzero(is_open), n, random)
