"""Drawing a study's pictures: queries with their targets and distractors, or triplets."""

import math
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.cues.registry import BUILT_IN, find_cue
from cisbop.errors import CisbopError, StudyError
from cisbop.evaluation.loading import Names
from cisbop.evaluation.outside_metrics import read_embedding, within_float32
from cisbop.evaluation.scores import Similarity, without_each
from cisbop.library.search import scope, terms_in
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter
from cisbop.query.learned import is_metric_file
from cisbop.search import threads
from cisbop.search.collection import Collection
from cisbop.search.terms import Term, cues_read, given_term, resolve
from cisbop.spreadsheets import Table
from cisbop.store.view import View
from cisbop.study.design.design_files import read_triplets
from cisbop.study.design.specification import (
    MOST_TRIALS,
    RANDOM,
    TRIPLETS,
    Design,
    Rank,
    cue_leaves,
    vector_key,
)

_POOL_A_TRIAL = 10


@dataclass(frozen=True)
class Population:
    """Valid only while the library's view is open.

    Attributes:
        entries: The files that are ranked, in order of location.
        root: The folder or URL that holds them all, with its last separator.
        collection: The vectors of every row of the library, and the reference sample.
        metrics: Each set of cues of the design, by its text.
    """

    entries: list[Entry]
    root: str
    collection: Collection
    metrics: dict[str, Similarity]

    @property
    def rows(self) -> Ints:
        """The row of each entry. Copies share one."""
        return np.array([entry.row for entry in self.entries], dtype=np.intp)


def read_population(view: View, design: Design, folders: Filter) -> Population:
    """The pictures in `folders` that have every cue of the design."""
    named = [leaf for cues in design.cue_sets for leaf in cue_leaves(cues)]
    terms = [terms_in(view, leaf)[0] for leaf in named if leaf.label not in design.embeddings]
    files_of = design.embeddings.items()
    learned = {label: terms_in(view, file)[0] for label, file in files_of if is_metric_file(file)}
    collection, files, *_ = scope(view, cues_read([*terms, *learned.values()]), folders)
    entries = [entry for entry in view.entries(folders) if files[entry.row]]
    if not entries:
        raise StudyError("the library has no pictures for this design: run `cisbop index`")
    root = _common_folder([entries[0].location, entries[-1].location])
    first = list(first_entries(entries).values())
    rows, names = [e.row for e in first], [e.location.removeprefix(root) for e in first]
    own, vectors, sample = {}, dict(collection.vectors), collection.sample
    for number, (label, file) in enumerate(files_of):
        if label in learned:
            spread = learned[label].view_all(collection.vectors)
        else:
            found = within_float32(read_embedding(file, file, names, root))
            spread = np.zeros((len(files), found.shape[1]), np.float32)
            spread[rows] = found
            # Pictures outside the folders have no embedding, so they cannot be in the sample.
            sample = np.array(rows)[Collection.of({}, [entry.hash for entry in first]).sample]
        own[label] = given_term(label, vector_key(number), spread)
        vectors[vector_key(number)] = spread
    collection = replace(collection, vectors=vectors, sample=sample)
    metrics = {
        cues: Similarity(collection, resolve(cues, view.versions, given=own))
        for cues in design.cue_sets
    }
    return Population(entries, root, collection, metrics)


def first_entries(entries: Iterable[Entry]) -> dict[int, Entry]:
    """By row, the first of the entries that hold one picture."""
    first: dict[int, Entry] = {}
    for entry in entries:
        first.setdefault(entry.row, entry)
    return first


def complete_cues(view: View, rows: Ints) -> Iterator[Cue]:
    """Every ranking cue that the library has for all `rows`, so that a fit can weigh any."""
    for name, stored in view.snapshot.cues.items():
        with suppress(CisbopError):  # A script's own cue that this process does not know.
            cue = find_cue(name, stored.version)
            usable = cue.ranks and stored.matches(cue) and name in view.snapshot.readable
            if usable and not np.isin(view.gaps(name), rows).any():
                yield cue


def own_metrics(population: Population, rows: Ints) -> Iterator[tuple[Term, Floats]]:
    """Each term of the design that cisbop alone does not know, and what it compares of `rows`."""
    terms = {term.label: term for each in population.metrics.values() for term in each.terms}
    for term in terms.values():
        if term.cue.name not in BUILT_IN:
            viewed = term.view(population.collection.vectors[term.cue.name][rows])
            yield term, viewed.astype(np.float32)


def _common_folder(locations: list[str]) -> str:
    """It goes by characters, since a location may be a URL."""
    return re.sub(r"[^/\\]*\Z", "", os.path.commonprefix(locations))  # noqa: RUF071


class Drawn(NamedTuple):
    """One query: its rows of the library, and their ranks, shaped as in `TrialPlan`."""

    query: int
    pairs: Ints
    ranks: Ints
    random: int


def with_default_pool(design: Design, population: Population) -> Design:
    """Observers who get mostly different triplets teach a metric most."""
    if design.task != TRIPLETS or design.queries:
        return design
    room = _possible(design, len(_distinct(population.rows))) - design.practice - design.catch
    pool = min(_POOL_A_TRIAL * design.trials, MOST_TRIALS, room)
    return design.model_copy(update={"queries": max(pool, design.trials)})


def _possible(design: Design, pictures: int) -> int:
    """Three pictures make three questions, if one of them is the query."""
    return math.comb(pictures, 3) * (1 if design.is_odd_one_out else 3)


def draw_triplets(design: Design, population: Population) -> list[Drawn]:
    """The design's own list, or different random triplets. A picture may be in many."""
    random = np.random.default_rng(design.seed)
    if design.triplets:
        triplets = _listed_triplets(read_triplets(design.triplets, design.task), population)
        pictures, extras = _distinct(np.ravel(triplets)), range(design.practice + design.catch)
        triplets += [random.choice(pictures, 3, replace=False).tolist() for _ in extras]
    else:
        triplets = _random_triplets(design, _distinct(population.rows), random)
    no_ranks = np.empty((0, 1, 2), np.intp)
    return [Drawn(a, np.array([[b, c]]), no_ranks, c) for a, b, c in triplets]


def _random_triplets(
    design: Design, pictures: Ints, random: np.random.Generator
) -> list[list[int]]:
    if (possible := _possible(design, len(pictures))) < design.drawn:
        raise StudyError(
            f"the design needs {design.drawn:,} triplets, and {len(pictures):,} different "
            f"pictures make {possible:,}: index more, or ask for fewer trials or queries"
        )
    drawn: dict[Hashable, list[int]] = {}
    while len(drawn) < design.drawn:
        triplet = random.choice(pictures, 3, replace=False).tolist()
        drawn.setdefault(
            (None if design.is_odd_one_out else triplet[0], frozenset(triplet)), triplet
        )
    return list(drawn.values())


def _listed_triplets(table: Table, population: Population) -> list[list[int]]:
    row_of = {e.location.removeprefix(population.root): e.row for e in population.entries}
    names, triplets = Names(row_of), []
    for line, cells in enumerate(zip(*map(table.texts, table.header), strict=True)):
        found = [names.find(cell.removeprefix(population.root)) for cell in cells]
        for cell, fits in zip(cells, found, strict=True):
            if not fits:
                raise table.error(line, f"the library has no picture {cell!r} in {population.root}")
            if len(fits) > 1:
                raise table.error(line, f"{cell!r} may be {' or '.join(sorted(fits))}")
        triplets.append([row_of[name] for (name,) in found])
        if len(set(triplets[-1])) < 3:
            raise table.error(line, "it shows one picture twice")
    return triplets


def predict_choices(design: Design, population: Population, drawn: Sequence[Drawn]) -> Ints:
    """Which of each triplet's pictures each series would choose: (series, triplets)."""
    triplets = np.transpose([[each.query, *each.pairs[0]] for each in drawn])
    metrics = [population.metrics[series.cues] for series in design.series]
    return np.array([choice_scores(design, metric, triplets).argmin(axis=0) for metric in metrics])


def choice_scores(design: Design, metric: Similarity, triplets: Ints) -> Floats:
    """For each picture of `triplets` (3, n), the score of the pair that choosing it calls alike."""
    if design.is_odd_one_out:
        return without_each([*triplets], metric.scores)
    options = metric.scores(np.tile(triplets[0], 2), triplets[1:].ravel()).reshape(2, -1)
    return np.vstack([np.full(triplets.shape[1], np.inf), options])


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
            f"index more, write a design with {remedy}, or use the design {TRIPLETS}"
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
