"""What two pools of pictures are matched on: statistics and sets of cues."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.errors import QueryError
from cisbop.query.cue_tree import Tree
from cisbop.search.terms import resolve
from cisbop.stimuli.balance import EQUIVALENCE_BOUND, Balance, balance_of, pooled_deviation
from cisbop.stimuli.cue_sets import cues_of, named_cue_sets
from cisbop.stimuli.dissimilarity import dissimilarities
from cisbop.stimuli.image_statistics import STATISTICS
from cisbop.stimuli.measurements import Measurements


class Request(NamedTuple):
    """What `--on` asks for, and the cues that this needs."""

    statistics: list[str]
    cue_sets: dict[str, Tree]
    cues: list[Cue]


class Covariate(NamedTuple):
    """One thing to match on: a number for each picture of the two pools, and (a, b) `distances`."""

    name: str
    a: Floats
    b: Floats
    distances: Floats

    @property
    def deviation(self) -> float:
        return float(pooled_deviation(self.a, self.b))

    def balance(self, first: Ints, second: Ints) -> list[Balance]:
        """Before and after these pairs were chosen."""
        bound = EQUIVALENCE_BOUND * self.deviation
        before, after = float(self.distances.mean()), float(self.distances[first, second].mean())
        return [
            balance_of(self.name, self.a, self.b, bound, before, paired=False),
            balance_of(self.name, self.a[first], self.b[second], bound, after, paired=True),
        ]


def parse_request(on: str | Sequence[str]) -> Request:
    """Each text names statistics, a set of cues, or both, between commas."""
    statistics, sets = [], []
    for text in [on] if isinstance(on, str) else on:
        words = [word.strip() for word in text.split(",")]
        statistics += [word for word in words if word in STATISTICS]
        if cues := [word for word in words if word not in STATISTICS]:
            sets.append(",".join(cues))
    try:
        if not statistics and not sets:
            raise QueryError("there is nothing to match on")
        return Request([*dict.fromkeys(statistics)], named_cue_sets([*sets]), cues_of([*sets]))
    except QueryError as error:
        raise QueryError(f"{error}; the statistics are {', '.join(STATISTICS)}") from error


def covariates(request: Request, found: Measurements, a: Ints, b: Ints) -> list[Covariate]:
    """`a` and `b` are the rows of the two pools."""
    listed = []
    for name in request.statistics:
        values = found.statistics[:, STATISTICS.index(name)]
        short = values.astype(np.float32)
        listed.append(Covariate(name, values[a], values[b], np.abs(short[a, None] - short[b])))
    for name, tree in request.cue_sets.items():
        matrix = dissimilarities(found.collection, resolve(tree))
        leaning = _mean_distance(matrix, b) - _mean_distance(matrix, a)
        listed.append(Covariate(name, leaning[a], leaning[b], matrix[np.ix_(a, b)]))
    return listed


def pair_costs(listed: Sequence[Covariate]) -> Floats:
    """The sum of squared distances, in which each covariate counts alike for a random pair."""
    total = np.zeros_like(listed[0].distances)
    for covariate in listed:
        squares = covariate.distances**2
        total += squares / (squares.mean() or 1)
    return total


def _mean_distance(matrix: Floats, pool: Ints) -> Floats:
    """From each picture to the members of a pool other than itself."""
    member = np.isin(np.arange(len(matrix)), pool)
    return np.asarray(matrix @ member.astype(matrix.dtype) / (len(pool) - member), np.float64)
