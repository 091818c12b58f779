"""Drawing a study's pictures: queries with their targets and distractors, or triplets."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import StudyError
from cisbop.evaluation.similarity import without_each
from cisbop.search import threads
from cisbop.study.design.population import Population
from cisbop.study.design.specification import RANDOM, Design, Rank


class Drawn(NamedTuple):
    """One query: its rows of the library, and their ranks, shaped as in `TrialPlan`."""

    query: int
    pairs: Ints
    ranks: Ints
    random: int


def draw_triplets(design: Design, population: Population) -> list[Drawn]:
    """As many different random triplets as the design needs. A picture may be in many."""
    pictures = _distinct(population.rows)
    if (possible := math.comb(len(pictures), 3)) < design.drawn:
        raise StudyError(
            f"the design needs {design.drawn:,} triplets, and {len(pictures):,} different "
            f"pictures make {possible:,}: index more, or ask for fewer trials"
        )
    random, no_ranks = np.random.default_rng(design.seed), np.empty((0, 1, 2), np.intp)
    drawn: dict[frozenset[int], Drawn] = {}
    while len(drawn) < design.drawn:
        a, b, c = random.choice(pictures, 3, replace=False).tolist()
        drawn.setdefault(frozenset([a, b, c]), Drawn(a, np.array([[b, c]]), no_ranks, c))
    return list(drawn.values())


def predict_odd_ones(design: Design, population: Population, drawn: Sequence[Drawn]) -> Ints:
    """Which of each triplet's pictures each series takes for the odd one: (series, triplets)."""
    triplets = list(np.transpose([[each.query, *each.pairs[0]] for each in drawn]))
    metrics = [population.metrics[series.cues] for series in design.series]
    return np.array([without_each(triplets, metric.scores).argmin(axis=0) for metric in metrics])


def draw_queries(design: Design, population: Population) -> list[Drawn]:
    """As many usable queries as the design needs, in random order."""
    pictures, needed = _distinct(population.rows), design.drawn
    _check_size(design, len(pictures), needed)
    candidates = enumerate(np.random.default_rng(design.seed).permutation(pictures).tolist())
    drawer = _Drawer(design, population)
    drawn: list[Drawn] = []
    with ThreadPoolExecutor(threads.cores()) as pool:
        while batch := list(islice(candidates, needed - len(drawn))):
            drawn += filter(None, pool.map(lambda each: drawer.draw(*each), batch))
    if len(drawn) < needed:
        raise StudyError(
            f"the design needs {needed:,} queries, but only {len(drawn):,} of the "
            f"{len(pictures):,} pictures have a target that differs from the distractor in every "
            "condition: index more pictures, or ask for fewer trials or ranks further apart"
        )
    return drawn


def _distinct(rows: Ints) -> Ints:
    """In order of location, so that the order of indexing does not change a study."""
    return rows[np.sort(np.unique(rows, return_index=True)[1])]


def _places(design: Design) -> Iterator[tuple[str, Rank]]:
    """Each condition's target, then its distractor."""
    for condition in design.conditions:
        yield condition.target_cues, condition.target_rank
        yield condition.distractor_cues, condition.distractor_rank


def _check_size(design: Design, size: int, queries: int) -> None:
    deepest = max((rank for _, rank in _places(design) if rank != RANDOM), default=1)
    needed = max(deepest + 1, queries)
    if size < needed:
        cause = f"rank {deepest:,} needs" if deepest >= queries else f"{queries:,} queries need"
        remedy = "lower ranks" if deepest >= queries else "fewer trials"
        raise StudyError(
            f"{cause} a library of at least {needed} different pictures, and this one has {size}: "
            f"index more, or write a design with {remedy}"
        )


class _Drawer:
    def __init__(self, design: Design, population: Population) -> None:
        self.seed, self.metrics, self.files = design.seed, population.metrics, population.rows
        self.places = list(_places(design))

    def draw(self, number: int, query: int) -> Drawn | None:
        """None if some condition would show one picture twice, or a rank has no picture."""
        others = self.files[self.files != query]
        orders = {cues: self._order(query, cues, others) for cues in self.metrics}
        ranked = [(cues, rank) for cues, rank in self.places if rank != RANDOM]
        if any(rank > len(others) for _, rank in ranked):
            return None
        found: dict[tuple[str, Rank], int] = {
            (cues, rank): orders[cues][rank - 1] for cues, rank in ranked
        }
        spare = others[~np.isin(others, list(found.values()))]
        if not len(spare):
            return None
        random = int(np.random.default_rng([self.seed, number]).choice(spare))
        pairs = np.reshape([found.get(place, random) for place in self.places], (-1, 2))
        if (pairs[:, 0] == pairs[:, 1]).any():
            return None
        ranks = [_ranks(pairs, order) for order in orders.values()]
        return Drawn(query, pairs, np.array(ranks), random)

    def _order(self, query: int, cues: str, others: Ints) -> Ints:
        return others[np.argsort(self.metrics[cues].scorer(query).scores()[others], kind="stable")]


def _ranks(rows: Ints, order: Ints) -> Sequence[Sequence[int]]:
    rank_of = {row: int((order == row).argmax()) + 1 for row in np.unique(rows).tolist()}
    return [[rank_of[row] for row in pair] for pair in rows.tolist()]
