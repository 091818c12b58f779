"""A library's folder and store, on which all of its methods build."""

import os
from pathlib import Path
from typing import Self

from cisbop.colour.display import Display, DisplayLike, find_display
from cisbop.store.store import Store

Location = str | os.PathLike[str]


def default_folder() -> Path:
    """The folder that `CISBOP_LIBRARY` names, or else one in the user's data folder."""
    if named := os.environ.get("CISBOP_LIBRARY"):
        return Path(named)
    from platformdirs import user_data_path

    return user_data_path("cisbop", appauthor=False) / "library"


class LibraryBase:
    """Opening and closing."""

    def __init__(self, folder: Location | None = None, display: DisplayLike | None = None) -> None:
        named = os.path.expanduser(default_folder() if folder is None else folder)  # noqa: PTH111
        self.store = Store(Path(named), None if display is None else find_display(display))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of the library's files."""
        self.store.close()

    @property
    def folder(self) -> Path:
        """Where the library is now, with any links resolved."""
        return self.store.folder

    @property
    def display(self) -> Display:
        """The display that the library's vectors are computed for."""
        with self.store.reading() as view:
            return view.snapshot.display
