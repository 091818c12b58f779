"""A library that was exported to PostgreSQL, searched with no library on this machine."""

from __future__ import annotations

import builtins
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from psycopg.errors import UndefinedTable

from cisbop import limits
from cisbop.decoding.resizing import preview
from cisbop.errors import LibraryError
from cisbop.postgres import searching, tables
from cisbop.postgres.connection_pool import ConnectionPool
from cisbop.postgres.readers import Catalogue, Rows, VectorReader
from cisbop.query import (
    Examples,
    Filter,
    Folders,
    Hit,
    Identity,
    Query,
    Where,
    as_id,
    as_query,
    check_count,
)
from cisbop.search.composition import needed_cues
from cisbop.search.terms import resolve
from cisbop.store.entries import Entry

_SAMPLES_KEPT = 8


class Database:
    """It only reads, so a replica will do. Threads may share one."""

    def __init__(self, url: str) -> None:
        self._connections = ConnectionPool(url)
        self.url = self._connections.name
        self._samples: dict[tuple[object, ...], Rows] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._reading() as (_, catalogue):
            return catalogue.count(catalogue.passing(Filter()))

    def close(self) -> None:
        """Close the connections."""
        self._connections.close()

    def search(self, like: Query | Examples = (), n: int = 10, **fields: Any) -> builtins.list[Hit]:
        """As `Library.search`, with the same scores. An index may miss a few of its hits."""
        query = as_query(like, **fields)
        check_count(n)
        limits.check(n, limits.RESULTS, "results")
        with self._reading() as (revision, catalogue):
            versions = catalogue.settings.versions
            terms = resolve(query.cues, versions)
            cues = needed_cues(query, terms, versions)
            reader = VectorReader(catalogue.db, catalogue.settings, cues)
            sample = self._sample(revision, reader)
            hits = searching.search(catalogue, reader, sample, query, terms, int(n))
            catalogue.check(query.filter, found_any=bool(hits))
            return hits

    def list(
        self, where: Where = None, under: Folders = None, *, n: int | None = None, offset: int = 0
    ) -> builtins.list[Entry]:
        """As `Library.list`."""
        check_count(offset, least=0)
        check_count(n or 0, least=0)
        chosen = Filter.of(under, where)
        with self._reading() as (_, catalogue):
            entries = catalogue.newest(catalogue.passing(chosen), n, offset)
            catalogue.check(chosen, found_any=bool(entries))
            return entries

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

    def _sample(self, revision: int, reader: VectorReader) -> Rows:
        key, kept = (revision, *reader.names), self._samples
        if key not in kept:
            kept = self._samples = kept if len(kept) < _SAMPLES_KEPT else {}
            kept[key] = reader.sample()
        return kept[key]
