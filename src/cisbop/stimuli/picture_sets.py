"""The files and folders that a user names, as a list of pictures."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import StimulusError
from cisbop.sources.folder_walk import is_passed_over

Pictures: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
"""A folder, a file or a URL, or several."""


class NamedPicture(NamedTuple):
    """A picture's name in results, where it is, and whether it was found in a folder."""

    name: str
    location: str
    in_folder: bool


def list_pictures(pictures: Pictures) -> list[NamedPicture]:
    """Each picture once. Those of a single folder are named within it, and others as given."""
    given = [pictures] if isinstance(pictures, str | os.PathLike) else list(pictures)
    found: dict[str, NamedPicture] = {}
    for text in (os.fspath(each) for each in given):
        path = Path(text).expanduser().absolute()
        if not text or not path.is_dir():
            location = text if "://" in text else str(path)
            found.setdefault(location, NamedPicture(text, location, in_folder=False))
            continue
        names = sorted(_picture_names(path))
        if not names:
            raise StimulusError(f"there is no picture in {text}: name a folder of pictures")
        for name in names:
            shown = name if len(given) == 1 else (Path(text) / name).as_posix()
            found.setdefault(str(path / name), NamedPicture(shown, str(path / name), True))
    if not found:
        raise StimulusError("there are no pictures: name a folder or some files")
    return list(found.values())


def _picture_names(folder: Path) -> Iterator[str]:
    """In all subfolders, except those that indexing passes over. A link keeps its own name."""

    def refuse(error: OSError) -> None:
        raise StimulusError(f"cannot list {error.filename}: {error.strerror}")

    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_passed_over(str(Path(parent, name)))]
        for name in files:
            if is_named_as_picture(name) and not name.startswith("."):
                yield Path(parent, name).relative_to(folder).as_posix()
