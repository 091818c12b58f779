"""Putting a query to the engine, and turning its rows back into hits."""

import heapq
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.errors import QueryError
from cisbop.examples import resolve_examples
from cisbop.library import previews
from cisbop.query import Hit, Query
from cisbop.query.example_forms import Identity, as_id
from cisbop.query.fields import Entry
from cisbop.query.filters import NO_FILTER, Filter
from cisbop.query.records import LeftOut, make_hits
from cisbop.search import ranking
from cisbop.search.bounds import Bounds, unpack_coder
from cisbop.search.collection import SAMPLE_SIZE, Collection, Exemplar
from cisbop.search.ranking import compose, explain, needed_cues
from cisbop.search.terms import resolve
from cisbop.sources.locations import Location, locate
from cisbop.store.records import as_hit_attributes
from cisbop.store.view import View


def _find_entry(view: View, entry_id: int) -> Entry:
    entry = view.entry(entry_id)
    if entry is None:
        raise QueryError(f"no picture has the id {entry_id}: it may have left the library")
    return entry


class LibrarySearch:
    """One query against one revision of a library."""

    def __init__(self, view: View, query: Query) -> None:
        self.view = view
        terms = resolve(query.cues, view.versions)
        self.filter = view.located(query.filter)
        cues = needed_cues(query, terms, view.versions)
        self.scope = scope(view, cues, self.filter)
        stored = _StoredPictures(view, self.scope.collection)
        query, like, unlike, self.excluded = resolve_examples(query, terms, stored)
        self.scorer = compose(self.scope.collection, query, terms, like, unlike)

    def best(self, n: int) -> list[Hit]:
        """The first `n` entries in order of score, then of location."""
        found = ranking.nearest(self.scorer, n + len(self.excluded), self.scope.hidden)
        score_of = dict(zip(found.rows.tolist(), found.scores.tolist(), strict=True))
        placed = (
            (score_of[file[0]], file[1], file)
            for file in self.view.files_of([*score_of], self.filter)
            if file[2] not in self.excluded
        )
        # With very many ties, the heap keeps memory small. With few, sorting is quicker.
        best = heapq.nsmallest(n, placed) if len(score_of) > 4 * n else sorted(placed)[:n]
        if not best:
            return []
        scores, _, files = zip(*best, strict=True)
        reasons = explain(self.scorer, np.array([file[0] for file in files]))
        return make_hits(zip(scores, map(as_hit_attributes, files), reasons, strict=True))

    def rank(self, entry: Entry) -> int | None:
        """The rank that an entry would have among all hits, or None if it is no hit."""
        among = {file[2] for file in self.view.files_of([entry.row], self.filter)}
        if entry.id not in among - self.excluded or not self.scope.files[entry.row]:
            return None
        (score,) = self.scorer.scores(np.array([entry.row]))
        rows, scores, _ = ranking.within(self.scorer, score, self.scope.hidden)
        # Rows that tie, or have an excluded entry, are counted entry by entry.
        barred = list(self.view.rows_of(self.excluded).values())
        singly = (scores == score) | np.isin(rows, barred)
        score_of = dict(zip(rows[singly].tolist(), scores[singly], strict=True))
        place = (score, os.fsencode(entry.location))
        ahead = sum(
            (score_of[row], location) < place and entry_id not in self.excluded
            for row, location, entry_id, *_ in self.view.files_of([*score_of], self.filter)
        )
        return int(self.scope.files[rows[~singly]].sum() + ahead + 1)


@dataclass(frozen=True)
class _StoredPictures:
    view: View
    collection: Collection

    @property
    def display(self) -> Display:
        return self.view.snapshot.display

    def id_at(self, location: str) -> int | None:
        entry = self.view.entry_at(location)
        return entry.id if entry else None

    def by_id(self, entry_id: int) -> Exemplar:
        entry = _find_entry(self.view, entry_id)
        if not self.view.has_vectors(entry.row, self.collection.vectors):
            raise QueryError(f"{entry.location} lacks one of these cues: run `cisbop index`")
        return self.collection.exemplar(entry.row)

    def by_hash(self, content_hash: bytes) -> Exemplar | None:
        row = self.view.row_of(content_hash)
        is_whole = row is not None and self.view.has_vectors(row, self.collection.vectors)
        return self.collection.exemplar(row) if row is not None and is_whole else None

    def read(self, entry_id: int) -> bytes:
        return previews.read_entry(self.view.snapshot.folder, _find_entry(self.view, entry_id))


def entry_of(view: View, picture: Location | Identity) -> Entry:
    """The entry with this id or location, or a `QueryError`."""
    if not isinstance(picture, str | os.PathLike):
        return _find_entry(view, as_id(picture))
    entry = view.entry_at(locate(picture))
    if entry is None:
        raise QueryError(f"{locate(picture)} is not in the library")
    return entry


class Scope(NamedTuple):
    """`files` counts the entries of each row that may be hits. The `hidden` rows have none."""

    collection: Collection
    files: Ints
    hidden: Ints
    pictures: int


def scope(view: View, cues: Sequence[Cue], chosen: Filter = NO_FILTER) -> Scope:
    """The pictures that pass a filter and have all of `cues`.

    The reference sample is always the whole library's, so a filter changes no score.
    """
    vectors = {cue.name: view.vectors(cue) for cue in cues}

    def collect() -> Collection:
        bounds = {cue.name: found for cue in cues if (found := _bounds(view, cue))}
        sample = view.smallest_hashes(SAMPLE_SIZE + 1, vectors)
        return Collection(vectors, sample, bounds, view.snapshot.display)

    def count() -> tuple[Ints, Ints, int]:
        files = view.files_per_row(vectors, chosen)
        return files, np.flatnonzero(files == 0), int(files.sum())

    names, remember = frozenset(vectors), view.snapshot.remember
    return Scope(remember(names, collect), *remember((names, chosen), count))


def count_pictures(view: View, chosen: Filter, cues: Iterable[str]) -> tuple[int, LeftOut]:
    """The pictures that pass a filter, and those that are left out by it or for want of `cues`."""
    chosen, versions = view.located(chosen), view.versions
    needed = [find_cue(name, versions.get(name)) for name in cues]
    pictures = scope(view, [], chosen).pictures
    lacking = pictures - scope(view, needed, chosen).pictures
    if not chosen.conditions:
        return pictures, LeftOut(lacking, 0, 0)
    return pictures, LeftOut(lacking, view.selection(chosen).undated, view.unread(chosen))


def _bounds(view: View, cue: Cue) -> Bounds | None:
    if not (view.snapshot.rows and (stored := view.snapshot.bounds(cue.name))):
        return None
    return Bounds(
        unpack_coder(cue, stored.packed), stored.codes, view.snapshot.cues[cue.name].coded
    )
