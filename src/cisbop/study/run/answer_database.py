"""A study's answers.sqlite: its tables, and the connection, which upgrades an old file."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from cisbop.errors import StudyError
from cisbop.store.catalogue import busy_timeout
from cisbop.study.design.folder import Study

_TO_FORMAT_1 = (
    """CREATE TABLE observers (
        id INTEGER PRIMARY KEY,
        participant TEXT NOT NULL,
        simulated INTEGER NOT NULL DEFAULT 0,
        simulation TEXT NOT NULL DEFAULT '', -- how a simulated observer chooses
        secret BLOB,                         -- SHA-256 of the cookie; NULL once reset
        study_id TEXT NOT NULL DEFAULT '',   -- as the recruiting site gave them
        session_id TEXT NOT NULL DEFAULT '',
        consented TEXT,
        UNIQUE (participant, simulated)
    )""",
    """CREATE TABLE trials (                 -- all of an observer's, written at consent
        observer INTEGER REFERENCES observers ON DELETE CASCADE,
        trial INTEGER,                       -- from 1
        kind INTEGER NOT NULL,               -- 0 main, 1 practice, 2 catch
        query INTEGER NOT NULL,              -- places in plan.npz
        condition INTEGER NOT NULL,
        target_left INTEGER NOT NULL,
        chose_left INTEGER,                  -- NULL until it is answered, as is the rest
        reaction_ms REAL,
        input TEXT,
        viewport_width INTEGER,
        viewport_height INTEGER,
        pixel_ratio REAL,
        shown_px INTEGER,
        focus_lost INTEGER,
        answered TEXT,
        PRIMARY KEY (observer, trial)
    ) WITHOUT ROWID""",
)
# Any of three places may now be chosen: 0 top, 1 left or 2 right. The first two of the schedule's
# `ARRANGEMENTS` mean what `target_left` did.
_TO_FORMAT_2 = (
    "ALTER TABLE trials RENAME COLUMN target_left TO arrangement",
    "ALTER TABLE trials RENAME COLUMN chose_left TO chosen",
    "UPDATE trials SET chosen = 2 WHERE chosen = 0",
    # Only the numbers of those who withdrew are kept, so that none is given out twice.
    "CREATE TABLE withdrawn (id INTEGER PRIMARY KEY)",
)
STEPS = (_TO_FORMAT_1, _TO_FORMAT_2)
FORMAT = len(STEPS)


def stored_format(db: sqlite3.Connection) -> int:
    """0 for a new file."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def upgrade(db: sqlite3.Connection) -> None:
    """Take the remaining steps, inside the caller's transaction."""
    for number in range(stored_format(db), len(STEPS)):
        for statement in (*STEPS[number], f"PRAGMA user_version = {number + 1}"):
            db.execute(statement)


FILE_NAME = "answers.sqlite"


class AnswerDatabase:
    """Threads may share it, and processes may open it side by side."""

    def __init__(self, study: Study) -> None:
        self.study, self.path = study, study.folder / FILE_NAME
        self._lock = threading.Lock()
        with self._errors():
            self._db = sqlite3.connect(self.path, 30, isolation_level=None, check_same_thread=False)
        try:
            with self._errors():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def select(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._errors():
            return self._db.execute(query, values).fetchall()

    def empty_log(self) -> bool:
        """False if a reader still needs the log. Answers wait meanwhile, so this waits briefly."""
        with self._lock, self._errors(), busy_timeout(self._db, 2):
            return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def _prepare(self) -> None:
        for setting in ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
            self.select(f"PRAGMA {setting}")
        found = stored_format(self._db)
        if found > FORMAT:
            raise StudyError(f"{self.path} has format {found}: upgrade cisbop to read it")
        if found < FORMAT:
            self.select("PRAGMA journal_mode = WAL")
            with self._writing() as db:
                upgrade(db)

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise StudyError(f"cannot use {self.path}: {error}") from error
