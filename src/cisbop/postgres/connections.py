"""DatabaseConnections to PostgreSQL, whose failures are one line that never holds the password."""

import logging
import os
import re
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self, TypeAlias

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolClosed, PoolTimeout

from cisbop.errors import ServerError

Connection: TypeAlias = psycopg.Connection[tuple[Any, ...]]

# libpq would take a part of a password that has one of / ? @ in it for the host, and print it.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?P<rest>(?:[^/?@]*@)?[^@]*)")
_DEFAULTS = {"connect_timeout": 10, "fallback_application_name": "cisbop"}
_CONNECTIONS = 8
_POLL_SECONDS = 0.05

# Without a handler, Python would print its complaints beside our own.
logging.getLogger("psycopg.pool").addHandler(logging.NullHandler())


class DatabaseConnections:
    """A few connections to one database, made when needed. Threads may share them."""

    def __init__(self, url: str) -> None:
        self._parameters = _parse(url)
        host, port, database = (self._parameters.get(key) for key in ("host", "port", "dbname"))
        self.name = f"postgresql://{host or ''}{f':{port}' if port else ''}/{database or ''}"
        """The URL without user, password or options."""
        self.names_schema = "search_path" in self._parameters.get("options", "")
        # By process, since a pool's threads do not outlast a fork.
        self._pools: dict[int, ConnectionPool[Connection]] = {}
        # The pool connects in the background, and does not say why that failed.
        self._failures = deque[psycopg.Error | None]([None], maxlen=1)
        weakref.finalize(self, _close, self._pools)

    def close(self) -> None:
        """They are made again when they are next needed."""
        _close(self._pools)

    @contextmanager
    def borrow(self) -> Iterator[Connection]:
        """A connection in autocommit mode, for the use of one thread."""
        with self._errors():
            db, (earlier,) = None, self._failures
            while db is None:
                if (failure := self._failures[0]) and failure is not earlier:
                    raise failure
                with suppress(PoolTimeout, PoolClosed):
                    db = (pool := self._pool()).getconn(_POLL_SECONDS)
            try:
                yield db
            finally:
                pool.putconn(db)

    def _pool(self) -> ConnectionPool[Connection]:
        if not (pool := self._pools.get(os.getpid())):
            pool = ConnectionPool(
                connection_class=_reporting_to(self._failures),
                # A prepared statement would keep one plan for narrow and wide filters alike.
                kwargs=self._parameters | {"autocommit": True, "prepare_threshold": None},
                min_size=0,
                max_size=_CONNECTIONS,
                open=False,
                check=ConnectionPool.check_connection,
                reconnect_timeout=0,
            )
            pool = self._pools.setdefault(os.getpid(), pool)
        pool.open()
        return pool

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            cause = error.diag.message_primary or " ".join(str(error).split())
            hint = f". {error.diag.message_hint}" if error.diag.message_hint else ""
            raise ServerError(f"{self.name}: {cause}{hint}") from error


def _reporting_to(failures: deque[psycopg.Error | None]) -> type[Connection]:
    class Reporting(Connection):
        @classmethod
        def connect(cls, *args: Any, **kwargs: Any) -> Self:
            try:
                return super().connect(*args, **kwargs)
            except psycopg.Error as error:
                failures.append(error)
                raise

    return Reporting


def _close(pools: dict[int, ConnectionPool[Connection]]) -> None:
    if pool := pools.pop(os.getpid(), None):
        pool.close()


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
