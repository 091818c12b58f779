"""Matching the names that people write to the pictures that they mean."""

import os
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import JudgmentError


class Names:
    """Some names, found despite another case, accent encoding or slash, or a missing extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, list[str]] = defaultdict(list)
        self._stems: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self._whole[fold(name)].append(name)
            self._stems[posixpath.splitext(fold(name))[0]].append(name)

    def find(self, written: str) -> list[str]:
        """The names that `written` fits best. More than one means that it is ambiguous."""
        found = self._whole.get(fold(written)) or self._stems.get(fold(written), [])
        return [written] if written in found else found


class PictureFolder:
    """A folder of pictures. Only the subfolders that are asked for get listed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_dir():
            raise JudgmentError(f"{self.path} is not a folder: name the folder of the pictures")
        self._listings: dict[tuple[str, bool], Names] = {}

    def find(self, written: str) -> list[str]:
        """The files that `written` fits best, relative to the folder unless it is absolute."""
        if os.path.isfile(self.path / written) and os.path.isabs(written):  # noqa: PTH113, PTH117
            return [written]
        *folders, file = posixpath.normpath(written.replace("\\", "/")).split("/")
        found = [""]
        for part, is_file in [*((folder, False) for folder in folders), (file, True)]:
            found = [
                posixpath.join(parent, name)
                for parent in found
                for name in self._listing(parent, is_file).find(part)
            ]
        # Without its extension, a picture's name also fits its sidecar.
        return [*filter(is_named_as_picture, found)] or found

    def _listing(self, relative: str, of_files: bool) -> Names:
        if (relative, of_files) not in self._listings:
            with os.scandir(self.path / relative) as entries:
                names = [e.name for e in entries if (e.is_file() if of_files else e.is_dir())]
            self._listings[relative, of_files] = Names(names if of_files else ["..", *names])
        return self._listings[relative, of_files]


def fold(name: str) -> str:
    """A name without the differences that file systems and spreadsheets bring in."""
    return unicodedata.normalize("NFKC", posixpath.normpath(name.replace("\\", "/"))).casefold()
