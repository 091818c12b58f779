"""The values that pictures can be filtered by, and applying a filter to them.

Fields are read into arrays, on which a filter is many times quicker than in SQL.
"""

import json
import operator
import os
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Ints, Mask
from cisbop.memo import Memo
from cisbop.query.facets import Facets, make_facets
from cisbop.query.fields import FIELDS, Field, check_applicable, demands_value, predicates
from cisbop.query.filters import Condition, Filter, Predicate, Value, folded
from cisbop.sources.locations import is_inside, separator, span
from cisbop.store.records import DETAILS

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
    """One field of the items' metadata. An item may have several values, of any type. True is 1."""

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


_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Selection(NamedTuple):
    """The pictures that pass a filter."""

    passes: Mask
    """By id."""
    rows: Ints
    """The row of each picture that passes."""
    undated: int
    """The pictures that were left out only because they have no capture date."""


def select(db: sqlite3.Connection, columns: Columns, chosen: Filter) -> Selection:
    """Apply a filter whose folders are canonical locations."""
    rows = columns.rows(db)
    passes, is_undated = rows >= 0, np.zeros(len(rows), bool)
    if chosen.folders:
        query = "SELECT group_concat(id) FROM files WHERE location >= ? AND location < ?"
        inside = [integers(db.execute(query, span(each)).fetchone()[0]) for each in chosen.folders]
        passes &= _mask(len(rows), *inside)
    for condition in chosen.conditions:
        meets, has_value = _apply(db, columns, condition)
        if demands_value(condition):
            is_undated |= ~has_value
            meets |= ~has_value
        passes &= meets
    undated = int(np.count_nonzero(passes & is_undated))
    passes &= ~is_undated

    def is_met(condition: Condition) -> bool:
        return bool(_apply(db, columns, condition)[0][rows >= 0].any())

    if chosen.conditions:
        check_applicable(chosen, metadata_fields(db), is_met, found_any=bool(passes.any()))
    return Selection(passes, rows[passes], undated)


def _apply(db: sqlite3.Connection, columns: Columns, condition: Condition) -> tuple[Mask, Mask]:
    """By id, whether each file meets a condition, and whether it has a value for its field."""
    size, field = len(columns.rows(db)), condition.field
    built_in, of_metadata = predicates(condition, metadata_fields(db))
    meets, has_value = np.zeros((2, size), bool)
    if built_in:
        column = columns.built_in(db, field)
        has_value = _mask(size, column.ids)
        meets = _mask(size, _matching(column, built_in))
        meets[~has_value] = _is_met_by(FIELDS[field].missing, built_in)
        meets ^= built_in.is_negated
    if of_metadata:
        texts, numbers = columns.metadata(db, field)
        has_field = _mask(size, texts.ids, numbers.ids)
        texts = texts.folded() if of_metadata.contains else texts
        own = _mask(size, _matching(texts, of_metadata), _matching(numbers, of_metadata))
        own[~has_field] = None in of_metadata.values
        own ^= of_metadata.is_negated
        meets = np.where(has_field, own, meets) if built_in else own
        has_value |= has_field
    return meets, has_value


def _matching(column: Column, predicate: Predicate) -> Ints:
    """The ids whose value meets a predicate, apart from its negation."""
    ids, values = column
    matches = np.zeros(len(ids), bool)
    is_text = bool(len(ids)) and isinstance(values[0], str)
    if wanted := set(predicate.values):
        matches |= np.fromiter(map(wanted.__contains__, values), bool, len(ids))
    if (text := predicate.contains) is not None:
        matches |= np.fromiter([text in str(value) for value in values], bool, len(ids))
    for comparisons in predicate.ranges:
        if isinstance(comparisons[0][1], str) == is_text:
            matches |= np.all([_OPERATORS[sign](values, end) for sign, end in comparisons], axis=0)
    return ids[matches]


def _is_met_by(value: Value, predicate: Predicate) -> bool:
    if value is None:
        return None in predicate.values
    return len(_matching(Column(np.zeros(1, int), np.array([value], object)), predicate)) > 0


def _mask(size: int, *ids: Ints) -> Mask:
    mask = np.zeros(size, bool)
    for some in ids:
        mask[some] = True
    return mask


_OF_PICTURES = "JOIN files ON files.id = file WHERE files.row NOT NULL"


@dataclass(frozen=True)
class FolderSummary:
    """A folder, and the number of pictures in it and in the folders below it."""

    location: str
    name: str
    count: int
    has_children: bool


def read_facets(db: sqlite3.Connection) -> Facets:
    def counted(column: str) -> sqlite3.Cursor:
        table = "keywords" if column == "keyword" else "details"
        return db.execute(f"SELECT {column}, count(*) FROM {table} {_OF_PICTURES} GROUP BY 1")

    details = map(counted, ("substr(captured, 1, 4)", "camera", "lens", "keyword", "format"))
    found = db.execute(
        "SELECT name, value, is_truth, count(DISTINCT file) FROM item_fields GROUP BY 1, 2, 3"
    )
    metadata = ((name, bool(value) if truth else value, n) for name, value, truth, n in found)
    return make_facets([*details], metadata, metadata_fields(db))


def top_folders(db: sqlite3.Connection) -> list[FolderSummary]:
    """The sources that hold pictures and lie in no other. A single file stands for its folder."""
    sources = db.execute(
        """SELECT sources.location, files.id FROM sources
        LEFT JOIN files ON files.location = sources.location AND files.row NOT NULL"""
    )
    folders = {
        _parent(os.fsdecode(location)) if is_file else os.fsdecode(location)
        for location, is_file in sources
    }
    tops: list[str] = []
    for folder in sorted(folders, key=span):
        if not (tops and is_inside(folder, tops[-1])):
            tops.append(folder)
    summaries = (_summary(db, folder) for folder in tops)
    return [summary for summary in summaries if summary.count]


def subfolders(db: sqlite3.Connection, folder: str) -> list[FolderSummary]:
    """The folders with pictures that lie directly in `folder`."""
    low, high = span(folder)
    found = db.execute(
        """SELECT substr(path, 1, instr(path, :slash) - 1) AS name, count(*),
            max(instr(substr(path, instr(path, :slash) + 1), :slash))
        FROM (
            SELECT substr(location, length(:low) + 1) AS path FROM files
            WHERE location >= :low AND location < :high AND row NOT NULL
        ) WHERE instr(path, :slash) GROUP BY name""",
        {"low": low, "high": high, "slash": low[-1:]},
    )
    summaries = [
        FolderSummary(os.fsdecode(low + name), os.fsdecode(name), count, bool(deeper))
        for name, count, deeper in found
    ]
    return sorted(summaries, key=lambda summary: folded(summary.name))


def _summary(db: sqlite3.Connection, folder: str) -> FolderSummary:
    low, high = span(folder)
    count, deeper = db.execute(
        """SELECT count(*), max(instr(substr(location, length(:low) + 1), :slash)) FROM files
        WHERE location >= :low AND location < :high AND row NOT NULL""",
        {"low": low, "high": high, "slash": low[-1:]},
    ).fetchone()
    name = folder.rpartition(separator(folder))[2] or folder
    return FolderSummary(folder, name, count, bool(deeper))


def _parent(location: str) -> str:
    slash = separator(location)
    return location.rpartition(slash)[0] or slash
