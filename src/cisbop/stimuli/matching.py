"""`match`: two sets of unaltered pictures that agree in chosen statistics and cues."""

import os
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special
from scipy.optimize import linear_sum_assignment

from cisbop import limits
from cisbop.arrays import Floats, Ints
from cisbop.colour.display import LINEARISED, Display, DisplayLike, find_display
from cisbop.cues.cue import Cue
from cisbop.descriptors import open_picture
from cisbop.errors import QueryError, StimulusError
from cisbop.query.cue_tree import Tree
from cisbop.query.example_forms import Picture
from cisbop.search.terms import resolve
from cisbop.stimuli.cue_sets import cues_of, named_cue_sets
from cisbop.stimuli.matrices import dissimilarities
from cisbop.stimuli.output_files import csv_path, write_table
from cisbop.stimuli.pictures import Measurements, Pictures, list_pictures, measure
from cisbop.stimuli.statistics import STATISTICS
from cisbop.text import counted
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Choosing close pairs from two pools so that the sets have equal means, and testing that balance.
# The closest pairs come first, by optimal assignment. They lean towards each pool's own mean, so
# members are then exchanged, at a rising penalty on imbalance, until the means agree. Where the
# pools barely overlap, last exchanges serve the largest standardised difference alone.

EQUIVALENCE_BOUND = 0.25
"""In standard deviations of the pools. Stuart (2010) gives it as the limit of good balance."""

# Values this close differ only by rounding.
_TINY = 1e-9
_PENALTIES = 4.0 ** np.arange(13)
_LEAST_CANDIDATES = 500
_GAIN = 1e-9
# A standardised difference is reported to four places.
_VISIBLE = 1e-4


def choose_pairs(cost: Floats, a: Floats, b: Floats, count: int, goal: float) -> tuple[Ints, Ints]:
    """The members of `count` pairs in each pool, the closest pair first.

    Args:
        cost: How unlike each member of one pool is to each of the other, as (a, b).
        a: The first pool's variables (members, variables), in standard deviations.
        b: The second pool's.
        count: At most the size of the smaller pool.
        goal: The standardised difference in every variable at which the search stops.
    """

    def imbalance(pairs: tuple[Ints, Ints]) -> float:
        return float(np.abs(standardised_differences(a[pairs[0]], b[pairs[1]])).max())

    best = pairs = _closest(cost, count)
    for penalty in _PENALTIES.tolist():
        if imbalance(best) <= goal:
            break
        pairs = _exchanged(cost, a, b, *pairs, penalty)
        best = min(best, pairs, key=imbalance)
    best = _paired(cost, *_refined(a, b, *best, goal))
    order = np.argsort(cost[best], kind="stable")
    return best[0][order], best[1][order]


def _closest(cost: Floats, count: int) -> tuple[Ints, Ints]:
    """The pairs of least total cost, among the members that have the nearest partners."""
    most = max(_LEAST_CANDIDATES, 2 * count)
    rows, columns = (np.argsort(cost.min(axis=axis), kind="stable")[:most] for axis in (1, 0))
    # Free dummy partners take the members that are not wanted, but may not take each other.
    padded = np.zeros((len(rows) + len(columns) - count,) * 2)
    padded[: len(rows), : len(columns)] = cost[np.ix_(rows, columns)]
    padded[len(rows) :, len(columns) :] = np.inf
    first, second = linear_sum_assignment(padded)
    real = (first < len(rows)) & (second < len(columns))
    return rows[first[real]], columns[second[real]]


def _exchanged(
    cost: Floats, a: Floats, b: Floats, first: Ints, second: Ints, penalty: float
) -> tuple[Ints, Ints]:
    """Exchange members while that lowers the mean cost + `penalty` × the squared imbalance."""
    first, second = first.copy(), second.copy()
    sides = ((cost, a, b, first, second), (cost.T, b, a, second, first))
    while True:
        moves = [_best_exchange(*side, penalty) for side in sides]
        side = int(moves[1][0] > moves[0][0])
        gain, pair, newcomer = moves[side]
        if gain <= _GAIN:
            break
        (first, second)[side][pair] = newcomer
    return _paired(cost, first, second)


def _paired(cost: Floats, first: Ints, second: Ints) -> tuple[Ints, Ints]:
    rows, columns = linear_sum_assignment(cost[np.ix_(first, second)])
    return first[rows], second[columns]


def _best_exchange(
    cost: Floats, own: Floats, other: Floats, members: Ints, partners: Ints, penalty: float
) -> tuple[float, int, int]:
    """The most that replacing one of `members` gains, in which pair, and by whom."""
    count = len(members)
    gap = own[members].mean(axis=0) - other[partners].mean(axis=0)
    without, added = gap - own[members] / count, own / count
    squares = (added**2).sum(axis=1)[:, None] + 2 * added @ without.T + (without**2).sum(axis=1)
    gains = (cost[members, partners] - cost[:, partners]) / count + penalty * (gap @ gap - squares)
    gains[members] = -np.inf
    newcomer, pair = np.unravel_index(gains.argmax(), gains.shape)
    return float(gains[newcomer, pair]), int(pair), int(newcomer)


def _refined(a: Floats, b: Floats, first: Ints, second: Ints, goal: float) -> tuple[Ints, Ints]:
    """Exchange members while that lowers the largest standardised difference towards `goal`."""
    first, second = first.copy(), second.copy()
    while (largest := np.abs(standardised_differences(a[first], b[second])).max()) > goal:
        after = [_largest_after(a, first, b[second]), _largest_after(b, second, a[first])]
        side = int(after[1].min() < after[0].min())
        if after[side].min() > largest - _VISIBLE:
            break
        newcomer, place = np.unravel_index(after[side].argmin(), after[side].shape)
        (first, second)[side][place] = newcomer
    return first, second


def _largest_after(pool: Floats, members: Ints, others: Floats) -> Floats:
    """The largest standardised difference once a newcomer takes a place: (pool, members)."""
    count, largest = len(members), np.zeros((len(pool), len(members)))
    for values, other in zip(pool.T, others.T, strict=True):
        chosen = values[members]
        mean = (chosen.sum() - chosen + values[:, None]) / count
        squares = chosen @ chosen - chosen**2 + values[:, None] ** 2
        variance = ((squares - count * mean**2) / (count - 1) + other.var(ddof=1)) / 2
        largest = np.maximum(largest, np.abs(mean - other.mean()) / np.sqrt(variance.clip(_GAIN)))
    largest[members] = np.inf
    return largest


class Balance(NamedTuple):
    """One variable in the two pools (``before``) or in the chosen sets (``after``).

    Attributes:
        on: The statistic or the cues.
        stage: ``before`` or ``after``.
        n_a: The number of pictures in the first set, whose mean and deviation follow.
        difference: The difference of the means over the pooled standard deviation.
        p_equivalence: Two one-sided t-tests. Below 0.05, the means lie within the bound.
        pair_difference: How far apart the pictures of a pair are on average. Before, any two.
    """

    on: str
    stage: str
    n_a: int
    mean_a: float
    sd_a: float
    n_b: int
    mean_b: float
    sd_b: float
    difference: float
    p_equivalence: float
    pair_difference: float


def pooled_deviation(a: Floats, b: Floats) -> Floats:
    """The root of the mean of two sets' variances, along their first axis. It is never 0."""
    variance = (a.var(axis=0, ddof=1) + b.var(axis=0, ddof=1)) / 2
    return np.asarray(np.maximum(np.sqrt(variance), _TINY))


def standardised_differences(a: Floats, b: Floats) -> Floats:
    """Cohen's d of two sets (members, variables)."""
    return np.asarray((a.mean(axis=0) - b.mean(axis=0)) / pooled_deviation(a, b))


def equivalence(a: Floats, b: Floats, bound: float, *, paired: bool) -> float:
    """The p of two one-sided tests that the means differ by less than `bound` (Lakens 2017)."""
    if paired:
        variance, df = float((a - b).var(ddof=1)) / len(a), len(a) - 1.0
    else:
        parts = np.maximum([each.var(ddof=1) / len(each) for each in (a, b)], _TINY**4)
        variance = parts.sum()
        df = variance**2 / (parts**2 / [len(a) - 1, len(b) - 1]).sum()
    t = (abs(a.mean() - b.mean()) - bound) / max(variance**0.5, _TINY**2)
    return float(special.stdtr(df, t))


def balance_of(
    on: str, a: Floats, b: Floats, bound: float, pair_difference: float, *, paired: bool
) -> Balance:
    """One row of the table."""
    return Balance(
        on,
        "after" if paired else "before",
        *(len(a), float(a.mean()), float(a.std(ddof=1))),
        *(len(b), float(b.mean()), float(b.std(ddof=1))),
        float(standardised_differences(a, b)),
        equivalence(a, b, bound, paired=paired),
        pair_difference,
    )


DEFAULT_ON = ("mean-luminance", "contrast")
TOLERANCE = 0.1
# The search goes on to this share of the tolerance, so that a match is not a narrow one.
_GOAL = 0.25
_MOST_DRAWN = 100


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


def parse_request(on: str | Sequence[str], display: Display | None = None) -> Request:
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
        return Request(
            [*dict.fromkeys(statistics)], named_cue_sets([*sets]), cues_of([*sets], display)
        )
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


def _pair_costs(listed: Sequence[Covariate]) -> Floats:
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


@dataclass(frozen=True)
class MatchedSets:
    """The chosen pairs, closest first.

    Attributes:
        pairs: The names of each pair's pictures, within their folders.
        balance: Each variable before and after matching.
        locations: Where each pair's pictures are.
        notes: Which pictures were left out, and why.
    """

    pairs: Sequence[tuple[str, str]]
    balance: Sequence[Balance]
    locations: Sequence[tuple["Picture", "Picture"]] = field(repr=False)
    notes: Sequence[str] = ()

    def save(self, path: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
        """Write the pairs as CSV, and the balance table and the sheet beside them."""
        from cisbop.charts import figures

        files = pairs, balance, sheet = result_paths(path)
        figures.save(self.sheet(), sheet)
        write_table(balance, Balance._fields, self.balance)
        write_table(pairs, ("a", "b"), self.pairs)
        return files

    def sheet(self) -> "Figure":
        """The first hundred pairs, side by side."""
        from cisbop.charts.sheet import Tile, draw_tiles

        tiles = []
        for at in range(min(len(self.pairs), _MOST_DRAWN)):
            for side, name, location in zip("ab", self.pairs[at], self.locations[at], strict=True):
                image = open_picture(location)
                image.thumbnail((480, 480))
                tiles.append(Tile(image, f"{at + 1} {side}", name))
        return draw_tiles(tiles)


def match(
    a: Pictures,
    b: Pictures,
    n: int,
    on: str | Sequence[str] = DEFAULT_ON,
    *,
    tolerance: float = TOLERANCE,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> MatchedSets:
    """Choose `n` pairs from the pools `a` and `b`, or say why they allow no match.

    `on` names statistics and sets of cues. In each, the means of the two sets differ by less than
    `tolerance` standard deviations. The other arguments are those of `matrix`.
    """
    if n < 2 or not tolerance > 0:
        raise StimulusError("a match needs 2 pairs or more, and a tolerance above 0")
    screen = find_display(display)
    request = parse_request(on, screen)
    first_pool = list_pictures(a)
    listed = first_pool + list_pictures(b)
    limits.check(len(listed), limits.MATRIX_PICTURES, "pictures in two pools")
    found = measure(
        listed,
        request.cues,
        screen,
        statistics=bool(request.statistics),
        workers=workers,
        on_progress=on_progress,
    )
    columns = [STATISTICS.index(name) for name in request.statistics]
    rows_a, rows_b, notes = _split_pools(found, len(first_pool), columns)
    if n > min(len(rows_a), len(rows_b)):
        raise StimulusError(
            f"{n:,} pairs need as many different pictures in each pool, "
            f"and the pools have {len(rows_a):,} and {len(rows_b):,}"
        )
    variables = covariates(request, found, rows_a, rows_b)
    first, second = balanced_pairs(variables, n, tolerance)
    chosen = [
        (found.pictures[x], found.pictures[y])
        for x, y in zip(rows_a[first].tolist(), rows_b[second].tolist(), strict=True)
    ]
    return MatchedSets(
        [(x.name, y.name) for x, y in chosen],
        [row for variable in variables for row in variable.balance(first, second)],
        [(x.location, y.location) for x, y in chosen],
        found.notes + notes,
    )


def result_paths(path: str | os.PathLike[str]) -> tuple[Path, Path, Path]:
    """Those of the pairs, the balance table and the sheet, if they may be saved there."""
    from cisbop.charts import figures

    pairs = csv_path(path, "a,b\n")
    balance = csv_path(pairs.with_stem(f"{pairs.stem}-balance"), ",".join(Balance._fields))
    return pairs, balance, figures.figure_path(pairs.with_name(f"{pairs.stem}-sheet.png"))


def balanced_pairs(
    variables: Sequence[Covariate], count: int, tolerance: float = TOLERANCE
) -> tuple[Ints, Ints]:
    """The places of `count` pairs in the two pools, or an error that says how many there can be."""
    cost = _pair_costs(variables)
    a = np.column_stack([(each.a - each.a.mean()) / each.deviation for each in variables])
    b = np.column_stack([(each.b - each.a.mean()) / each.deviation for each in variables])

    def attempt(count: int) -> tuple[Ints, Ints, list[str]]:
        """The best pairs, and the variables in which they still differ."""
        first, second = choose_pairs(cost, a, b, count, _GOAL * tolerance)
        gaps = np.abs(standardised_differences(a[first], b[second]))
        pairs = zip(variables, gaps.tolist(), strict=True)
        return first, second, [f"{gap:.2f} in {v.name}" for v, gap in pairs if gap >= tolerance]

    first, second, left = attempt(count)
    if not left:
        return first, second
    most = 1 + bisect_left(range(2, count), True, key=lambda fewer: bool(attempt(fewer)[2]))
    remedy = f"ask for {most:,} pairs, " if most > 1 else ""
    raise StimulusError(
        f"these pools do not allow {count:,} matched pairs: the best sets found differ, in "
        f"standard deviations, by {' and '.join(left)}: {remedy}add pictures, or match on less"
    )


def _split_pools(
    found: Measurements, listed_in_a: int, needed: list[int]
) -> tuple[Ints, Ints, list[str]]:
    """The rows of each pool, in which no picture occurs twice, and notes on those left out.

    The first `listed_in_a` of the pictures that were listed belong to the first pool. A picture
    needs a value in each of the `needed` columns of the statistics.
    """
    pools: tuple[dict[bytes, int], dict[bytes, int]] = ({}, {})
    notes, copies = [], 0
    for row, (place, content) in enumerate(zip(found.places, found.hashes, strict=True)):
        if np.isnan(found.statistics[row, needed]).any():
            notes.append(f"left out {found.pictures[row].name}: it is too plain to have a slope")
        else:
            copies += pools[place >= listed_in_a].setdefault(content, row) != row
    shared = sorted(pools[0].keys() & pools[1].keys())
    for content in shared:
        del max(pools, key=len)[content]
    if copies:
        notes.append(f"left out {counted(copies, 'file')} that repeat another of their pool")
    if shared:
        notes.append(f"divided between the pools: {counted(len(shared), 'picture')} in both")
    first, second = (np.array(sorted(pool.values()), dtype=np.intp) for pool in pools)
    return first, second, notes
