"""Putting a query to the engine, and turning its rows back into hits."""

import heapq
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Vectors
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue, held_models
from cisbop.errors import QueryError
from cisbop.examples import id_of, optional_models, resolve_examples
from cisbop.grouping import Searchable
from cisbop.library import previews
from cisbop.query import Hit, Query
from cisbop.query.cue_tree import Cues
from cisbop.query.example_forms import Identity
from cisbop.query.fields import Entry
from cisbop.query.filters import NO_FILTER, Filter
from cisbop.query.query import Criteria
from cisbop.query.records import LeftOut, Reasons, make_hits
from cisbop.search import ranking
from cisbop.search.bounds import Bounds, unpack_coder
from cisbop.search.collection import SAMPLE_SIZE, Collection, Exemplar, Origin
from cisbop.search.defaults import Tier, tiers
from cisbop.search.ranking import Scorer, compose, explain, needed_cues
from cisbop.search.terms import Term, resolve
from cisbop.sources.locations import Location
from cisbop.store.filtering import metadata_fields
from cisbop.store.records import as_hit_attributes
from cisbop.store.view import View


class Scope(NamedTuple):
    """`files` counts the entries of each row that may be hits. The `hidden` rows have none."""

    collection: Collection
    files: Ints
    hidden: Ints
    pictures: int


def _find_entry(view: View, entry_id: int) -> Entry:
    entry = view.entry(entry_id)
    if entry is None:
        raise QueryError(f"no picture has the id {entry_id}: it may have left the library")
    return entry


class LibrarySearch:
    """One query against one revision of a library.

    `tiers` has the pictures that are ranked alike, each with their scorer. There are several only
    if the query names no cues, and some pictures lack a model's vector.
    """

    def __init__(self, view: View, query: Query, compiled: bool | None = None) -> None:
        refuse_groups(query)
        self.view, self.filter = view, view.located(query.filter)
        asked, models = terms_in(view, query.cues), optional_models(query, view.versions)
        # The library's own errors come first, as describing an example may start a download.
        needed = scope(view, needed_cues(query, asked, view.versions), self.filter)
        vectors = {cue.name: view.vectors(cue) for cue in models}
        stored = _StoredPictures(view, needed.collection.vectors, vectors)
        query, like, unlike, self.excluded, shared = resolve_examples(query, asked, stored, models)
        self.tiers: list[tuple[Scope, Scorer]] = []
        for tier in tiers_in(view, shared):
            terms = terms_in(view, tier.cues) if tier.models else asked
            own = scope(view, needed_cues(query, terms, view.versions), self.filter, tier.earlier)
            self.tiers.append((own, compose(own.collection, query, terms, like, unlike, compiled)))

    def best(self, n: int) -> list[Hit]:
        """The first `n` entries in order of score, then of location."""
        found = heapq.merge(*(self._best(*tier, n) for tier in self.tiers))
        return make_hits(
            (score, as_hit_attributes(file), reasons)
            for (score, _, file), reasons in islice(found, n)
        )

    def rank(self, entry: Entry) -> int | None:
        """The rank that an entry would have among all hits, or None if it is no hit."""
        among = {file[2] for file in self.view.files_of([entry.row], self.filter)}
        scorers = [scorer for own, scorer in self.tiers if own.files[entry.row]]
        if entry.id not in among - self.excluded or not scorers:
            return None
        (score,) = scorers[0].scores(np.array([entry.row]))
        place = (score, os.fsencode(entry.location))
        return 1 + sum(self._count_ahead(*tier, place) for tier in self.tiers)

    def scores(self) -> Floats:
        """Of every row. One that cannot be ranked counts as average."""
        scores = np.zeros(self.view.snapshot.rows)
        for own, scorer in self.tiers:
            rows = np.flatnonzero(own.files)
            scores[rows] = scorer.scores(rows)
        return scores

    def _best(
        self, own: Scope, scorer: Scorer, n: int
    ) -> Iterable[tuple[tuple[float, bytes, Any], Reasons]]:
        found = ranking.nearest(scorer, n + len(self.excluded), own.hidden)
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
        return zip(best, explain(scorer, np.array([file[0] for *_, file in best])), strict=True)

    def _count_ahead(self, own: Scope, scorer: Scorer, place: tuple[float, bytes]) -> int:
        rows, scores, _ = ranking.within(scorer, place[0], own.hidden)
        # Rows that tie, or have an excluded entry, are counted entry by entry.
        barred = list(self.view.rows_of(self.excluded).values())
        singly = (scores == place[0]) | np.isin(rows, barred)
        score_of = dict(zip(rows[singly].tolist(), scores[singly], strict=True))
        ahead = sum(
            (score_of[row], location) < place and entry_id not in self.excluded
            for row, location, entry_id, *_ in self.view.files_of([*score_of], self.filter)
        )
        return int(own.files[rows[~singly]].sum() + ahead)


@dataclass(frozen=True)
class _StoredPictures:
    view: View
    needed: Mapping[str, Vectors]
    optional: Mapping[str, Vectors]

    @property
    def display(self) -> Display:
        return self.view.snapshot.display

    def id_at(self, location: str) -> int | None:
        return self.view.id_at(location)

    def by_id(self, entry_id: int) -> Exemplar:
        entry = _find_entry(self.view, entry_id)
        exemplar = self._exemplar(entry.row)
        if self.needed.keys() - exemplar.vectors.keys():
            raise QueryError(f"{entry.location} lacks one of these cues: run `cisbop index`")
        return exemplar

    def by_hash(self, content_hash: bytes) -> Exemplar | None:
        row = self.view.row_of(content_hash)
        return None if row is None else self._exemplar(row)

    def read(self, entry_id: int) -> bytes:
        return previews.read_entry(self.view.snapshot.folder, _find_entry(self.view, entry_id))

    def _exemplar(self, row: int) -> Exemplar:
        stored = {**self.needed, **self.optional}
        held = (name for name in stored if self.view.has_vectors(row, [name]))
        return Exemplar({name: stored[name][row] for name in held}, row)


def searchable(view: View) -> Searchable:
    return Searchable(
        lambda query, n: LibrarySearch(view, query).best(n),
        view.entries_by_id,
        view.id_at,
        partial(metadata_fields, view.db),
    )


def refuse_groups(query: Criteria) -> None:
    if query.group_by is not None:
        raise QueryError("only `search` takes group_by")


def terms_in(view: View, cues: Cues) -> list[Term]:
    """The terms of `cues`, as this library's vectors are compared by them."""
    return resolve(cues, view.versions, view.snapshot.display)


def tiers_in(view: View, models: Sequence[str]) -> list[Tier]:
    """How `look` and these models share out the library's pictures."""
    count = partial(view.snapshot.remember, ("lacking", *models), lambda: view.lacking(models))
    return tiers(models, count)


def library_tiers(view: View) -> list[Tier]:
    """Those of all the models that the library holds."""
    return tiers_in(view, [cue.name for cue in held_models(view.versions)])


def entry_of(view: View, picture: Location | Identity) -> Entry:
    """The entry with this id or location, or a `QueryError`."""
    return _find_entry(view, id_of(picture, view.id_at))


def scope(
    view: View,
    cues: Sequence[Cue],
    chosen: Filter = NO_FILTER,
    but: tuple[tuple[str, ...], ...] = (),
) -> Scope:
    """The pictures that pass a filter and have all of `cues`, `but` not all of any of some others.

    The reference sample is always the whole library's, so a filter changes no score.
    """
    vectors = {cue.name: view.vectors(cue) for cue in cues}

    def collect() -> Collection:
        bounds = {cue.name: found for cue in cues if (found := _bounds(view, cue))}
        sample = view.smallest_hashes(SAMPLE_SIZE + 1, vectors)
        gaps = np.concatenate([ranking.NO_ROWS, *map(view.gaps, vectors)])
        origin = Origin(view.snapshot.derived, view.vectors_version(vectors), gaps)
        return Collection(vectors, sample, bounds, view.snapshot.display, origin)

    def count() -> tuple[Ints, Ints, int]:
        files = view.files_per_row(vectors, chosen)
        for others in but:
            files[view.files_per_row(others) > 0] = 0
        return files, np.flatnonzero(files == 0), int(files.sum())

    names, remember = frozenset(vectors), view.snapshot.remember
    return Scope(remember(names, collect), *remember((names, chosen, but), count))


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
