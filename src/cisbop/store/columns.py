"""The catalogue's fields as arrays, on which a filter is many times quicker than in SQL.

A field is loaded once. After that, only the files in the table `changes` are read again.
"""

import json
import os
import sqlite3
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.memo import Memo
from cisbop.query.fields import FIELDS, Field
from cisbop.query.filters import Comparison, Predicate, folded
from cisbop.store.records import DETAILS

T = TypeVar("T")

_MOST_KEPT = 256
_BISECT = {"<": bisect_left, "<=": bisect_right, ">": bisect_right, ">=": bisect_left}


class Column:
    """Values of one type, and the id of the file that has each. A distinct value is judged once.

    With `ignores_case`, a part of a text is looked for without regard to case.
    """

    def __init__(self, ids: Ints, values: Sequence[Any], *, ignores_case: bool = False) -> None:
        self.ids, self._ignores_case = ids, ignores_case
        self._first: dict[Any, int] = {}
        """By distinct value, the place where it first occurs."""
        places = map(self._first.setdefault, values, range(len(ids)))
        self._places = np.fromiter(places, np.intp, len(ids))

    def matching(self, predicate: Predicate) -> Ints:
        """The ids whose value meets a predicate, apart from its negation."""
        matches = np.zeros(len(self.ids), bool)
        matches[[self._first[each] for each in predicate.values if each in self._first]] = True
        if (part := predicate.contains) is not None:
            texts, places = self._texts
            matches[places] |= np.frombuffer(bytes([part in text for text in texts]), bool)
        for comparisons in predicate.ranges:
            matches[self._within(comparisons)] = True
        return self.ids.compress(matches[self._places])

    def _within(self, comparisons: Sequence[Comparison]) -> Ints:
        values, places = self._sorted
        if not values or isinstance(values[0], str) != isinstance(comparisons[0][1], str):
            return places[:0]
        low, high = 0, len(values)
        for sign, end in comparisons:
            at = _BISECT[sign](values, end, low, high)
            low, high = (low, at) if sign.startswith("<") else (at, high)
        return places[low:high]

    @cached_property
    def _sorted(self) -> tuple[list[Any], Ints]:
        values = sorted(self._first)
        return values, np.fromiter(map(self._first.get, values), np.intp, len(values))

    @cached_property
    def _texts(self) -> tuple[list[str], Ints]:
        texts = [*map(str, self._first)]
        places = np.fromiter(self._first.values(), np.intp, len(texts))
        return [*map(folded, texts)] if self._ignores_case else texts, places


class _Revised(NamedTuple, Generic[T]):
    """What was `loaded` holds for all files but the `changed`, for which there is the `recent`."""

    loaded: T
    changed: Ints
    recent: T


class FieldValues(NamedTuple):
    """One field of all files, whose ids are below `size`."""

    columns: _Revised[list[Column]]
    size: int

    def having(self) -> Mask:
        """By id, whether each file has a value."""
        return self._mask(lambda column: column.ids)

    def meeting(self, predicate: Predicate) -> Mask:
        """By id, whether any of a file's values meets a predicate, apart from its negation."""
        return self._mask(lambda column: column.matching(predicate))

    def _mask(self, ids_in: Callable[[Column], Ints]) -> Mask:
        loaded, changed, recent = self.columns
        mask = mask_of(self.size, map(ids_in, loaded))
        mask[changed] = False
        return mask | mask_of(self.size, map(ids_in, recent))


@dataclass
class _Load:
    """What was read, with the last record of `changes` at that time."""

    last: tuple[tuple[int, int], Any] | None = None


class LoadedColumns:
    """What one process has read, of any revision."""

    def __init__(self) -> None:
        self._loads = Memo(_MOST_KEPT)

    def revised(
        self, db: sqlite3.Connection, key: Hashable, read: Callable[[str], T]
    ) -> _Revised[T]:
        """`read` takes an SQL test that follows a file's id."""
        load = self._loads.get(key, _Load)
        # That record is gone after many changes, and is another in a library from a backup.
        query = "SELECT 1 FROM changes WHERE serial = ? AND mark = ?"
        if not ((last := load.last) and db.execute(query, last[0]).fetchone()):
            record = db.execute("SELECT max(serial), mark FROM changes").fetchone()
            last = load.last = record, read("NOT NULL")
        (serial, _), loaded = last
        since = f"FROM changes WHERE serial > {serial}"
        changed = integers(db.execute(f"SELECT group_concat(file) {since}").fetchone()[0])
        return _Revised(loaded, changed, read(f"IN (SELECT changes.file {since})"))


class Columns:
    """Of one revision. Each is read when it is first needed, through the caller's connection."""

    def __init__(self, loaded: LoadedColumns) -> None:
        self._loaded, self._kept = loaded, Memo(_MOST_KEPT)

    def rows(self, db: sqlite3.Connection) -> Ints:
        """By id, each picture's row in the vector files, and -1 for any other id."""

        def read(test: str) -> tuple[Ints, ...]:
            query = "SELECT group_concat(id), group_concat(row) FROM files WHERE row NOT NULL"
            return tuple(map(integers, db.execute(f"{query} AND id {test}").fetchone()))

        def by_id() -> Ints:
            loaded, changed, recent = self._loaded.revised(db, "rows", read)
            query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'files'"
            rows = np.full(db.execute(query).fetchone()[0] + 1, -1)
            for ids, values in (loaded, (changed, -1), recent):
                rows[ids] = values
            return rows

        return self._kept.get("rows", by_id)

    def newest_first(self, db: sqlite3.Connection) -> Ints:
        """All pictures' ids by capture date, with the undated ones last, and then by location."""
        query = """SELECT id FROM files LEFT JOIN details ON file = id WHERE row NOT NULL
            ORDER BY captured DESC NULLS LAST, location"""
        return self._kept.get(
            "order", lambda: np.fromiter((i for (i,) in db.execute(query)), np.intp)
        )

    def built_in(self, db: sqlite3.Connection, name: str) -> FieldValues:
        """One of `FIELDS`."""
        return self._values(db, ("built in", name), partial(_read_field, db, FIELDS[name]))

    def metadata(self, db: sqlite3.Connection, name: str) -> FieldValues:
        """One field of the items' metadata. An item may have several values. True is 1."""
        return self._values(db, ("metadata", name), partial(_read_metadata, db, name))

    def _values(
        self, db: sqlite3.Connection, key: Hashable, read: Callable[[str], list[Column]]
    ) -> FieldValues:
        size = len(self.rows(db))
        return self._kept.get(key, lambda: FieldValues(self._loaded.revised(db, key, read), size))


def integers(listed: str | None) -> Ints:
    """From `group_concat`, by which numbers reach NumPy many times quicker than as rows."""
    return np.fromstring(listed or "", np.intp, sep=",")


def mask_of(size: int, ids: Iterable[Ints]) -> Mask:
    mask = np.zeros(size, bool)
    for some in ids:
        mask[some] = True
    return mask


def _read_metadata(db: sqlite3.Connection, name: str, test: str) -> list[Column]:
    # Not as JSON, in which SQLite would round numbers to 15 digits.
    query = f"SELECT file, value FROM item_fields WHERE name = ? AND file {test}"
    found = db.execute(query, (name,)).fetchall()
    by_type = ([pair for pair in found if isinstance(pair[1], kind)] for kind in (str, int, float))
    return [
        Column(np.array([at for at, _ in pairs]), [value for _, value in pairs], ignores_case=True)
        for pairs in by_type
        if pairs
    ]


def _read_field(db: sqlite3.Connection, field: Field, test: str) -> list[Column]:
    ids, values, *others = _read_attributes(db, field.attributes, test)
    if field.derive:
        values = [*map(field.derive, values, *others)]
        if field.is_list:
            ids, values = ids.repeat([*map(len, values)]), [*chain.from_iterable(values)]
    if field.is_folded:  # In one piece, which is several times quicker.
        values = folded("\0".join(values)).split("\0")
    return [Column(ids, values)]


def _read_attributes(db: sqlite3.Connection, names: Sequence[str], test: str) -> tuple[Any, ...]:
    """The ids of the files that have these attributes of one table, and each attribute's values."""
    file, table = "file", "details"
    if names[0] == "keywords":
        table, names = "keywords", ["keyword"]
    elif names[0] not in DETAILS:
        file, table = ("file", "items") if names[0] == "key" else ("id", "files")
    # A location is a blob, which JSON cannot hold.
    lists = (
        "CAST(group_concat(location, char(0)) AS BLOB)"
        if name == "location"
        else f"json_group_array({name})"
        for name in names
    )
    ids, *found = db.execute(
        f"""SELECT group_concat({file}), {", ".join(lists)} FROM {table}
        WHERE {names[0]} NOT NULL AND {file} {test}"""
    ).fetchone()
    return integers(ids), *(
        os.fsdecode(each).split("\0") if isinstance(each, bytes) else json.loads(each or "[]")
        for each in found
    )
