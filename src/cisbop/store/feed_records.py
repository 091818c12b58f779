"""The catalogue's record of feeds, and of the items that each has put."""

import json
import os
import sqlite3
from typing import NamedTuple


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
