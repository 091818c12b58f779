"""What a listing yields, and what it leaves out."""

import fnmatch
import os
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

# Thumbnails, deleted files and snapshots, as NAS boxes and operating systems keep them.
_CLUTTER = frozenset(
    {
        "#recycle",
        "#snapshot",
        "$recycle.bin",
        "@eadir",
        "@recently-snapshot",
        "@recycle",
        "__macosx",
        "lost+found",
        "system volume information",
    }
)
RESOURCE_FORK = "._"


class ListedFile(NamedTuple):
    """A regular file. `size` is -1 if unknown.

    `stamp` changes when the file does: a modification time or an ETag, or "" if there is none.
    """

    location: str
    size: int
    stamp: str


class Unreadable(NamedTuple):
    """A file or folder that cannot be listed just now, or a link's missing or empty target."""

    location: str
    reason: str
    dangling: bool = False


class Mount(NamedTuple):
    """A folder within a local source at which another drive is mounted."""

    location: str


Found: TypeAlias = ListedFile | Unreadable | Mount


def is_clutter(folder_name: str) -> bool:
    """Whether a folder is hidden, or holds what its owner would not call their pictures."""
    return folder_name.startswith(".") or folder_name.lower() in _CLUTTER


class Exclusions:
    """A user's globs, each matched against names and against paths relative to the source."""

    def __init__(self, globs: Sequence[str], root: str) -> None:
        relative = [_relative(glob, root) for glob in globs]
        # Taken literally too, so that a folder called "[old]" can be named as it is.
        patterns = [*map(fnmatch.translate, relative), *(re.escape(g) + r"\Z" for g in relative)]
        self._pattern = re.compile("|".join(patterns)) if patterns else None

    def __bool__(self) -> bool:
        return self._pattern is not None

    def match(self, path: str) -> bool:
        """Whether the last part of `path`, which has forward slashes, is excluded."""
        if self._pattern is None:
            return False
        return bool(self._pattern.match(path) or self._pattern.match(path.rpartition("/")[2]))

    def cover(self, path: str) -> bool:
        """Whether `path` is excluded, or any folder on the way to it."""
        while path and not self.match(path):
            path = path.rpartition("/")[0]
        return bool(path)

    def hide(self, path: str, is_folder: bool = False) -> bool:
        """Whether a walk from the source would miss `path`, for a glob or as clutter."""
        *folders, name = path.split("/")
        left_out = is_clutter(name) if is_folder else name.startswith(RESOURCE_FORK)
        return left_out or any(map(is_clutter, folders)) or self.cover(path)


def _relative(glob: str, root: str) -> str:
    """Shells complete a folder's name as ./name/, or as its whole path."""
    glob, root = (text.replace(os.sep, "/").rstrip("/") for text in (glob, root))
    return glob.removeprefix(f"{root}/").removeprefix("./").removeprefix("**/")
