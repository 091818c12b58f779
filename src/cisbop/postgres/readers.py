"""Reading the entries and the vectors of an export, within one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pgvector import HalfVector
from psycopg.sql import SQL, Composable, Composed, Identifier

from cisbop.arrays import Floats
from cisbop.cues.cue import Cue
from cisbop.errors import LibraryError, QueryError
from cisbop.postgres import schema
from cisbop.postgres.connections import Connection
from cisbop.postgres.filters import filter_sql, inside, storable
from cisbop.postgres.schema import Settings
from cisbop.query.fields import FIELDS, LOCAL_ATTRIBUTES, Entry, check_applicable, demands_value
from cisbop.query.filters import Condition, Filter
from cisbop.query.records import LeftOut
from cisbop.search.collection import SAMPLE_SIZE
from cisbop.sources.locations import held_folder

_SCAN_ROWS = 10_000
_MOST_EF_SEARCH = 1_000


class Rows(NamedTuple):
    """Some pictures, and each cue's vectors (pictures, length)."""

    ids: Sequence[int]
    locations: Sequence[str]
    hashes: Sequence[bytes]
    vectors: dict[str, Floats]


class Catalogue:
    """The pictures' entries. Values are written into the SQL by psycopg, which quotes them."""

    def __init__(self, db: Connection, settings: Settings) -> None:
        self.db, self.settings = db, settings

    def passing(self, chosen: Filter) -> Composable:
        """A user's filter as SQL. A mistyped folder or field is an error."""
        known = [*self.settings.fields, *self.settings.metadata_fields]
        for name in (each.field for each in chosen.conditions):
            if name in FIELDS and name not in known:
                raise LibraryError(f"the database lacks the field {name}: export to it again")
        remedy = "check the folder's spelling"
        folders = [held_folder(each, self._holds, remedy) for each in chosen.folders]
        return filter_sql(Filter(tuple(folders), chosen.conditions), self.settings.metadata_fields)

    def check(self, chosen: Filter, *, found_any: bool) -> None:
        """Refuse a filter, which has been applied, if it has a condition in the wrong form."""

        def is_met(condition: Condition) -> bool:
            return bool(self._entries(self.passing(Filter((), (condition,))), SQL("LIMIT 1")))

        check_applicable(chosen, self.settings.metadata_fields, is_met, found_any=found_any)

    def count(self, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
        """The pictures that pass a filter, and those left out by it or for want of `cues`."""
        counts = SQL("count(*), count(*) FILTER (WHERE lacking && {}::text[])").format([*cues])
        ((pictures, lacking),) = self.db.execute(_select(counts, self.passing(chosen)))
        undated, conditions = 0, chosen.conditions
        if any(map(demands_value, conditions)):
            but_for_dates = [
                replace(c, operator="=", values=(None,), is_written=False)
                if demands_value(c)
                else c
                for c in conditions
            ]
            where = self.passing(Filter(chosen.folders, tuple(but_for_dates)))
            ((undated,),) = self.db.execute(_select(SQL("count(*)"), where))
        # What the library had yet to read when it was exported is not recorded.
        return pictures, LeftOut(lacking, undated, unread=0)

    def id_at(self, location: str) -> int | None:
        found = self._entries(SQL("location = {}").format(storable(location)))
        return found[0].id if found else None

    def entries(self, ids: list[int]) -> dict[int, Entry]:
        return {entry.id: entry for entry in self._entries(among(ids))}

    def entry(self, entry_id: int) -> Entry:
        if not (found := self.entries([entry_id])):
            raise QueryError(f"no picture has the id {entry_id}: it may have left the library")
        return found[entry_id]

    def newest(self, where: Composable, n: int | None, offset: int) -> list[Entry]:
        order = SQL("ORDER BY captured DESC NULLS LAST, location LIMIT {} OFFSET {}")
        return self._entries(where, order.format(n, offset))

    def _holds(self, folder: str) -> bool:
        return bool(self._entries(inside(folder), SQL("LIMIT 1")))

    def _entries(self, where: Composable, *rest: Composable) -> list[Entry]:
        columns = self.settings.columns
        found = self.db.execute(_select(SQL(", ").join(map(Identifier, columns)), where, *rest))
        rows: list[Any] = [[tuple(x) if isinstance(x, list) else x for x in row] for row in found]
        return [Entry(**dict(zip(columns, row, strict=True)), **LOCAL_ATTRIBUTES) for row in rows]


class VectorReader:
    """The vectors of some cues, of the pictures that have them all."""

    def __init__(self, db: Connection, settings: Settings, cues: Sequence[Cue]) -> None:
        for cue in cues:
            if settings.versions.get(cue.name) != str(cue.version):
                raise LibraryError(
                    f"the database lacks this version of the cue {cue.name}: "
                    f"run `cisbop index --cues {cue.name}`, and export again"
                )
        self._db, self.names = db, sorted(cue.name for cue in cues)
        offset, self._record = settings.span(self.names)
        self._columns = SQL("id, location, hash, substring(vectors FROM {} FOR {})").format(
            offset + 1, self._record.itemsize
        )

    def sample(self) -> Rows:
        """The reference sample: as in a library, the contents with the smallest hashes."""
        columns = SQL("DISTINCT ON (hash) {}").format(self._columns)
        order = SQL("ORDER BY hash LIMIT {}").format(SAMPLE_SIZE + 1)
        return self._fetch(_select(columns, self._complete(SQL("true")), order))

    def first(self, where: Composable) -> Rows:
        """One row that meets a condition, or none."""
        return self._fetch(_select(self._columns, self._complete(where), SQL("LIMIT 1")))

    def scan(self, where: Composable) -> Iterator[Rows]:
        """Every row that meets a condition, some thousands at a time."""
        with self._db.cursor("cisbop_scan", binary=True) as cursor:
            cursor.execute(_select(self._columns, self._complete(where)))
            while found := cursor.fetchmany(_SCAN_ROWS):
                yield self._rows(found)

    def nearest(self, where: Composable, preset: str, joined: Floats, count: int) -> Rows:
        """About the `count` rows nearest to a joined vector, of those that meet a condition."""
        schema.reach_pgvector(self._db)
        self._db.execute(
            """SELECT set_config('hnsw.iterative_scan', 'relaxed_order', true),
                set_config('hnsw.ef_search', %s, true)""",
            [str(min(count, _MOST_EF_SEARCH))],
        )
        distance = SQL("{} <-> {}").format(Identifier(preset), HalfVector(joined).to_text())
        # Even an iterative scan of the index gives up, after 20,000 rows by default. Adding 0 to
        # the distance keeps the index out, so that all rows that pass are compared.
        for order in (distance, SQL("({}) + 0").format(distance)):
            limit = SQL("ORDER BY {} LIMIT {}").format(order, count)
            found = self._fetch(_select(self._columns, self._complete(where), limit))
            if len(found.ids) == count:
                break
        return found

    def _complete(self, where: Composable) -> Composable:
        return SQL("{} AND NOT lacking && {}::text[]").format(where, self.names)

    def _fetch(self, query: Composed) -> Rows:
        return self._rows(self._db.execute(query, binary=True).fetchall())

    def _rows(self, found: list[tuple[Any, ...]]) -> Rows:
        ids, locations, hashes, blobs = zip(*found, strict=True) if found else ((),) * 4
        records = np.frombuffer(b"".join(blobs), self._record)
        vectors = {name: np.ascontiguousarray(records[name]) for name in self.names}
        return Rows(ids, locations, hashes, vectors)


def among(ids: Iterable[int]) -> Composable:
    return SQL("id = ANY({}::bigint[])").format([each for each in ids if abs(each) < 2**63])


def with_hash(content_hash: bytes) -> Composable:
    return SQL("hash = {}").format(content_hash)


def without(where: Composable, ids: Iterable[int]) -> Composable:
    return SQL("{} AND NOT {}").format(where, among(ids))


def _select(columns: Composable, where: Composable, *rest: Composable) -> Composed:
    return SQL("SELECT {} FROM cisbop_pictures WHERE {} {}").format(
        columns, where, SQL(" ").join(rest)
    )
