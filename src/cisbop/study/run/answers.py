"""Observers and their answers, in SQLite. An answer is on the disk before it is acknowledged."""

import hashlib
import os
import re
import sqlite3
import threading
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import StudyError
from cisbop.store.catalogue import busy_timeout
from cisbop.study.design.design_files import EXPERIMENTS
from cisbop.study.design.folder import FIGURE_KINDS, REPORT, Study, figure_stem, open_study
from cisbop.study.run.schedule import ARRANGEMENTS, Schedule, draw_schedule, pictures_of
from cisbop.text import printable

_ERASING = ".erasing-"
_FIGURES = [
    f"{figure_stem(figure)}.{kind}"
    for figure in ("", *(experiment.figure for experiment in EXPERIMENTS.values()))
    for kind in FIGURE_KINDS
]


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
_STEPS = (_TO_FORMAT_1, _TO_FORMAT_2)


@dataclass(slots=True, kw_only=True)
class AnswerDetails:
    """What a page measures during a trial."""

    reaction_ms: float | None = None
    input: str | None = None
    viewport_width: int | None = None
    viewport_height: int | None = None
    pixel_ratio: float | None = None
    shown_px: int | None = None
    focus_lost: int | None = None


DETAILS = [each.name for each in fields(AnswerDetails)]


@dataclass(slots=True)
class Answer(AnswerDetails):
    """`chosen` is a position in `PLACES`."""

    chosen: int


class ObserverProgress(NamedTuple):
    """How far an observer has come."""

    participant: str
    simulated: bool
    answered: int
    trials: int
    consented: str | None


class TakenError(StudyError):
    """A participant id belongs to another browser."""


def _stored_format(db: sqlite3.Connection) -> int:
    """0 for a new file."""
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def upgrade(db: sqlite3.Connection) -> None:
    """Take the remaining steps, inside the caller's transaction."""
    for number in range(_stored_format(db), len(_STEPS)):
        for statement in (*_STEPS[number], f"PRAGMA user_version = {number + 1}"):
            db.execute(statement)


class Answers:
    """The store of one study. Threads may share it, and processes may open it side by side."""

    def __init__(self, study: Study) -> None:
        self.study, self.path = study, study.folder / "answers.sqlite"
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
            (earlier,) = db.execute(
                """SELECT count(*) + (SELECT count(*) FROM withdrawn)
                FROM observers WHERE NOT simulated"""
            ).fetchone()
            random = np.random.default_rng([design.seed, 1, earlier])
            return _add_observer(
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

    def unfinished(self, secret: str) -> list[str]:
        """The ids that are bound to `secret` and have trials left, the latest first."""
        query = """SELECT participant FROM observers WHERE secret = ? AND EXISTS (
            SELECT 1 FROM trials WHERE observer = id AND chosen IS NULL
        ) ORDER BY id DESC"""
        return [participant for (participant,) in self.select(query, _digest(secret))]

    def is_open_to(self, participant: str, secret: str) -> bool | None:
        """Whether an id is free or bound to `secret`. None if nothing is kept under it."""
        query = "SELECT secret FROM observers WHERE participant = ? AND NOT simulated"
        found = self.select(query, participant)
        if found:
            return found[0][0] in (None, _digest(secret))
        return self._mark(participant).exists() or None  # Anyone may complete an erasure.

    def erase(self, participant: str) -> int:
        """Leave no trace of a participant in the files. Returns the number of their answers.

        If it is interrupted, a mark stays behind, and calling it again completes it.
        """
        mark = self._mark(participant)
        with self._writing() as db:
            found = db.execute(
                """SELECT id, count(chosen) FROM observers JOIN trials ON observer = id
                WHERE participant = ? AND NOT simulated GROUP BY id""",
                (participant,),
            ).fetchone()
            if found:
                mark.write_text(str(found[1]))
                db.execute("DELETE FROM observers WHERE id = ?", found[:1])
                db.execute("INSERT INTO withdrawn (id) VALUES (?)", found[:1])
        answered = int(mark.read_text() or 0) if mark.exists() else None
        self.complete_erasures()
        if answered is None:
            raise _unknown(participant)
        return answered

    def complete_erasures(self) -> None:
        """Deleted rows linger in free pages and in the log, until both are written anew."""
        if not (marks := list(self.study.folder.glob(f"{_ERASING}*"))):
            return
        self.select("VACUUM")
        # Answers wait meanwhile, so this waits only briefly for a reader that still needs the log.
        with self._lock, self._errors(), busy_timeout(self._db, 2):
            is_busy = self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        if is_busy:
            raise StudyError(
                f"the erasure is not complete, since another program is reading {self.path}: "
                "close it, and withdraw again or restart the study's server"
            )
        for mark in marks:
            mark.unlink(missing_ok=True)

    def _mark(self, participant: str) -> Path:
        return self.study.folder / f"{_ERASING}{_digest(participant).hex()[:16]}"

    def reset(self, participant: str) -> None:
        """Let the next browser that consents under this id carry on with it."""
        with self._writing() as db:
            update = "UPDATE observers SET secret = NULL WHERE participant = ? AND NOT simulated"
            if not db.execute(update, (participant,)).rowcount:
                raise _unknown(participant)

    def answered(self, observer: int) -> int:
        """How many trials are answered. They are always the first ones."""
        query = "SELECT count(chosen) FROM trials WHERE observer = ?"
        return int(self.select(query, observer)[0][0])

    def pictures(self, observer: int, trial: int) -> tuple[int, int, int] | None:
        """The top, left and right picture of a trial, if there is such a trial."""
        columns = ", ".join(Schedule._fields)
        query = f"SELECT {columns} FROM trials WHERE observer = ? AND trial = ?"
        for *place, arrangement in self.select(query, observer, trial):
            by_role = pictures_of(self.study.plan, *place)
            top, left, right = (int(by_role[role]) for role in ARRANGEMENTS[arrangement])
            return top, left, right
        return None

    def record(self, observer: int, trial: int, answer: Answer) -> None:
        """Store an answer if it is to the observer's next trial. The first answer stands."""
        values = asdict(answer) | {"answered": _now()}
        with self._writing() as db:
            db.execute(
                f"""UPDATE trials SET ({", ".join(values)}) = ({", ".join("?" * len(values))})
                WHERE observer = ? AND trial = ? AND trial = 1 + (
                    SELECT count(chosen) FROM trials AS own WHERE own.observer = ?
                )""",
                (*values.values(), observer, trial, observer),
            )

    def replace_simulated(self, observers: Iterable[tuple[Schedule, Ints]], how: str) -> None:
        """Store simulated observers, with the places that they chose, in place of earlier ones."""
        with self._writing() as db:
            db.execute("DELETE FROM observers WHERE simulated")
            for number, (schedule, chosen) in enumerate(observers, 1):
                name = f"simulated-{number}"
                _add_observer(
                    db, schedule, chosen, participant=name, simulated=True, simulation=how
                )

    def progress(self) -> list[ObserverProgress]:
        """Every observer, in order of arrival."""
        rows = self.select(
            """SELECT participant, simulated, count(chosen), count(*), consented
            FROM observers JOIN trials ON observer = id GROUP BY id ORDER BY id"""
        )
        return [ObserverProgress(name, bool(simulated), *rest) for name, simulated, *rest in rows]

    def answered_trials(self) -> list[dict[str, Any]]:
        """Everyone's, in order, each with its observer's columns."""
        names = ["observer", "trial", *Schedule._fields, "chosen", *DETAILS, "answered", "finished"]
        names += ["participant", "simulated", "simulation", "study_id", "session_id"]
        rows = self.select(
            f"""SELECT {", ".join(names)}
            FROM observers JOIN trials ON observer = id JOIN (
                SELECT observer AS id, count(chosen) = count(*) AS finished
                FROM trials GROUP BY observer
            ) USING (id)
            WHERE chosen NOT NULL ORDER BY observer, trial"""
        )
        return [dict(zip(names, row, strict=True)) for row in rows]

    def _prepare(self) -> None:
        for setting in ("foreign_keys = ON", "synchronous = FULL", "secure_delete = ON"):
            self.select(f"PRAGMA {setting}")
        found = _stored_format(self._db)
        if found > len(_STEPS):
            raise StudyError(f"{self.path} has format {found}: upgrade cisbop to read it")
        if found < len(_STEPS):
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


def _add_observer(
    db: sqlite3.Connection, schedule: Schedule, chosen: Ints | None = None, **values: object
) -> int:
    (last,) = db.execute(
        "SELECT max(id) FROM (SELECT id FROM observers UNION ALL SELECT id FROM withdrawn)"
    ).fetchone()
    values["id"] = observer = int(last or 0) + 1
    marks = ", ".join("?" * len(values))
    insert = f"INSERT INTO observers ({', '.join(values)}) VALUES ({marks})"
    db.execute(insert, tuple(values.values()))
    choices = [None] * len(schedule.kind) if chosen is None else chosen.tolist()
    trials = zip(*(column.tolist() for column in schedule), choices, strict=True)
    db.executemany(
        f"""INSERT INTO trials (observer, trial, {", ".join(Schedule._fields)}, chosen)
        VALUES (?, ?, ?, ?, ?, ?, ?)""",
        ((observer, number, *trial) for number, trial in enumerate(trials, 1)),
    )
    return observer


def _unknown(participant: str) -> StudyError:
    return StudyError(f"no participant {participant!r}: see `cisbop study status`")


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def plain_id(given: str) -> str:
    """An id without the spaces and invisible marks that copying and pasting bring along."""
    return "".join(each for each in given if unicodedata.category(each) != "Cf").strip()


def is_placeholder(given: str) -> bool:
    """Whether an id is a recruiting site's template, which every observer would share."""
    return bool(re.fullmatch(r"\$?\{.*\}|%\w+%", given))


def status(study: Study | str | os.PathLike[str]) -> list[ObserverProgress]:
    """How far each observer has come, in order of arrival."""
    with Answers(open_study(study)) as answers:
        return answers.progress()


def reset(study: Study | str | os.PathLike[str], participant: str) -> None:
    """Let a participant carry on in another browser. Their answers are kept."""
    with Answers(open_study(study)) as answers:
        answers.reset(plain_id(participant))


def withdraw(study: Study | str | os.PathLike[str], participant: str) -> int:
    """Erase a participant, and each report and figure of theirs. Returns their answers' number.

    The server may be running. Files that were exported or copied elsewhere are not changed.
    """
    study, participant = open_study(study), plain_id(participant)
    # The reports go first, so that whatever is left after a failure can still be withdrawn.
    try:
        for report in list(study.folder.rglob(REPORT)):
            if _lists_observer(report, participant):
                for name in (*_FIGURES, REPORT):
                    report.with_name(name).unlink(missing_ok=True)
        with Answers(study) as answers:
            return answers.erase(participant)
    except OSError as error:
        raise StudyError(f"cannot erase {error.filename}: {error.strerror}") from error


def _lists_observer(report: Path, participant: str) -> bool:
    """Whether a report's table of observers has a row for `participant`."""
    _, _, observers = report.read_bytes().partition(b"<summary>Each observer</summary>")
    return f'<th scope="row">{escape(printable(participant))}</th>'.encode() in observers
