"""Drawing queries from a library, and finding each one's pictures for every condition."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import StudyError
from cisbop.search import threads
from cisbop.search.collection import Collection
from cisbop.search.scoring import Scorer
from cisbop.search.terms import resolve
from cisbop.study.design.specification import RANDOM, Design, Rank

DEFAULT_CUES = "chroma"


class Drawn(NamedTuple):
    """One query: its rows of the library, and their ranks, shaped as in `Plan`."""

    query: int
    pairs: Ints
    ranks: Ints
    random: int


def cue_sets(design: Design) -> list[str]:
    """The sets of cues that rank the design's pictures, and that of simulated observers."""
    return list(dict.fromkeys([DEFAULT_CUES, *(cues for cues, _ in _places(design))]))


def draw_queries(design: Design, collection: Collection, files: Ints) -> list[Drawn]:
    """As many usable queries as the design needs, in random order.

    `files` has the row of each file to be ranked, in order of location, which breaks ties.
    """
    pictures = np.unique(files)
    needed = design.pool + design.practice + design.catch
    _check_size(design, len(pictures), needed)
    # Drawing by location makes the study the same whatever order the library was indexed in.
    firsts = files[np.sort(np.unique(files, return_index=True)[1])]
    candidates = enumerate(np.random.default_rng(design.seed).permutation(firsts).tolist())
    drawer = _Drawer(design, collection, files)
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
    def __init__(self, design: Design, collection: Collection, files: Ints) -> None:
        self.seed, self.collection, self.files = design.seed, collection, files
        self.places = list(_places(design))
        self.terms = {cues: resolve(cues) for cues in cue_sets(design)}

    def draw(self, number: int, query: int) -> Drawn | None:
        """None if some condition would show one picture twice, or a rank has no picture."""
        others = self.files[self.files != query]
        orders = {cues: self._order(query, cues, others) for cues in self.terms}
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
        scorer = Scorer.of_example(
            self.collection, self.terms[cues], self.collection.exemplar(query)
        )
        return others[np.argsort(scorer.scores()[others], kind="stable")]


def _ranks(rows: Ints, order: Ints) -> Sequence[Sequence[int]]:
    rank_of = {row: int((order == row).argmax()) + 1 for row in np.unique(rows).tolist()}
    return [[rank_of[row] for row in pair] for pair in rows.tolist()]
