"""The catalogue's fields as arrays, on which a filter is many times quicker than in SQL."""

import json
import os
import sqlite3
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Ints
from cisbop.memo import Memo
from cisbop.query.fields import FIELDS, Field
from cisbop.query.predicates import folded
from cisbop.store.entries import DETAILS

_PICTURES = "files WHERE row NOT NULL"
_MOST_KEPT = 256


class Column(NamedTuple):
    """Values of one type, as Python objects, and the id of the file that has each."""

    ids: Ints
    values: NDArray[np.object_]

    def folded(self) -> "Column":
        """Its texts are folded in one piece, which is several times quicker."""
        texts = folded("\0".join(self.values.tolist())).split("\0")
        return Column(self.ids, _objects(texts[: len(self.ids)]))


class MetadataColumns(NamedTuple):
    """One field of the items' metadata, whose values may be of any type. True is the number 1."""

    texts: Column
    numbers: Column


class Columns:
    """Of one revision. Each is read when it is first needed, through the caller's connection."""

    def __init__(self) -> None:
        self._kept = Memo(_MOST_KEPT)

    def rows(self, db: sqlite3.Connection) -> Ints:
        """By id, each picture's row in the vector files, and -1 for any other id."""

        def read() -> Ints:
            found = db.execute(f"SELECT group_concat(id), group_concat(row) FROM {_PICTURES}")
            ids, rows = map(integers, found.fetchone())
            (last,) = db.execute("SELECT coalesce(max(id), 0) FROM files").fetchone()
            by_id = np.full(last + 1, -1)
            by_id[ids] = rows
            return by_id

        return self._kept.get("rows", read)

    def newest_first(self, db: sqlite3.Connection) -> Ints:
        """All pictures' ids by capture date, with the undated ones last, and then by location."""
        query = """SELECT id FROM files LEFT JOIN details ON file = id WHERE row NOT NULL
            ORDER BY captured DESC NULLS LAST, location"""
        return self._kept.get(
            "order", lambda: np.fromiter((i for (i,) in db.execute(query)), np.intp)
        )

    def built_in(self, db: sqlite3.Connection, name: str) -> Column:
        """One of `FIELDS`, for the files that have a value."""
        return self._kept.get(("built in", name), lambda: _read_field(db, FIELDS[name]))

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

        return self._kept.get(("metadata", field), read)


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


def _read_field(db: sqlite3.Connection, field: Field) -> Column:
    ids, values, *others = _read_attributes(db, field.attributes)
    if field.derive:
        values = [*map(field.derive, values, *others)]
        if field.is_list:
            ids, values = ids.repeat([*map(len, values)]), [*chain.from_iterable(values)]
    column = Column(ids, _objects(values))
    return column.folded() if field.is_folded else column


def _read_attributes(db: sqlite3.Connection, names: Sequence[str]) -> tuple[Any, ...]:
    """The ids of the files that have these attributes of one table, and each attribute's values."""
    file, table = "file", f"details WHERE {names[0]} NOT NULL"
    if names[0] == "keywords":
        table, names = "keywords", ["keyword"]
    elif names[0] not in DETAILS:
        file, table = ("file", "items") if names[0] == "key" else ("id", _PICTURES)
    # A location is a blob, which JSON cannot hold.
    lists = (
        "CAST(group_concat(location, char(0)) AS BLOB)"
        if name == "location"
        else f"json_group_array({name})"
        for name in names
    )
    query = f"SELECT group_concat({file}), {', '.join(lists)} FROM {table}"
    ids, *found = db.execute(query).fetchone()
    return integers(ids), *(
        os.fsdecode(each).split("\0") if isinstance(each, bytes) else json.loads(each or "[]")
        for each in found
    )


def _of_pairs(pairs: list[tuple[int, Any]]) -> Column:
    ids = np.array([file for file, _ in pairs], np.intp)
    return Column(ids, _objects([value for _, value in pairs]))


def _objects(values: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object, len(values))
