"""The catalogue's record of one picture file, and the SQL that reads it."""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple


class Entry(NamedTuple):
    """One picture file in the catalogue. Copies of it have the same `hash` and `row`."""

    id: int
    location: str
    size: int
    stamp: str | None
    row: int
    hash: bytes
    width: int
    height: int
    captured: str | None
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    format: str | None = None
    keywords: tuple[str, ...] = ()
    key: str | None = None
    metadata: Mapping[str, Any] | None = None

    def __hash__(self) -> int:
        """Its metadata is a dict, which has no hash."""
        return hash((self.id, self.location, self.hash))


class Placement(NamedTuple):
    """What a hit needs to know of an entry. It is quicker to fetch than the whole entry."""

    row: int
    location: bytes
    id: int
    width: int
    height: int
    captured: str | None
    key: str | None
    metadata: str | None


JOINS = "LEFT JOIN details ON details.file = files.id LEFT JOIN items ON items.file = files.id"
ENTRIES = f"""
    SELECT files.id, files.location, files.size, files.stamp, files.row, contents.hash,
        files.width, files.height, details.captured, camera, lens, rating, format,
        (SELECT json_group_array(keyword) FROM keywords WHERE keywords.file = files.id),
        items.key, items.metadata
    FROM files JOIN contents USING (row) {JOINS}"""


def as_entry(fields: tuple[Any, ...]) -> Entry:
    """From a row of `ENTRIES`."""
    entry_id, location, *plain, keywords, key, metadata = fields
    return Entry._make(
        [
            *(entry_id, os.fsdecode(location), *plain),
            *(tuple(json.loads(keywords)), key, metadata and json.loads(metadata)),
        ]
    )
