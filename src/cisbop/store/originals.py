"""Where pictures were before they seemed to move.

A backup that is indexed while its original is unplugged looks just like a renamed drive, and takes
over its entries. If the backup is forgotten, these records give them back.
"""

import os
import sqlite3
from collections.abc import Container

from cisbop.store import absences, moves, source_records


def remember_original(db: sqlite3.Connection, file: int, source: int, location: str) -> None:
    db.execute(
        "REPLACE INTO originals (file, source, location) VALUES (?, ?, ?)",
        (file, source, os.fsencode(location)),
    )


def drop_returned_originals(db: sqlite3.Connection) -> None:
    """An original that is an entry again needs no record."""
    db.execute(
        """DELETE FROM originals WHERE EXISTS (
            SELECT 1 FROM files AS there JOIN files AS copy USING (row)
            WHERE there.location = originals.location AND copy.id = originals.file
        )"""
    )


def drop_originals_within(db: sqlite3.Connection, location: str) -> bool:
    """Drop the records of originals at or under a location, and say whether there were any."""
    query = f"DELETE FROM originals WHERE {source_records.WITHIN}"
    return bool(db.execute(query, source_records.within(location)).rowcount)


def restore_originals(db: sqlite3.Connection, files: Container[int]) -> set[int]:
    """Turn those of `files` that had an original into its entry again, and return them."""
    found = db.execute(
        """SELECT file, source, sources.location, originals.location, max(originals.rowid)
        FROM originals JOIN sources ON sources.id = source GROUP BY file"""
    )
    latest = [record for record in found if record[0] in files]
    drives: dict[int, absences.AbsentDrive] = {}
    for file, source, folder, location, record in latest:
        if source not in drives:
            drives[source] = absences.new_drive(db, os.fsdecode(folder), None)
            db.execute("UPDATE sources SET successor = NULL WHERE id = ?", (source,))
            reason = "it has not been seen since a copy of it was indexed"
            source_records.set_offline(db, source, {os.fsdecode(folder): reason})
        home = os.fsdecode(location)
        absences.mark_absent(db, file, home, drives[source], is_taken=moves.has_file(db, home))
        db.execute("UPDATE files SET stamp = NULL WHERE id = ?", (file,))
        db.execute("DELETE FROM originals WHERE rowid = ?", (record,))
        db.execute("DELETE FROM members WHERE file = ?", (file,))
        db.execute("INSERT INTO members (source, file) VALUES (?, ?)", (source, file))
    if latest:
        # If that source was a backup too, its own original becomes a former name of it.
        db.execute(
            """UPDATE sources SET successor = coalesce((
                SELECT members.source FROM originals JOIN members USING (file)
                WHERE originals.source = sources.id
            ), successor) WHERE successor NOT NULL"""
        )
    return {file for file, *_ in latest}
