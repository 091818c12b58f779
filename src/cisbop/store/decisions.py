"""What people have decided about copies. It cannot be made again, so no repair touches it.

It has a file of its own, so that deciding never waits for `index`. Pictures are known by their
content, which outlasts a rename, and no path is stored.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from cisbop.errors import LibraryError

DECISIONS_FILE = "decisions.sqlite"

_SCHEMA = """
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS keepers (
        hash BLOB NOT NULL,
        file INTEGER NOT NULL,  -- the catalogue's id, which with the inode tells twins apart
        inode TEXT NOT NULL,
        PRIMARY KEY (hash, file)
    );
    CREATE TABLE IF NOT EXISTS apart (
        first BLOB NOT NULL,    -- the smaller hash, or the same one for identical files
        second BLOB NOT NULL,
        PRIMARY KEY (first, second)
    );
"""


class Keeper(NamedTuple):
    """Which of the files with one content was chosen: its id in the catalogue, and its inode."""

    file: int
    inode: int


class Decisions(NamedTuple):
    """The chosen keepers by hash, and the pairs of hashes that are not copies."""

    keepers: Mapping[bytes, list[Keeper]] = {}
    apart: Collection[tuple[bytes, bytes]] = frozenset()

    def are_apart(self, one: bytes, other: bytes) -> bool:
        return (min(one, other), max(one, other)) in self.apart

    def beyond(self, other: "Decisions") -> "Decisions":
        """Those that `other` does not have."""
        keepers = {
            k: chosen for k, chosen in self.keepers.items() if other.keepers.get(k) != chosen
        }
        return Decisions(keepers, set(self.apart).difference(other.apart))

    @property
    def contents(self) -> set[bytes]:
        """All that they are about."""
        return set(self.keepers).union(*self.apart)


def read_decisions(folder: Path) -> Decisions:
    """Those of the library in `folder`."""
    if not (folder / DECISIONS_FILE).exists():
        return Decisions()
    keepers = defaultdict(list)
    with _connection(folder) as db:
        if not db.execute("SELECT name FROM sqlite_master").fetchone():
            return Decisions()  # The first decision was cut short.
        for content, file, inode in db.execute("SELECT hash, file, inode FROM keepers"):
            keepers[content].append(Keeper(file, int(inode)))
        return Decisions(dict(keepers), frozenset(db.execute("SELECT first, second FROM apart")))


def choose_keeper(folder: Path, content: bytes, keeper: Keeper, rivals: Collection[bytes]) -> None:
    """Keep one file, in place of any earlier choice among `rivals` or its own twins."""
    with _changing(folder) as db:
        db.executemany("DELETE FROM keepers WHERE hash = ?", zip({content, *rivals}))
        values = content, keeper.file, str(keeper.inode)
        db.execute("INSERT INTO keepers (hash, file, inode) VALUES (?, ?, ?)", values)


def set_apart(folder: Path, contents: Collection[bytes]) -> None:
    """Record that no two of the files with these contents are copies."""
    with _changing(folder) as db:
        pairs = set(combinations(sorted(contents), 2))
        db.executemany("INSERT OR IGNORE INTO apart (first, second) VALUES (?, ?)", pairs)


def clear_decisions(folder: Path, contents: Collection[bytes] | None) -> None:
    """Drop what was decided among the files with these contents, or with None everything."""
    with _changing(folder) as db:
        if contents is None:
            db.execute("DELETE FROM keepers")
            db.execute("DELETE FROM apart")
        else:
            db.executemany("DELETE FROM keepers WHERE hash = ?", zip(contents))
            pairs = set(combinations(sorted(contents), 2))
            db.executemany("DELETE FROM apart WHERE first = ? AND second = ?", pairs)


def take_back(folder: Path, made: Decisions, replaced: Decisions) -> None:
    """Undo one change: drop what it `made`, and bring back what it `replaced`. Nothing else."""
    with _changing(folder) as db:
        db.executemany("DELETE FROM keepers WHERE hash = ? AND file = ? AND inode = ?", _rows(made))
        db.executemany("DELETE FROM apart WHERE first = ? AND second = ?", made.apart)
        db.executemany("INSERT OR IGNORE INTO keepers VALUES (?, ?, ?)", _rows(replaced))
        db.executemany("INSERT OR IGNORE INTO apart VALUES (?, ?)", replaced.apart)


def _rows(decisions: Decisions) -> Iterator[tuple[bytes, int, str]]:
    for content, keepers in decisions.keepers.items():
        yield from ((content, each.file, str(each.inode)) for each in keepers)


@contextmanager
def _changing(folder: Path) -> Iterator[sqlite3.Connection]:
    with _connection(folder) as db:
        db.execute("PRAGMA secure_delete = ON")
        db.executescript(_SCHEMA)
        yield db
        db.execute("COMMIT")


@contextmanager
def _connection(folder: Path) -> Iterator[sqlite3.Connection]:
    path = folder / DECISIONS_FILE
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as db:
            yield db
    except sqlite3.DatabaseError as error:
        raise LibraryError(
            f"cannot use {path} ({error}): check the disk's space and permissions, or restore that "
            "file from a backup. Without it, earlier decisions on copies are lost"
        ) from error
