"""Writing the catalogue's record of a file, and of the details of its picture."""

import json
import os
import sqlite3
from collections.abc import Iterable

from cisbop.decoding.details import Details
from cisbop.store.entries import DETAILS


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
