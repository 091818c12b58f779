"""The connection to a study's answers.sqlite, which is upgraded as it is opened."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from cisbop.errors import StudyError
from cisbop.store.catalogue import busy_timeout
from cisbop.study.design.folder import Study
from cisbop.study.run.answer_schema import FORMAT, stored_format, upgrade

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
