"""Connections to PostgreSQL, whose failures are one line that never holds the password."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict

from cisbop.errors import ServerError

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]

# libpq would take a part of a password that has one of / ? @ in it for the host, and print it.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?:[^/?@]*@)?[^@]*)")
_DEFAULTS = {"connect_timeout": 10, "fallback_application_name": "cisbop"}
_CONNECTIONS = 8


class ConnectionPool:
    """A few connections to one database, made when needed. Threads may share them."""

    def __init__(self, url: str) -> None:
        self._parameters = _parse(url)
        host, port, database = (self._parameters.get(key) for key in ("host", "port", "dbname"))
        self.name = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"
        """The URL without user, password or options."""
        self.names_schema = "search_path" in self._parameters.get("options", "")
        self._idle: list[Connection] = []
        self._slots = threading.Semaphore(_CONNECTIONS)

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        """A connection in autocommit mode, for the use of one thread."""
        with self._slots, self._errors():
            db = self._living() or self._connect()
            try:
                yield db
            finally:
                self._idle.append(db)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _connect(self) -> Connection:
        # A prepared statement would keep one plan for narrow and wide filters alike.
        return psycopg.connect(**self._parameters, autocommit=True, prepare_threshold=None)

    def _living(self) -> Connection | None:
        """An idle connection that still answers. A restart of the server ends them all."""
        with suppress(IndexError):
            while True:
                db = self._idle.pop()
                with suppress(psycopg.OperationalError):
                    db.execute("")
                    return db
                db.close()
        return None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or " ".join(str(error).split())
            hint = f". {error.diag.message_hint}" if error.diag.message_hint else ""
            raise ServerError(f"{self.name}: {cause}{hint}") from error


def _parse(url: str) -> dict[str, Any]:
    """libpq's complaint about a URL quotes it, so it is not passed on."""
    if found := _URL.fullmatch(url.strip()):
        with suppress(psycopg.Error, ValueError):
            given = conninfo_to_dict(f"postgresql://{found['rest']}")
            if re.fullmatch("[0-9,]*", str(given.get("port", ""))):
                return _DEFAULTS | given | {"client_encoding": "utf8"}
    raise ServerError(
        "cannot read the database's URL: write postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "and in a password write @ / ? % as %40 %2F %3F %25"
    )
