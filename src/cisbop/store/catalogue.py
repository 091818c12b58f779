"""The SQLite catalogue: its tables, its format version, and connections to it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from cisbop.colour.display import Display
from cisbop.errors import LibraryError

FORMAT = 1
APPLICATION = int.from_bytes(b"cisb")
FILE_NAME = "catalogue.sqlite"

# Locations are blobs, because a file's name need not be valid text.
SCHEMA = (
    """CREATE TABLE library (
        display TEXT NOT NULL,
        revision INTEGER NOT NULL            -- new at each commit, so that readers notice it
    )""",
    """CREATE TABLE cues (
        name TEXT PRIMARY KEY,
        version TEXT NOT NULL,
        length INTEGER NOT NULL,
        dtype TEXT NOT NULL,
        file TEXT NOT NULL,                  -- in vectors/
        bounds TEXT,                         -- in cache/bounds/
        coded INTEGER NOT NULL DEFAULT 0,    -- the rows whose bounds count
        fitted_on INTEGER NOT NULL DEFAULT 0 -- the rows that there were when bounds were begun
    )""",
    """CREATE TABLE contents (
        row INTEGER PRIMARY KEY,             -- in every vector file; they count up from 0
        hash BLOB NOT NULL UNIQUE,           -- SHA-256
        size INTEGER NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL,
        captured TEXT,
        files INTEGER NOT NULL DEFAULT 0     -- kept by the triggers
    )""",
    "CREATE INDEX contents_by_size ON contents (size)",
    "CREATE INDEX contents_not_single ON contents (files) WHERE files != 1",
    """CREATE TABLE gaps (                   -- rows of a vector file that hold nothing yet
        cue TEXT, row INTEGER, PRIMARY KEY (cue, row)
    ) WITHOUT ROWID""",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        location BLOB NOT NULL UNIQUE,
        size INTEGER NOT NULL,
        stamp TEXT,                          -- date or ETag; NULL to read the file again
        row INTEGER,                         -- NULL unless it is a picture
        skipped TEXT,                        -- the reason
        width INTEGER,                       -- as in contents, so that one look-up makes a hit
        height INTEGER
    )""",
    "CREATE INDEX files_by_row ON files (row, location, width, height)",
    "CREATE INDEX files_skipped ON files (location) WHERE skipped IS NOT NULL",
    """CREATE TABLE sources (
        id INTEGER PRIMARY KEY,
        location BLOB NOT NULL UNIQUE,
        excludes TEXT NOT NULL DEFAULT '[]',
        indexed TEXT,                        -- when a run last finished
        settled INTEGER NOT NULL,            -- files with a larger id have arrived since
        successor INTEGER REFERENCES sources ON DELETE CASCADE,  -- where all its pictures went
        mounts TEXT NOT NULL DEFAULT '[]'    -- the folders in it at which drives were mounted
    )""",
    """CREATE TABLE members (
        source INTEGER REFERENCES sources ON DELETE CASCADE,
        file INTEGER REFERENCES files ON DELETE CASCADE,
        PRIMARY KEY (source, file)
    ) WITHOUT ROWID""",
    "CREATE INDEX members_by_file ON members (file)",
    """CREATE TABLE offline (                -- a source, or folders in it, as last found
        source INTEGER REFERENCES sources ON DELETE CASCADE,
        location BLOB,
        reason TEXT NOT NULL,
        PRIMARY KEY (source, location)
    ) WITHOUT ROWID""",
    """CREATE TRIGGER file_added AFTER INSERT ON files BEGIN
        UPDATE contents SET files = files + 1 WHERE row = new.row;
    END""",
    """CREATE TRIGGER file_removed AFTER DELETE ON files BEGIN
        UPDATE contents SET files = files - 1 WHERE row = old.row;
    END""",
    """CREATE TRIGGER file_changed AFTER UPDATE OF row ON files BEGIN
        UPDATE contents SET files = files - 1 WHERE row = old.row;
        UPDATE contents SET files = files + 1 WHERE row = new.row;
    END""",
)


def connect(path: Path | str) -> sqlite3.Connection:
    """A connection that begins no transaction by itself and may pass between threads."""
    db = sqlite3.connect(path, 30, isolation_level=None, check_same_thread=False, uri=True)
    db.execute("PRAGMA foreign_keys = ON")
    return db


def is_created(db: sqlite3.Connection, folder: Path) -> bool:
    """Whether the catalogue has its tables. One of a newer format is refused."""
    found, application, tables = db.execute(
        """SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master)
        FROM pragma_user_version, pragma_application_id"""
    ).fetchone()
    if tables and application != APPLICATION:
        raise LibraryError(f"{folder / FILE_NAME} is another program's: name another folder")
    if found > FORMAT:
        raise LibraryError(
            f"the library {folder} has format {found}, newer than this cisbop's {FORMAT}: "
            "upgrade cisbop"
        )
    return bool(found)


def create(db: sqlite3.Connection, display: Display) -> None:
    """Make the tables, all or none."""
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    for statement in SCHEMA:
        db.execute(statement)
    db.execute("INSERT INTO library VALUES (?, random())", (json.dumps(asdict(display)),))
    db.execute(f"PRAGMA application_id = {APPLICATION}")
    db.execute(f"PRAGMA user_version = {FORMAT}")
    db.execute("COMMIT")


def stored_display(db: sqlite3.Connection) -> Display:
    """The display that the library was built for."""
    return Display.from_dict(json.loads(db.execute("SELECT display FROM library").fetchone()[0]))


def count_rows(db: sqlite3.Connection) -> int:
    """The rows of each vector file that count."""
    return int(db.execute("SELECT coalesce(max(row) + 1, 0) FROM contents").fetchone()[0])


def row_of(db: sqlite3.Connection, content_hash: bytes) -> int | None:
    """The row that holds a content's vectors, if the library has met it."""
    found = db.execute("SELECT row FROM contents WHERE hash = ?", (content_hash,)).fetchone()
    return found[0] if found else None


@contextmanager
def storage_errors(folder: Path, *also: type[OSError]) -> Iterator[None]:
    """Report a failure of the database, or one of `also`, as a `LibraryError`."""
    caught: tuple[type[Exception], ...] = (sqlite3.OperationalError, *also)
    try:
        yield
    except caught as error:
        cause = getattr(error, "strerror", None) or error
        raise LibraryError(
            f"cannot use the library {folder}: {cause}. What was committed is safe: "
            "check the disk's space and permissions, then try again"
        ) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise LibraryError(
            f"the catalogue of {folder} is damaged ({error}): "
            "restore it from a backup, or index into a new library"
        ) from error
