"""One observer's trials: which queries, in which conditions, in what order and on which sides."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.study.design.folder import Plan
from cisbop.study.design.specification import Design


class Kind(IntEnum):
    """Only main trials are analysed. In a catch trial the target is the query itself."""

    MAIN = 0
    PRACTICE = 1
    CATCH = 2


class Schedule(NamedTuple):
    """Each array has one value a trial. `query` and `condition` are places in the `Plan`."""

    kind: Ints
    query: Ints
    condition: Ints
    target_left: Mask


def draw_schedule(design: Design, conditions: int, random: np.random.Generator) -> Schedule:
    """Distinct queries, spread evenly over the conditions and, within each, over the sides."""
    trials, practice, catch = design.trials, design.practice, design.catch
    turn, place = np.divmod(random.permutation(trials), conditions)
    main = Schedule(
        np.full(trials, Kind.MAIN),
        random.permutation(design.pool)[:trials],
        random.permutation(conditions)[place],
        (turn + place + random.integers(2)) % 2 == 0,
    )
    extra = Schedule(
        np.repeat([Kind.PRACTICE, Kind.CATCH], [practice, catch]),
        design.pool + np.arange(practice + catch),
        random.integers(conditions, size=practice + catch),
        np.concatenate([_sides(practice, random), _sides(catch, random)]),
    )
    # Each catch trial falls somewhere in its own stretch of the session.
    stretches = (np.arange(catch) + random.random(catch)) * trials / max(catch, 1)
    before = np.concatenate([np.zeros(practice), np.ceil(stretches)]).astype(int)
    return Schedule(*(np.insert(a, before, b) for a, b in zip(main, extra, strict=True)))


def pictures_of(plan: Plan, kind: Ints, query: Ints, condition: Ints) -> tuple[Ints, Ints, Ints]:
    """The query, target and distractor of each trial."""
    is_catch = kind == Kind.CATCH
    target = np.where(is_catch, plan.queries[query], plan.pairs[query, condition, 0])
    distractor = np.where(is_catch, plan.randoms[query], plan.pairs[query, condition, 1])
    return plan.queries[query], target, distractor


def _sides(count: int, random: np.random.Generator) -> Mask:
    """Balanced, so that always pressing one key fails half of the catch trials."""
    left: Mask = (random.permutation(count) + random.integers(2)) % 2 == 0
    return left
