"""The pictures of absent drives: drives whose place another drive, or a bare folder, has taken.

Such a drive gets a name like /media/card/~offline-1. Its pictures keep their locations, unless
the present drive has another file at one. Then the picture's location moves under that name.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from cisbop.sources.locations import separator
from cisbop.store import scans, source_records
from cisbop.store.source_records import within
from cisbop.text import counted

_REASON = "it shows other files than before, perhaps another drive's. Set aside: "


class AbsentDrive(NamedTuple):
    """`identity` is that of its folder, if the file system gave one."""

    name: str
    identity: str | None

    @property
    def folder(self) -> str:
        """Where it was mounted."""
        return os.path.dirname(self.name)  # noqa: PTH120 (it may be a URL)


class FileComparison(NamedTuple):
    """A source's picture: its size and stamp as last read, and those listed at its `home` now."""

    id: int
    home: str
    drive: AbsentDrive | None
    known: tuple[int, str | None]
    listed: tuple[int, str] | None


def comparisons(db: sqlite3.Connection, source: int) -> Iterator[FileComparison]:
    """Every picture of a source that has been added to the scan."""
    # Without this index, each file would scan the whole listing. Most runs never need it.
    db.execute("CREATE INDEX IF NOT EXISTS listed_by_source ON listed (source, location)")
    found = db.execute(
        """SELECT id, coalesce(home, files.location), drive, identity,
            files.size, files.stamp, listed.size, listed.stamp
        FROM members JOIN files ON id = file LEFT JOIN absent USING (file)
        LEFT JOIN listed ON listed.source = :source
            AND listed.location = coalesce(home, files.location)
        WHERE members.source = :source AND row NOT NULL""",
        {"source": source},
    )
    for entry, home, name, identity, size, stamp, size_now, stamp_now in found:
        drive = AbsentDrive(os.fsdecode(name), identity) if name else None
        listed = None if size_now is None else (size_now, stamp_now)
        yield FileComparison(entry, os.fsdecode(home), drive, (size, stamp), listed)


def has_unchanged_file(db: sqlite3.Connection, source: int, folder: str) -> bool:
    """Whether the scan has a file of the source in `folder` that is just as it was last read."""
    found = db.execute(
        """SELECT 1 FROM listed NOT INDEXED CROSS JOIN files USING (location, size, stamp)
        WHERE source = :source AND location >= :low AND location < :high
        ORDER BY listed.rowid DESC LIMIT 1""",  # The source's rows are the last to have been added.
        {"source": source, **within(folder)},
    )
    return found.fetchone() is not None


def listed_locations(db: sqlite3.Connection, source: int) -> Iterator[str]:
    found = db.execute("SELECT location FROM listed WHERE source = ?", (source,))
    return (os.fsdecode(location) for (location,) in found)


def absent_drives(db: sqlite3.Connection) -> dict[int, dict[AbsentDrive, int]]:
    """By source, its absent drives with the number of its pictures on each."""
    found = db.execute(
        """SELECT source, drive, identity, count(*) FROM absent CROSS JOIN members USING (file)
        GROUP BY source, drive ORDER BY drive"""
    )
    drives: dict[int, dict[AbsentDrive, int]] = {}
    for source, name, identity, pictures in found:
        drives.setdefault(source, {})[AbsentDrive(os.fsdecode(name), identity)] = pictures
    return drives


def reasons(drives: Mapping[AbsentDrive, int]) -> dict[str, str]:
    """For each folder that these drives were at, the reason to report it as offline."""
    kept = defaultdict(list)
    for drive, pictures in drives.items():
        kept[drive.folder].append(f"{counted(pictures, 'picture')} as {drive.name}")
    return {folder: _REASON + ", ".join(each) for folder, each in kept.items()}


def new_drive(db: sqlite3.Connection, folder: str, identity: str | None) -> AbsentDrive:
    """The first free name for a drive that was at `folder`."""
    slash, query = separator(folder), "SELECT 1 FROM absent WHERE drive = ?"
    names = (f"{folder.rstrip(slash)}{slash}~offline-{number}" for number in count(1))
    free = (name for name in names if not db.execute(query, (os.fsencode(name),)).fetchone())
    return AbsentDrive(next(free), identity)


def mark_absent(
    db: sqlite3.Connection, file: int, home: str, drive: AbsentDrive, *, is_taken: bool
) -> None:
    """Record that a picture is on `drive`. It gives up its `home` if another file has taken it."""
    db.execute(
        "REPLACE INTO absent (file, drive, identity, home) VALUES (?, ?, ?, ?)",
        (file, os.fsencode(drive.name), drive.identity, os.fsencode(home)),
    )
    slash = separator(home)
    path = home.removeprefix(drive.folder).lstrip(slash)
    _place(db, file, drive.name + slash + path if is_taken else home)


def mark_present(db: sqlite3.Connection, file: int, home: str | None = None) -> None:
    """Record that a picture's drive is back. Given a `home`, the picture returns there."""
    db.execute("DELETE FROM absent WHERE file = ?", (file,))
    if home:
        _place(db, file, home)


def _place(db: sqlite3.Connection, file: int, location: str) -> None:
    values = (os.fsencode(location), file)
    db.execute("DELETE FROM files WHERE location = ? AND id != ?", values)
    db.execute("UPDATE files SET location = ? WHERE id = ?", values)


# Where pictures were before they seemed to move. A backup that is indexed while its original is
# unplugged looks just like a renamed drive, and takes over its entries. If the backup is forgotten,
# these records give them back.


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
    drives: dict[int, AbsentDrive] = {}
    for file, source, folder, location, record in latest:
        if source not in drives:
            drives[source] = new_drive(db, os.fsdecode(folder), None)
            db.execute("UPDATE sources SET successor = NULL WHERE id = ?", (source,))
            reason = "it has not been seen since a copy of it was indexed"
            source_records.set_offline(db, source, {os.fsdecode(folder): reason})
        home = os.fsdecode(location)
        mark_absent(db, file, home, drives[source], is_taken=scans.has_file(db, home))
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
