"""A query's filter as SQL over the catalogue's table of files."""

import json
import os
import sqlite3
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.query.conditions import Condition, Filter
from cisbop.query.predicates import Predicate, folded, predicates
from cisbop.sources.locations import separator

DETAILS = "LEFT JOIN details ON details.file = files.id"

_COLUMNS = {
    "taken": "details.captured",
    "camera": "folded(details.camera)",
    "lens": "folded(details.lens)",
    "rating": "coalesce(details.rating, 0)",
    "format": "folded(details.format)",
    "shape": """CASE WHEN files.width > files.height THEN 'landscape'
        WHEN files.width < files.height THEN 'portrait' ELSE 'square' END""",
    "width": "files.width",
    "height": "files.height",
    "megapixels": "files.width * files.height / 1e6",
    "bytes": "files.size",
    "name": "folded_name(files.location)",
    "key": "coalesce((SELECT key FROM items WHERE items.file = files.id), '')",
}


class Selection(NamedTuple):
    """The pictures that pass a filter."""

    passes: Mask
    """By id. Ids past its end do not pass."""
    rows: Ints
    """The row of each picture that passes."""
    undated: int
    """The pictures that would pass, had they a capture date that the filter accepts."""

    def holds(self, entry_id: int) -> bool:
        return entry_id < len(self.passes) and bool(self.passes[entry_id])


class FilterSql:
    """A filter as expressions over `files` and `details`, with named `parameters`.

    `dates` holds the conditions on the capture date, and is NULL for an undated file. `others`
    holds the rest.
    """

    def __init__(self, db: sqlite3.Connection, chosen: Filter) -> None:
        self.parameters: dict[str, object] = {}
        self._metadata_fields = metadata_fields(db) if chosen.conditions else []
        dates, others = ["1"], ["files.row NOT NULL"]
        if chosen.folders:
            others.append(_any([self._inside(folder) for folder in chosen.folders]))
        for condition in chosen.conditions:
            (dates if condition.field == "taken" else others).append(self._condition(condition))
        self.dates, self.others = " AND ".join(dates), " AND ".join(others)

    @property
    def whole(self) -> str:
        return f"{self.others} AND {self.dates}"

    def _inside(self, folder: str) -> str:
        low, high = map(self._bound, span(folder))
        return f"files.location >= {low} AND files.location < {high}"

    def _condition(self, condition: Condition) -> str:
        built_in, of_metadata = predicates(condition, self._metadata_fields)
        if built_in and not of_metadata:
            return self._built_in(condition.field, built_in)
        assert of_metadata
        having = f"SELECT file FROM item_fields WHERE name = {self._bound(condition.field)}"
        matches = _among(f"{having} AND {self._test('value', of_metadata)}", of_metadata)
        if not built_in:
            return matches
        otherwise = self._built_in(condition.field, built_in)
        return f"CASE WHEN files.id IN ({having}) THEN {matches} ELSE {otherwise} END"

    def _built_in(self, field: str, predicate: Predicate) -> str:
        if field == "keyword":
            test = self._test("folded(keyword)", predicate)
            return _among(f"SELECT file FROM keywords WHERE {test}", predicate)
        return ("NOT " if predicate.is_negated else "") + self._test(_COLUMNS[field], predicate)

    def _test(self, column: str, predicate: Predicate) -> str:
        """Whether `column` meets the predicate, apart from its negation."""
        tests = []
        if predicate.values:
            values = self._bound(json.dumps(predicate.values))
            tests.append(f"{column} IN (SELECT atom FROM json_each({values}))")
        if None in predicate.values:
            tests.append(f"{column} IS NULL")
        if predicate.contains is not None:
            text = "folded(value)" if column == "value" else column
            tests.append(f"instr({text}, {self._bound(predicate.contains)})")
        for comparisons in predicate.ranges:
            all_of = [f"{column} {operator} {self._bound(end)}" for operator, end in comparisons]
            if column == "value":  # Metadata may mix types, and SQLite sorts text after numbers.
                is_text = isinstance(comparisons[0][1], str)
                all_of.append(f"typeof(value) {'=' if is_text else '!='} 'text'")
            tests.append(" AND ".join(all_of))
        return _any(tests)

    def _bound(self, value: object) -> str:
        name = f"filter{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"


def select(db: sqlite3.Connection, chosen: Filter) -> Selection:
    """Apply a filter to every file."""
    sql = FilterSql(db, chosen)
    # As two long texts, the numbers reach NumPy many times quicker than as rows.
    ids, rows, undated = db.execute(
        f"""SELECT group_concat(id) FILTER (WHERE in_time),
            group_concat(row) FILTER (WHERE in_time),
            count(*) FILTER (WHERE in_time IS NULL)
        FROM (
            SELECT files.id, files.row, {sql.dates} AS in_time
            FROM files {DETAILS if "details." in sql.whole else ""} WHERE {sql.others}
        )""",
        sql.parameters,
    ).fetchone()
    ids, rows = (np.fromstring(text or "", np.intp, sep=",") for text in (ids, rows))
    return Selection(np.bincount(ids).astype(bool), rows, undated)


def metadata_fields(db: sqlite3.Connection) -> list[str]:
    """The names in any item's metadata, found by one look-up each rather than by a scan."""
    names: list[str] = []
    (name,) = db.execute("SELECT min(name) FROM item_fields").fetchone()
    while name is not None:
        names.append(name)
        (name,) = db.execute("SELECT min(name) FROM item_fields WHERE name > ?", (name,)).fetchone()
    return names


def span(folder: str | None) -> tuple[bytes, bytes]:
    """The half-open range of the locations inside a folder, or with None of all."""
    if folder is None:
        return b"", b"\xff"
    slash = separator(folder)
    stem = os.fsencode(folder.rstrip(slash))
    return stem + slash.encode(), stem + bytes([ord(slash) + 1])


def add_functions(db: sqlite3.Connection) -> None:
    """Teach a connection to fold the case of all letters: SQLite's own `lower` knows only ASCII."""
    db.create_function("folded", 1, _folded_value, deterministic=True)
    db.create_function("folded_name", 1, _folded_name, deterministic=True)


@lru_cache(maxsize=1 << 14, typed=True)
def _folded_value(value: object) -> str:
    return "" if value is None else folded(str(value))


def _folded_name(location: bytes) -> str:
    return folded(location.decode(errors="replace").replace(os.sep, "/").rpartition("/")[2])


def _among(ids: str, predicate: Predicate) -> str:
    return f"files.id {'NOT IN' if predicate.is_negated else 'IN'} ({ids})"


def _any(tests: list[str]) -> str:
    """Paired off level by level, since SQLite limits the depth of an expression."""
    if len(tests) > 2:
        tests = [_any(tests[: len(tests) // 2]), _any(tests[len(tests) // 2 :])]
    return f"({' OR '.join(tests) or 0})"
