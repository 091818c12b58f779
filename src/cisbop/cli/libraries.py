"""Opening the library that a command reads."""

from pathlib import Path

from cisbop.library import Library
from cisbop.query.backend import Backend


def open_library(folder: Path | None, server: str | None) -> Backend:
    """The library at `server`, or else the one in `folder`, which must exist."""
    if server:
        from cisbop.client import connect

        return connect(server)
    library = Library(folder)
    library.require()
    return library
