"""Reading and writing the catalogue's records of files, items and feeds."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from cisbop.decoding.details import Details
from cisbop.query.fields import Entry
from cisbop.query.records import HIT_ATTRIBUTES

DETAILS = tuple(name for name in Details._fields if name != "keywords")
"""The columns of the table `details`. Keywords have a table of their own."""

_JOINS = "LEFT JOIN details ON details.file = files.id LEFT JOIN items ON items.file = files.id"
_EXPRESSIONS = {
    **{name: f"details.{name}" for name in DETAILS},
    "hash": "contents.hash",
    "keywords": "(SELECT json_group_array(keyword) FROM keywords WHERE keywords.file = files.id)",
    "key": "items.key",
    "metadata": "items.metadata",
}
_LOCATION, _KEYWORDS, _METADATA = map(Entry._fields.index, ("location", "keywords", "metadata"))


def _select(attributes: Iterable[str]) -> str:
    return "SELECT " + ", ".join(_EXPRESSIONS.get(name, f"files.{name}") for name in attributes)


ENTRIES = f"{_select(Entry._fields)} FROM files JOIN contents USING (row) {_JOINS}"
HITS = f"""{_select(["row", *HIT_ATTRIBUTES])}
    FROM json_each(?) CROSS JOIN files ON row = value {_JOINS}"""
"""For a JSON list of rows, what their hits show. It is several times quicker than whole entries."""


def as_entry(found: tuple[Any, ...]) -> Entry:
    """From a row of `ENTRIES`."""
    values = list(found)
    values[_LOCATION] = os.fsdecode(found[_LOCATION])
    values[_KEYWORDS] = tuple(json.loads(found[_KEYWORDS]))
    values[_METADATA] = found[_METADATA] and json.loads(found[_METADATA])
    return Entry._make(values)


def as_hit_attributes(found: tuple[Any, ...]) -> tuple[Any, ...]:
    """From a row of `HITS`."""
    return os.fsdecode(found[1]), *found[2:-1], found[-1] and json.loads(found[-1])


def set_file(
    db: sqlite3.Connection,
    location: str,
    size: int,
    stamp: str | None,
    row: int | None,
    skipped: str | None = None,
) -> int:
    """Add or change the file at a location, and return its id."""
    ((file,),) = db.execute(
        """INSERT INTO files (location, size, stamp, row, skipped, width, height)
        SELECT ?, ?, ?, row, skipped, width, height
        FROM (SELECT ? AS row, ? AS skipped) LEFT JOIN contents USING (row) WHERE true
        ON CONFLICT (location) DO UPDATE SET (size, stamp, row, skipped, width, height) = (
            excluded.size, excluded.stamp, excluded.row, excluded.skipped,
            excluded.width, excluded.height
        )
        RETURNING id""",
        (os.fsencode(location), size, stamp, row, skipped),
    )
    return int(file)


def set_details(db: sqlite3.Connection, file: int, details: Details | None) -> bool:
    """Store a picture's details, or with None drop them. Returns whether they have changed."""
    stored = _stored_details(db, file)
    if stored == (details and details._replace(keywords=tuple(sorted({*details.keywords})))):
        return False
    if stored:
        db.execute("DELETE FROM details WHERE file = ?", (file,))
        db.execute("DELETE FROM keywords WHERE file = ?", (file,))
    if details:
        insert = (
            f"INSERT INTO details (file, {', '.join(DETAILS)}) VALUES (?{', ?' * len(DETAILS)})"
        )
        db.execute(insert, (file, *(getattr(details, name) for name in DETAILS)))
        keywords = [(file, keyword) for keyword in details.keywords]
        db.executemany("INSERT OR IGNORE INTO keywords (file, keyword) VALUES (?, ?)", keywords)
    return True


def count_unread(db: sqlite3.Connection, details: Iterable[str] = Details._fields) -> int:
    """The pictures of which one of these details has not been read since a migration."""
    found = db.execute(
        """SELECT count(*) FROM rereads CROSS JOIN details USING (file) WHERE EXISTS (
            SELECT 1 FROM json_each(?) WHERE format IS NULL OR instr(unread, json_quote(value))
        )""",  # Of format 1's pictures, only the date is known.
        (json.dumps([name for name in details if name in Details._fields]),),
    )
    return int(found.fetchone()[0])


def _stored_details(db: sqlite3.Connection, file: int) -> Details | None:
    query = f"SELECT {', '.join(DETAILS)} FROM details WHERE file = ?"
    for values in db.execute(query, (file,)).fetchall():
        found = db.execute("SELECT keyword FROM keywords WHERE file = ?", (file,))
        keywords = tuple(sorted(keyword for (keyword,) in found))
        return Details(**dict(zip(DETAILS, values, strict=True)), keywords=keywords)
    return None


class StoredItem(NamedTuple):
    id: int
    row: int
    metadata: str
    """As JSON."""


def find_item(db: sqlite3.Connection, key: str) -> StoredItem | None:
    query = "SELECT id, row, metadata FROM items JOIN files ON id = file WHERE key = ?"
    found = db.execute(query, (key,)).fetchone()
    return StoredItem(*found) if found else None


def add_item(db: sqlite3.Connection, file: int, key: str) -> None:
    db.execute("INSERT INTO items (file, key) VALUES (?, ?)", (file, key))


def set_metadata(db: sqlite3.Connection, file: int, metadata: Mapping[str, Any]) -> bool:
    """Returns whether it has changed."""
    update = "UPDATE items SET metadata = :text WHERE file = :file AND metadata != :text"
    return bool(db.execute(update, {"text": as_json(metadata), "file": file}).rowcount)


def count_replacement(db: sqlite3.Connection) -> None:
    """Note that an item has left its row for another. A trigger does so for a deletion."""
    db.execute("UPDATE library SET reclaimable = reclaimable + 1")


def remove_item(db: sqlite3.Connection, file: int) -> None:
    db.execute("DELETE FROM files WHERE id = ?", (file,))


def count_items(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM items").fetchone()[0])


def as_json(metadata: Mapping[str, Any]) -> str:
    return json.dumps(metadata, ensure_ascii=False, separators=(",", ":"))


class FedItem(NamedTuple):
    """`picture` is the location that the item's picture was read from, and `stamp` its state."""

    file: int
    picture: str
    stamp: str
    metadata: dict[str, object]


def known_feeds(db: sqlite3.Connection) -> dict[str, bool]:
    """By location, whether each feed ended with a line break when it was last accepted."""
    found = db.execute("SELECT location, ends_line FROM feeds JOIN sources ON id = source")
    return {os.fsdecode(location): bool(ends_line) for location, ends_line in found}


def set_feed(db: sqlite3.Connection, source: int, *, ends_line: bool) -> None:
    db.execute("REPLACE INTO feeds (source, ends_line) VALUES (?, ?)", (source, ends_line))


def items_of_feed(db: sqlite3.Connection, source: int) -> dict[str, FedItem]:
    """A feed's items, by key."""
    found = db.execute(
        """SELECT key, file, picture, stamp, metadata
        FROM members JOIN fed USING (file) JOIN items USING (file) WHERE source = ?""",
        (source,),
    )
    return {
        key: FedItem(file, os.fsdecode(picture), stamp, json.loads(metadata))
        for key, file, picture, stamp, metadata in found
    }


def set_fed_item(db: sqlite3.Connection, source: int, file: int, picture: str, stamp: str) -> None:
    db.execute("INSERT OR IGNORE INTO members (source, file) VALUES (?, ?)", (source, file))
    db.execute(
        "REPLACE INTO fed (file, picture, stamp) VALUES (?, ?, ?)",
        (file, os.fsencode(picture), stamp),
    )


def keys_of_no_feed(db: sqlite3.Connection) -> set[str]:
    """The keys of the items that a program has put."""
    return {
        key
        for (key,) in db.execute("SELECT key FROM items WHERE file NOT IN (SELECT file FROM fed)")
    }


def release_item(db: sqlite3.Connection, file: int) -> None:
    """Take an item out of its feeds, which then neither change nor delete it."""
    db.execute("DELETE FROM members WHERE file = ?", (file,))
    db.execute("DELETE FROM fed WHERE file = ?", (file,))
