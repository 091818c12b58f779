"""Observers and their answers, in SQLite. An answer is on the disk before it is acknowledged."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

import numpy as np

from cisbop.arrays import Mask
from cisbop.errors import StudyError
from cisbop.study.design.folder import Study
from cisbop.study.run.schedule import Schedule, draw_schedule, pictures_of

FORMAT = 1
FILE_NAME = "answers.sqlite"

_SCHEMA = (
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


class Answer(NamedTuple):
    """What a page reports of one trial. `shown_px` is the pictures' long side in CSS pixels."""

    chose_left: bool
    reaction_ms: float | None = None
    input: str | None = None
    viewport_width: int | None = None
    viewport_height: int | None = None
    pixel_ratio: float | None = None
    shown_px: int | None = None
    focus_lost: int | None = None


class Progress(NamedTuple):
    """How far an observer has come."""

    participant: str
    simulated: bool
    answered: int
    trials: int
    consented: str | None


class TakenError(StudyError):
    """A participant id belongs to another browser."""


class Answers:
    """The store of one study. Threads may share it, and processes may open it side by side."""

    def __init__(self, study: Study) -> None:
        self.study, self.path = study, study.folder / FILE_NAME
        self._lock = threading.Lock()
        with self._errors():
            self._db = sqlite3.connect(self.path, 30, isolation_level=None, check_same_thread=False)
            self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")
            if self._format() == 0:
                self._create()
            if (found := self._format()) != FORMAT:
                self.close()
                raise StudyError(f"{self.path} has format {found}: upgrade cisbop to read it")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def enrol(self, participant: str, secret: str, study_id: str = "", session_id: str = "") -> int:
        """Bind an id to a secret and draw its trials. Doing so again changes nothing."""
        design = self.study.design
        with self._writing() as db:
            query = "SELECT id, secret FROM observers WHERE participant = ? AND NOT simulated"
            if known := db.execute(query, (participant,)).fetchone():
                if known[1] not in (None, _digest(secret)):
                    raise TakenError("this participant id was started in another browser")
                update = "UPDATE observers SET secret = ? WHERE id = ?"
                db.execute(update, (_digest(secret), known[0]))
                return int(known[0])
            (earlier,) = db.execute("SELECT count(*) FROM observers WHERE NOT simulated").fetchone()
            random = np.random.default_rng([design.seed, 1, earlier])
            return _add(
                db,
                draw_schedule(design, self.study.plan.pairs.shape[1], random),
                participant=participant,
                secret=_digest(secret),
                study_id=study_id,
                session_id=session_id,
                consented=_now(),
            )

    def find(self, participant: str, secret: str) -> int | None:
        """The observer with this id, if `secret` is the one that it is bound to."""
        query = "SELECT id FROM observers WHERE participant = ? AND secret = ?"
        return next((found for (found,) in self.select(query, participant, _digest(secret))), None)

    def knows(self, secret: str) -> bool:
        """Whether some id is bound to `secret`."""
        return bool(self.select("SELECT 1 FROM observers WHERE secret = ?", _digest(secret)))

    def reset(self, participant: str) -> None:
        """Let the next browser that consents under this id carry on with it."""
        with self._writing() as db:
            update = "UPDATE observers SET secret = NULL WHERE participant = ? AND NOT simulated"
            if not db.execute(update, (participant,)).rowcount:
                raise StudyError(f"no participant {participant!r}: see `cisbop study status`")

    def answered(self, observer: int) -> int:
        """How many trials are answered. They are always the first ones."""
        query = "SELECT count(chose_left) FROM trials WHERE observer = ?"
        return int(self.select(query, observer)[0][0])

    def pictures(self, observer: int, trial: int) -> tuple[int, int, int] | None:
        """The top, left and right picture of a trial, if there is such a trial."""
        columns = ", ".join(Schedule._fields)
        query = f"SELECT {columns} FROM trials WHERE observer = ? AND trial = ?"
        for *place, target_left in self.select(query, observer, trial):
            top, target, distractor = map(int, pictures_of(self.study.plan, *place))
            return (top, target, distractor) if target_left else (top, distractor, target)
        return None

    def record(self, observer: int, trial: int, answer: Answer) -> None:
        """Store an answer if it is to the observer's next trial. The first answer stands."""
        with self._writing() as db:
            db.execute(
                f"""UPDATE trials SET ({", ".join(Answer._fields)}, answered)
                    = ({", ".join("?" * len(answer))}, ?)
                WHERE observer = ? AND trial = ? AND trial = 1 + (
                    SELECT count(chose_left) FROM trials AS own WHERE own.observer = ?
                )""",
                (*answer, _now(), observer, trial, observer),
            )

    def replace_simulated(self, observers: Iterable[tuple[Schedule, Mask]], how: str) -> None:
        """Store simulated observers, with where they chose left, in place of earlier ones."""
        with self._writing() as db:
            db.execute("DELETE FROM observers WHERE simulated")
            for number, (schedule, chose_left) in enumerate(observers, 1):
                name = f"simulated-{number}"
                _add(db, schedule, chose_left, participant=name, simulated=True, simulation=how)

    def progress(self) -> list[Progress]:
        """Every observer, in order of arrival."""
        rows = self.select(
            """SELECT participant, simulated, count(chose_left), count(*), consented
            FROM observers JOIN trials ON observer = id GROUP BY id ORDER BY id"""
        )
        return [Progress(name, bool(simulated), *rest) for name, simulated, *rest in rows]

    def select(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._errors():
            return self._db.execute(query, values).fetchall()

    def _format(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _create(self) -> None:
        self._db.execute("PRAGMA journal_mode = WAL")
        with self._writing() as db:
            if self._format() == 0:
                for statement in (*_SCHEMA, f"PRAGMA user_version = {FORMAT}"):
                    db.execute(statement)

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


def _add(
    db: sqlite3.Connection, schedule: Schedule, chose_left: Mask | None = None, **fields: object
) -> int:
    marks = ", ".join("?" * len(fields))
    insert = f"INSERT INTO observers ({', '.join(fields)}) VALUES ({marks})"
    observer = db.execute(insert, tuple(fields.values())).lastrowid or 0
    choices = [None] * len(schedule.kind) if chose_left is None else chose_left.tolist()
    trials = zip(*(column.tolist() for column in schedule), choices, strict=True)
    db.executemany(
        f"""INSERT INTO trials (observer, trial, {", ".join(Schedule._fields)}, chose_left)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        ((observer, number, *trial) for number, trial in enumerate(trials, 1)),
    )
    return observer


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
