"""What a listing yields, and what it leaves out."""

import fnmatch
import glob
import os
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias
from unicodedata import normalize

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
MOVED_MARK = ".cisbop-moved"
"""The file that marks a folder to which `duplicates --move-to` has moved spare copies."""


class ListedFile(NamedTuple):
    """A regular file. `size` is -1 if unknown.

    `stamp` changes when the file does: a modification time or an ETag, or "" if there is none.
    It also changes with the picture's `sidecars`, which are given by their locations.
    """

    location: str
    size: int
    stamp: str
    sidecars: tuple[str, ...] = ()


class Placeholder(NamedTuple):
    """A file whose content is only in the cloud. Reading it would download it."""

    location: str


class Unfinished(NamedTuple):
    """A file that is still being written."""

    location: str


class Unreadable(NamedTuple):
    """A file or folder that cannot be listed in full just now, or a link's missing target."""

    location: str
    reason: str
    dangling: bool = False


class Mount(NamedTuple):
    """A folder that may be on another drive than its source: a mount point, or a link's target."""

    location: str


Found: TypeAlias = ListedFile | Placeholder | Unfinished | Unreadable | Mount


def is_clutter(folder_name: str) -> bool:
    """Whether a folder is hidden, or holds what its owner would not call their pictures."""
    return folder_name.startswith(".") or folder_name.lower() in _CLUTTER


class Exclusions:
    """A user's globs, each matched against names and against paths relative to the source."""

    def __init__(self, globs: Sequence[str], root: str) -> None:
        self._root = root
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
        path = normalize("NFC", path)  # A Mac writes ö as o and two dots, but nobody types it so.
        return bool(self._pattern.match(path) or self._pattern.match(path.rpartition("/")[2]))

    def cover(self, path: str) -> bool:
        """Whether `path` is excluded, or any folder on the way to it."""
        while path and not self.match(path):
            path = path.rpartition("/")[0]
        return bool(path)

    def hide(self, path: str, is_folder: bool = False) -> bool:
        """Whether a walk from the source would miss `path` as excluded, clutter or a cache."""
        *folders, name = f"{path}/".split("/") if is_folder else path.split("/")
        on_the_way = [*accumulate(folders, "{}/{}".format, initial=self._root)][1:]
        return (
            name.startswith(RESOURCE_FORK)
            or any(map(is_clutter, folders))
            or any(map(is_cache, on_the_way))
            or self.cover(path)
        )


def _relative(glob: str, root: str) -> str:
    """Shells complete a folder's name as ./name/, or as its whole path."""
    glob, root = (normalize("NFC", text).replace(os.sep, "/").rstrip("/") for text in (glob, root))
    return glob.removeprefix(f"{root}/").removeprefix("./").removeprefix("**/")


# Apple Photos, iPhoto, Aperture and Capture One keep the originals in one folder of the package.
_WITH_ORIGINALS = r"\.(?:photoslibrary|(?:migrated)?(?:photo|ap)library|cocatalog)"
_PACKAGE = re.compile(rf"(?:{_WITH_ORIGINALS}|\.lrlibrary|\.lrdata)(?=[/\\])", re.IGNORECASE)
_CACHE = re.compile(
    rf"""(?:
        {_WITH_ORIGINALS}/(?!(?:originals|masters)\Z)[^/]+
        | \.lrlibrary/[^/]+/(?!originals\Z)[^/]+  # Lightroom, with a folder for each account
        | \.lrdata | \.lrcat-data                 # Lightroom Classic
        | /captureone/cache                       # A Capture One session
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)


def package_of(location: str) -> str | None:
    """The photo manager's package that `location` lies in. Only that program may move its files."""
    if found := _PACKAGE.search(location):
        return location[: found.end()]
    folder, is_inside, _ = location.partition(f"{os.sep}Originals{os.sep}")
    return folder if is_inside and _is_plain_catalog(folder) else None


def is_cache(folder: str) -> bool:
    """Whether a folder holds a photo manager's previews or caches, and none of its originals."""
    parent, _, name = (path := folder.replace(os.sep, "/")).rpartition("/")
    return bool(_CACHE.search(path)) or (name == "Cache" and _is_plain_catalog(parent))


def _is_plain_catalog(folder: str) -> bool:
    """On Windows, a Capture One catalog is an ordinary folder that holds its database."""
    return bool(glob.glob("*.cocatalogdb", root_dir=folder))  # noqa: PTH207 (it may be a URL)
