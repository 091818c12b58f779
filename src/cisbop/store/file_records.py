"""Writing the catalogue's record of a file, and of the details of its picture."""

import os
import sqlite3

from cisbop.decoding.details import Details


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
        db.execute(
            """INSERT INTO details (file, captured, camera, lens, rating, format)
            VALUES (?, ?, ?, ?, ?, ?)""",
            (file, details.captured, details.camera, details.lens, details.rating, details.format),
        )
        keywords = [(file, keyword) for keyword in details.keywords]
        db.executemany("INSERT OR IGNORE INTO keywords (file, keyword) VALUES (?, ?)", keywords)
    return True


def count_unread(db: sqlite3.Connection) -> int:
    """The pictures of which a migration knew only the date."""
    query = "SELECT count(*) FROM rereads CROSS JOIN details USING (file) WHERE format IS NULL"
    return int(db.execute(query).fetchone()[0])


def _stored_details(db: sqlite3.Connection, file: int) -> Details | None:
    query = "SELECT captured, camera, lens, rating, format FROM details WHERE file = ?"
    for captured, camera, lens, rating, file_format in db.execute(query, (file,)).fetchall():
        found = db.execute("SELECT keyword FROM keywords WHERE file = ?", (file,))
        keywords = tuple(sorted(keyword for (keyword,) in found))
        return Details(captured, camera, lens, rating, keywords, file_format)
    return None
