"""Applying a filter to the catalogue, and the values and folders that it can name."""

import os
import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.query.facets import Facets, make_facets
from cisbop.query.fields import FIELDS, check_applicable, demands_value, predicates
from cisbop.query.filters import Condition, Filter, Predicate, Value, folded
from cisbop.sources.locations import is_inside, separator, span
from cisbop.store.columns import Column, Columns, integers, mask_of


def metadata_fields(db: sqlite3.Connection) -> list[str]:
    """The names in any item's metadata, found by one look-up each rather than by a scan."""
    names: list[str] = []
    (name,) = db.execute("SELECT min(name) FROM item_fields").fetchone()
    while name is not None:
        names.append(name)
        (name,) = db.execute("SELECT min(name) FROM item_fields WHERE name > ?", (name,)).fetchone()
    return names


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
        passes &= mask_of(len(rows), inside)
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
    return Selection(passes, rows.compress(passes), undated)


def _apply(db: sqlite3.Connection, columns: Columns, condition: Condition) -> tuple[Mask, Mask]:
    """By id, whether each file meets a condition, and whether it has a value for its field."""
    size, field = len(columns.rows(db)), condition.field
    built_in, of_metadata = predicates(condition, metadata_fields(db))
    meets, has_value = np.zeros((2, size), bool)
    if built_in:
        values = columns.built_in(db, field)
        has_value, meets = values.having(), values.meeting(built_in)
        meets[~has_value] = _is_met_by(FIELDS[field].missing, built_in)
        meets ^= built_in.is_negated
    if of_metadata:
        values = columns.metadata(db, field)
        has_field, own = values.having(), values.meeting(of_metadata)
        own[~has_field] = None in of_metadata.values
        own ^= of_metadata.is_negated
        meets = np.where(has_field, own, meets) if built_in else own
        has_value |= has_field
    return meets, has_value


def _is_met_by(value: Value, predicate: Predicate) -> bool:
    if value is None:
        return None in predicate.values
    return len(Column(np.zeros(1, int), [value]).matching(predicate)) > 0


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
