"""A library that was exported to PostgreSQL, searched with no library on this machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from psycopg.errors import UndefinedTable

from cisbop.decoding.resizing import preview
from cisbop.errors import LibraryError
from cisbop.memo import Memo
from cisbop.postgres import searching, tables
from cisbop.postgres.connection_pool import DatabaseConnections
from cisbop.postgres.readers import Catalogue, VectorReader
from cisbop.query import (
    Filter,
    Hit,
    Identity,
    Query,
    as_id,
)
from cisbop.query.backend import Backend
from cisbop.query.fields import Entry
from cisbop.query.hits import LeftOut
from cisbop.search.composition import needed_cues
from cisbop.search.terms import resolve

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
            hits = searching.search(catalogue, reader, sample, query, terms, n)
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
        return preview(searching.read_entry(entry), long_side)

    @contextmanager
    def _reading(self) -> Iterator[tuple[int, Catalogue]]:
        """One state of the tables, whatever an export commits meanwhile, and its revision."""
        with self._connections.borrow() as db, db.transaction():
            db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            absent = LibraryError(f"{self.url} holds no export: run `cisbop export` with this URL")
            # A later schema of the URL's search path may hold another library's.
            if self._connections.names_schema and not tables.exist(db):
                raise absent
            try:
                revision, settings = tables.read_settings(db)
            except UndefinedTable as error:
                raise absent from error
            yield revision, Catalogue(db, settings)
