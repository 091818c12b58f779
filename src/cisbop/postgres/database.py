"""A library that was exported to PostgreSQL. The database finds candidates, and this process
scores them exactly.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np
from psycopg.errors import UndefinedTable
from psycopg.sql import Composable

from cisbop import descriptors
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.decoding.resizing import preview
from cisbop.errors import LibraryError, QueryError, SourceError
from cisbop.examples import ResolvedQuery, resolve_examples
from cisbop.memo import Memo
from cisbop.postgres import joined_vectors, schema
from cisbop.postgres.connections import DatabaseConnections
from cisbop.postgres.readers import Catalogue, Rows, VectorReader, among, with_hash, without
from cisbop.postgres.schema import Settings
from cisbop.query import (
    Filter,
    Hit,
    Identity,
    Query,
    as_id,
    cue_tree,
)
from cisbop.query.backend import Backend
from cisbop.query.fields import Entry
from cisbop.query.records import HIT_ATTRIBUTES, LeftOut, make_hits
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.ranking import compose, explain, needed_cues
from cisbop.search.terms import Term, resolve

_SAMPLES_KEPT = 8


class Database(Backend):
    """It only reads, so a replica will do. Scores are a library's, but an index may miss a hit."""

    def __init__(self, url: str) -> None:
        self._connections = DatabaseConnections(url)
        self.url = self._connections.name
        self._samples = Memo(_SAMPLES_KEPT)

    def close(self) -> None:
        self._connections.close()

    def _search(self, query: Query, n: int) -> list[Hit]:
        with self._reading() as (revision, catalogue):
            versions = catalogue.settings.versions
            terms = resolve(query.cues, versions)
            cues = needed_cues(query, terms, versions)
            reader = VectorReader(catalogue.db, catalogue.settings, cues)
            sample = self._samples.get((revision, *reader.names), reader.sample)
            hits = search(catalogue, reader, sample, query, terms, n)
            catalogue.check(query.filter, found_any=bool(hits))
            return hits

    def _list(self, chosen: Filter, n: int | None, offset: int) -> list[Entry]:
        with self._reading() as (_, catalogue):
            entries = catalogue.newest(catalogue.passing(chosen), n, offset)
            catalogue.check(chosen, found_any=bool(entries))
            return entries

    def _count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        with self._reading() as (_, catalogue):
            pictures, left_out = catalogue.count(chosen, cues)
            catalogue.check(chosen, found_any=bool(pictures))
            return pictures, left_out

    def preview(self, picture: Identity, long_side: int = 384) -> bytes:
        """An upright sRGB JPEG, if this machine can read the picture's location."""
        with self._reading() as (_, catalogue):
            entry = catalogue.entry(as_id(picture))
        return preview(read_entry(entry), long_side)

    @contextmanager
    def _reading(self) -> Iterator[tuple[int, Catalogue]]:
        """One state of the tables, whatever an export commits meanwhile, and its revision."""
        with self._connections.borrow() as db, db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            absent = LibraryError(f"{self.url} holds no export: run `cisbop export` with this URL")
            # A later schema of the URL's search path may hold another library's.
            if self._connections.names_schema and not schema.exist(db):
                raise absent
            try:
                revision, settings = schema.read_settings(db)
            except UndefinedTable as error:
                raise absent from error
            yield revision, Catalogue(db, settings)


_CANDIDATES_A_HIT, _FEWEST_CANDIDATES = 4, 100
# The mean of several examples, or an example with others to avoid, is a rougher guide.
_FEWEST_ROUGH_CANDIDATES = 1_000


def search(
    catalogue: Catalogue,
    reader: VectorReader,
    sample: Rows,
    query: Query,
    terms: list[Term],
    n: int,
) -> list[Hit]:
    """The first `n` candidates in order of score, then of location."""
    where = catalogue.passing(query.filter)
    stored = _ExportedPictures(catalogue, reader, sample)
    resolved = resolve_examples(query, terms, stored)
    where = without(where, resolved.excluded)
    scored: dict[int, tuple[float, str, int, Any]] = {}
    for rows in _candidates(reader, catalogue.settings, resolved, terms, where, n):
        scored |= {
            each[2]: each for each in _best(rows, sample, stored.display, resolved, terms, n)
        }
    best = heapq.nsmallest(n, scored.values())
    entries = catalogue.entries([entry_id for _, _, entry_id, _ in best])
    shown = attrgetter(*HIT_ATTRIBUTES)
    return make_hits((score, shown(entries[at]), reasons) for score, _, at, reasons in best)


def read_entry(entry: Entry) -> bytes:
    """A picture's file, if this machine can reach it."""
    if entry.key is not None:
        raise SourceError(f"{entry.location}: a database holds no pictures, so give its file")
    return descriptors.read_unchanged(entry.location, entry.hash)


def _candidates(
    reader: VectorReader,
    settings: Settings,
    resolved: ResolvedQuery,
    terms: list[Term],
    where: Composable,
    n: int,
) -> Iterator[Rows]:
    """An index serves examples that a preset compares. Any other query reads all that pass."""
    query = resolved.query
    preset = _preset_of(terms, settings) if query.parts.keys() == {"examples"} else None
    if preset is None:
        yield from reader.scan(where)
        return
    scales = settings.scales[preset]
    joined: list[Floats] = [
        joined_vectors.join_cues(terms, scales, e.vectors) for e in resolved.like
    ]
    is_mean = query.match == "all" and len(joined) > 1
    fewest = _FEWEST_ROUGH_CANDIDATES if is_mean or resolved.unlike else _FEWEST_CANDIDATES
    for target in [np.mean(joined, axis=0)] if is_mean else joined:
        yield reader.nearest(where, preset, target, fewest + _CANDIDATES_A_HIT * max(0, n - 10))


def _preset_of(terms: list[Term], settings: Settings) -> str | None:
    """The preset that has these terms, in this order and with these weights."""
    weights = [(term.label, round(term.weight, 6)) for term in terms]
    for preset in settings.scales.keys() & cue_tree.PRESETS.keys():
        leaves = cue_tree.flatten(cue_tree.parse(preset))
        is_same = weights == [(leaf.label, round(leaf.weight, 6)) for leaf in leaves]
        if is_same and settings.scales[preset].keys() == {leaf.label for leaf in leaves}:
            return preset
    return None


def _best(
    rows: Rows,
    sample: Rows,
    display: Display,
    resolved: ResolvedQuery,
    terms: Sequence[Term],
    n: int,
) -> list[tuple[float, str, int, Any]]:
    """The score, location, id and reasons of the best `n` of `rows`."""
    if not rows.ids:
        return []
    first = len(sample.ids)
    vectors = {cue: np.vstack([sample.vectors[cue], each]) for cue, each in rows.vectors.items()}
    collection = Collection(vectors, np.arange(first), display=display)
    scorer = compose(collection, resolved.query, terms, resolved.like, resolved.unlike)
    places = np.arange(first, len(collection))
    scores = scorer.scores(places).tolist()
    best = heapq.nsmallest(n, zip(scores, rows.locations, rows.ids, places, strict=True))
    reasons = explain(scorer, np.array([place for *_, place in best]))
    return [(*each[:3], why) for each, why in zip(best, reasons, strict=True)]


@dataclass(frozen=True)
class _ExportedPictures:
    catalogue: Catalogue
    reader: VectorReader
    sample: Rows

    @property
    def display(self) -> Display:
        return self.catalogue.settings.display

    def id_at(self, location: str) -> int | None:
        return self.catalogue.id_at(location)

    def by_id(self, entry_id: int) -> Exemplar:
        if exemplar := self._exemplar(among([entry_id])):
            return exemplar
        location = self.catalogue.entry(entry_id).location
        raise QueryError(
            f"{location} lacks one of these cues: run `cisbop index`, and export again"
        )

    def by_hash(self, content_hash: bytes) -> Exemplar | None:
        return self._exemplar(with_hash(content_hash))

    def read(self, entry_id: int) -> bytes:
        return read_entry(self.catalogue.entry(entry_id))

    def _exemplar(self, where: Composable) -> Exemplar | None:
        """Its row is its place in the sample, from which it is then left out."""
        found, sampled = self.reader.first(where), self.sample.hashes
        if not found.ids:
            return None
        row = sampled.index(found.hashes[0]) if found.hashes[0] in sampled else None
        return Exemplar({cue: vectors[0] for cue, vectors in found.vectors.items()}, row)
