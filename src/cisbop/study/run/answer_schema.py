"""The tables of answers.sqlite. A new file and an old one take the same steps, in order."""

import sqlite3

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
