"""The pictures of a library that a study is drawn from, and the metrics that rank them."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.cues.registry import BUILT_IN, find_cue
from cisbop.errors import CisbopError, StudyError
from cisbop.evaluation.embeddings import given_term, read_embedding
from cisbop.evaluation.similarity import Similarity
from cisbop.library.scope import scope
from cisbop.query.conditions import Filter
from cisbop.query.fields import Entry
from cisbop.search.collection import Collection
from cisbop.search.terms import Term, resolve
from cisbop.store.view import View
from cisbop.study.design.specification import Design
from cisbop.study.design.study_terms import leaves, resolve_with, vector_key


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
    named = [leaf for cues in design.cue_sets for leaf in leaves(cues)]
    terms = [
        resolve(leaf, view.versions)[0] for leaf in named if leaf.label not in design.embeddings
    ]
    collection, files, *_ = scope(view, [*{t.cue.name: t.cue for t in terms}.values()], folders)
    entries = [entry for entry in view.entries(folders) if files[entry.row]]
    if not entries:
        raise StudyError("the library has no pictures for this design: run `cisbop index`")
    root = _common_folder([entries[0].location, entries[-1].location])
    own = {}
    if design.embeddings:
        first = list(first_entries(entries).values())
        rows, names = [e.row for e in first], [e.location.removeprefix(root) for e in first]
        vectors = dict(collection.vectors)
        for number, (label, file) in enumerate(design.embeddings.items()):
            found = read_embedding(file, file, names, root)
            spread = np.zeros((len(files), found.shape[1]), np.float32)
            spread[rows] = found
            own[label] = given_term(label, vector_key(number), spread)
            vectors[vector_key(number)] = spread
        # Pictures outside the folders have no embedding, so they cannot be in the sample.
        sample = Collection.of({}, [entry.hash for entry in first]).sample
        collection = Collection(vectors, np.array(rows)[sample])
    metrics = {
        cues: Similarity(collection, resolve_with(own, view.versions, cues))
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
