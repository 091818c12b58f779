"""Running an application on Uvicorn."""

import errno
import ipaddress
import mimetypes
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from cisbop.errors import ServerError

# Docker waits 10 s after SIGTERM before it kills.
_GRACE_SECONDS = 5
# Longer than clients and load balancers keep an idle connection, so that none reuses a closed one.
_KEEP_ALIVE_SECONDS = 75


def serve(app: ASGIApp, host: str, port: int, on_ready: Callable[[str], None] = print) -> None:
    """Answer requests until Ctrl-C or SIGTERM, finish those under way, and return.

    With port 0 the system chooses one. `on_ready` is given the URL once requests are answered.
    Uvicorn's log of requests is off, since addresses and URLs may identify people or hold secrets.
    """
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with listen(host, port) as listener, _until_stopped():
        url = url_of(host, listener.getsockname()[1])
        server = _Server(config, lambda: on_ready(url))
        server.run([listener])


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Uvicorn raises the signal again when it has shut down, and SIGTERM would end the process."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


def static_files(folder: Path) -> StaticFiles:
    """An application that serves a page's files."""
    # Windows takes this from its registry, where it is often one that browsers will not run.
    mimetypes.add_type("text/javascript", ".js")
    return StaticFiles(directory=folder, html=True)


def listen(host: str, port: int) -> socket.socket:
    """A listening socket, or a `ServerError` that says why there can be none."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        if number == errno.EADDRINUSE:
            raise ServerError(f"port {port} is taken: choose another with --port") from error
        cause = os.strerror(number) if number > 0 else "no such address on this machine"
        raise ServerError(f"cannot listen on {host} port {port}: {cause}") from error
    # Connections inherit this. Without it a small response waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach `host`. No name is looked up."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def url_of(host: str, port: int) -> str:
    """Where a browser on this machine finds a server."""
    host = {"0.0.0.0": "127.0.0.1", "": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, on_ready: Callable[[], None]) -> None:
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started:
            self._on_ready()
            sys.stdout.flush()
