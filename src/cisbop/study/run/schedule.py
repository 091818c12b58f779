"""One observer's trials: which queries, in which conditions, in what order and in which places."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.study.design.folder import TrialPlan
from cisbop.study.design.specification import Design

PLACES = ("top", "left", "right")
QUERY, TARGET, DISTRACTOR = range(3)
ARRANGEMENTS = ((0, 2, 1), (0, 1, 2), (1, 0, 2), (2, 0, 1), (1, 2, 0), (2, 1, 0))
"""The role of the picture in each place. Only odd one out goes past the first two."""


class Kind(IntEnum):
    """Only main trials are analysed. In a catch trial the target is the query itself."""

    MAIN = 0
    PRACTICE = 1
    CATCH = 2


class Schedule(NamedTuple):
    """Each array has one value a trial.

    `query` and `condition` are positions in the `TrialPlan`, and `arrangement` in `ARRANGEMENTS`.
    """

    kind: Ints
    query: Ints
    condition: Ints
    arrangement: Ints


def draw_schedule(design: Design, conditions: int, random: np.random.Generator) -> Schedule:
    """Distinct queries, spread evenly over the conditions and, within each, the arrangements."""
    trials, practice, catch = design.trials, design.practice, design.catch
    ways = len(ARRANGEMENTS) if design.is_odd_one_out else 2
    turn, place = np.divmod(random.permutation(trials), conditions)
    main = Schedule(
        np.full(trials, Kind.MAIN),
        _draw_queries(design, random),
        random.permutation(conditions)[place],
        _in_turn(turn + place, ways, random),
    )
    extra = Schedule(
        np.repeat([Kind.PRACTICE, Kind.CATCH], [practice, catch]),
        design.pool + np.arange(practice + catch),
        random.integers(conditions, size=practice + catch),
        np.concatenate([_in_turn(random.permutation(n), ways, random) for n in (practice, catch)]),
    )
    # Each catch trial falls somewhere in its own stretch of the session.
    stretches = (np.arange(catch) + random.random(catch)) * trials / max(catch, 1)
    before = np.concatenate([np.zeros(practice), np.ceil(stretches)]).astype(int)
    return Schedule(*(np.insert(a, before, b) for a, b in zip(main, extra, strict=True)))


def pictures_of(
    plan: TrialPlan, kind: Ints, query: Ints, condition: Ints
) -> tuple[Ints, Ints, Ints]:
    """The query, target and distractor of each trial."""
    is_catch = kind == Kind.CATCH
    target = np.where(is_catch, plan.queries[query], plan.pairs[query, condition, 0])
    distractor = np.where(is_catch, plan.randoms[query], plan.pairs[query, condition, 1])
    return plan.queries[query], target, distractor


def _draw_queries(design: Design, random: np.random.Generator) -> Ints:
    """The pool's first ones are the shared block, which is scattered among the observer's own."""
    shared = design.shared
    own = shared + random.permutation(design.pool - shared)[: design.trials - shared]
    return np.insert(own, random.integers(len(own) + 1, size=shared), random.permutation(shared))


def _in_turn(order: Ints, ways: int, random: np.random.Generator) -> Ints:
    """Each arrangement equally often, so that always pressing one key fails the catch trials."""
    return (order + random.integers(ways) + 1) % ways
