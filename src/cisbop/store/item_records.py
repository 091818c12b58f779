"""The catalogue's record of items: the pictures that were put under a caller's own keys."""

import json
import sqlite3
from collections.abc import Mapping
from typing import Any, NamedTuple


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
