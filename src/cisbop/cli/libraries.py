"""Opening the library that a command reads."""

from pathlib import Path
from typing import TYPE_CHECKING

from cisbop.library import Library

if TYPE_CHECKING:
    from cisbop.client import RemoteLibrary


def open_library(folder: Path | None, server: str | None) -> "Library | RemoteLibrary":
    """The library at `server`, or else the one in `folder`, which must exist."""
    if server:
        from cisbop.client import connect

        return connect(server)
    library = Library(folder)
    library.require()
    return library
