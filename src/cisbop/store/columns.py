"""The catalogue's fields as arrays, on which a filter is many times quicker than in SQL."""

import json
import os
import sqlite3
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Ints
from cisbop.query.predicates import folded

T = TypeVar("T")

# For each built-in field: the file's id, the value, and where both are. No value is NULL.
_PICTURES = "files WHERE row NOT NULL"
_SHAPE = """CASE WHEN width > height THEN 'landscape'
    WHEN width < height THEN 'portrait' ELSE 'square' END"""
_SOURCES = {
    "taken": ("file", "captured", "details WHERE captured NOT NULL"),
    "camera": ("file", "camera", "details WHERE camera NOT NULL"),
    "lens": ("file", "lens", "details WHERE lens NOT NULL"),
    "rating": ("file", "rating", "details WHERE rating NOT NULL"),
    "format": ("file", "format", "details WHERE format NOT NULL"),
    "keyword": ("file", "keyword", "keywords"),
    "key": ("file", "key", "items"),
    "shape": ("id", _SHAPE, _PICTURES),
    "width": ("id", "width", _PICTURES),
    "height": ("id", "height", _PICTURES),
    "megapixels": ("id", "width * height / 1e6", _PICTURES),
    "bytes": ("id", "size", _PICTURES),
}
_FOLDED = ("camera", "lens", "format", "keyword")


class Column(NamedTuple):
    """Values of one type, as Python objects, and the id of the file that has each."""

    ids: Ints
    values: NDArray[np.object_]

    def folded(self) -> "Column":
        """With its texts folded, each distinct one just once."""
        texts = {text: folded(text) for text in set(self.values)}
        return Column(self.ids, _objects([texts[text] for text in self.values]))


class MetadataColumns(NamedTuple):
    """One field of the items' metadata, whose values may be of any type. True is the number 1."""

    texts: Column
    numbers: Column


class Columns:
    """Of one revision. Each is read when it is first needed, through the caller's connection."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def rows(self, db: sqlite3.Connection) -> Ints:
        """By id, each picture's row in the vector files, and -1 for any other id."""

        def read() -> Ints:
            found = db.execute(f"SELECT group_concat(id), group_concat(row) FROM {_PICTURES}")
            ids, rows = map(integers, found.fetchone())
            (last,) = db.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
            by_id = np.full(last + 1, -1)
            by_id[ids] = rows
            return by_id

        return self._once("rows", read)

    def newest_first(self, db: sqlite3.Connection) -> Ints:
        """All pictures' ids by capture date, with the undated ones last, and then by location."""
        query = """SELECT id FROM files LEFT JOIN details ON file = id WHERE row NOT NULL
            ORDER BY captured DESC NULLS LAST, location"""
        return self._once("order", lambda: np.fromiter((i for (i,) in db.execute(query)), np.intp))

    def built_in(self, db: sqlite3.Connection, field: str) -> Column:
        """One of `predicates.FIELDS`, for the files that have a value."""

        def read() -> Column:
            column = _read_names(db) if field == "name" else _read(db, *_SOURCES[field])
            return column.folded() if field in _FOLDED else column

        return self._once(("built in", field), read)

    def metadata(self, db: sqlite3.Connection, field: str) -> MetadataColumns:
        def read() -> MetadataColumns:
            # Not as JSON, in which SQLite would round numbers to 15 digits.
            found = db.execute(
                "SELECT file, value FROM item_fields WHERE name = ?", (field,)
            ).fetchall()
            texts, numbers = (
                [pair for pair in found if isinstance(pair[1], kind)] for kind in (str, int | float)
            )
            return MetadataColumns(_of_pairs(texts), _of_pairs(numbers))

        return self._once(("metadata", field), read)

    def _once(self, key: Hashable, read: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = read()
        value: T = self._kept[key]
        return value


def metadata_fields(db: sqlite3.Connection) -> list[str]:
    """The names in any item's metadata, found by one look-up each rather than by a scan."""
    names: list[str] = []
    (name,) = db.execute("SELECT min(name) FROM item_fields").fetchone()
    while name is not None:
        names.append(name)
        (name,) = db.execute("SELECT min(name) FROM item_fields WHERE name > ?", (name,)).fetchone()
    return names


def integers(listed: str | None) -> Ints:
    """From `group_concat`, by which numbers reach NumPy many times quicker than as rows."""
    return np.fromstring(listed or "", np.intp, sep=",")


def _read(db: sqlite3.Connection, file: str, value: str, table: str) -> Column:
    query = f"SELECT group_concat({file}), json_group_array({value}) FROM {table}"
    ids, values = db.execute(query).fetchone()
    return Column(integers(ids), _objects(json.loads(values)))


def _read_names(db: sqlite3.Connection) -> Column:
    query = (
        f"SELECT group_concat(id), CAST(group_concat(location, char(0)) AS BLOB) FROM {_PICTURES}"
    )
    ids, joined = db.execute(query).fetchone()
    locations = folded(os.fsdecode(joined)).replace(os.sep, "/").split("\0") if joined else []
    return Column(integers(ids), _objects([each.rpartition("/")[2] for each in locations]))


def _of_pairs(pairs: list[tuple[int, Any]]) -> Column:
    ids = np.array([file for file, _ in pairs], np.intp)
    return Column(ids, _objects([value for _, value in pairs]))


def _objects(values: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))
