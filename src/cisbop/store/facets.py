"""The values by which a library's pictures can be filtered, each with its number of pictures."""

import os
import sqlite3
from collections import Counter
from dataclasses import dataclass

from cisbop.query.fields import FIELDS
from cisbop.query.predicates import folded
from cisbop.sources.locations import is_inside, separator, span
from cisbop.store.columns import metadata_fields

_PICTURES = "JOIN files ON files.id = file WHERE files.row NOT NULL"


@dataclass(frozen=True)
class FacetValue:
    """A value of a field, and the number of pictures that have it."""

    value: str
    count: int


@dataclass(frozen=True)
class Facets:
    """The years, latest first, and the other fields' values, commonest first."""

    years: list[FacetValue]
    cameras: list[FacetValue]
    lenses: list[FacetValue]
    keywords: list[FacetValue]
    formats: list[FacetValue]
    fields: list[str]
    """All that a condition may name, the fields of items' metadata included."""


@dataclass(frozen=True)
class FolderSummary:
    """A folder, and the number of pictures in it and in the folders below it."""

    location: str
    name: str
    count: int
    has_children: bool


def read_facets(db: sqlite3.Connection) -> Facets:
    years = _counted(db, "details", "substr(captured, 1, 4)")
    return Facets(
        sorted(years, key=lambda year: year.value, reverse=True),
        _counted(db, "details", "camera"),
        _counted(db, "details", "lens"),
        _counted(db, "keywords", "keyword"),
        _counted(db, "details", "format"),
        list(dict.fromkeys([*FIELDS, *metadata_fields(db)])),
    )


def _counted(db: sqlite3.Connection, table: str, column: str) -> list[FacetValue]:
    """Spellings that a filter takes for one value are counted as one, under the commonest."""
    found = db.execute(
        f"""SELECT {column} AS spelling, count(*) AS files FROM {table} {_PICTURES}
        AND spelling != '' GROUP BY spelling ORDER BY files DESC, spelling"""
    )
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for spelling, files in found:
        counts[spellings.setdefault(folded(spelling), spelling)] += files
    return [FacetValue(*counted) for counted in counts.most_common()]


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
