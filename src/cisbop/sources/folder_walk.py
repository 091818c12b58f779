"""Listing a local folder, with its subfolders and whatever its links lead to."""

# A Path for each file would double the cost of a walk.
# ruff: noqa: PTH116, PTH118

import errno
import os
import stat
from collections.abc import Collection, Iterator
from typing import NamedTuple

from cisbop.errors import SourceError
from cisbop.sources import listing, sidecars
from cisbop.sources.file_systems import is_junction, is_placeholder
from cisbop.sources.listing import (
    MOVED_MARK,
    RESOURCE_FORK,
    Exclusions,
    Found,
    ListedFile,
    Mount,
    Placeholder,
    Unreadable,
    is_clutter,
)
from cisbop.sources.local import listed_file, readable_sidecars, reason, single_file
from cisbop.sources.locations import enclosing

# The files that mark a library, a study, and a folder of spare copies.
_OUR_FOLDERS = (("catalogue.sqlite", "vectors"), ("study.json", "plan.npz"), (MOVED_MARK,))
_ICLOUD_STUB = ".icloud"  # Before macOS 14, .IMG.jpg.icloud stands in for IMG.jpg.


class _OpenFolder(NamedTuple):
    path: str
    relative: str
    """Its path from the source, ending in a slash."""
    entries: "os._ScandirIterator[str]"
    sidecars: dict[str, ListedFile]


def walk(root: str, exclusions: Exclusions, skip: Collection[str]) -> Iterator[Found]:
    """Every regular file at or under the real path `root`, by its own real path."""
    try:
        status = os.stat(root)
    except OSError as error:
        raise SourceError(reason(error)) from error
    if _is_moved_away(root):
        raise SourceError("`duplicates` has moved spare copies here: `cisbop restore` undoes that")
    if stat.S_ISREG(status.st_mode):
        return iter([single_file(root, status)])
    if not stat.S_ISDIR(status.st_mode):
        raise SourceError("neither a file nor a folder")
    return _Walk(root, exclusions, skip).run()


def is_passed_over(folder: str) -> bool:
    """Whether a subfolder holds thumbnails, deleted files, spare copies or cisbop's own data."""
    return _is_left_out(folder) or _is_marked_as_ours(folder)


class _Walk:
    """Depth first. It remembers only the open folders, links to folders and hard-linked files.

    The target of a link to a folder is walked as a tree of its own, after the tree that holds the
    link. A target that has been walked already is left out, which ends any loop.
    """

    def __init__(self, root: str, exclusions: Exclusions, skip: Collection[str]) -> None:
        self.root = root
        self.exclusions = exclusions
        self.skip = frozenset(skip)
        self.trees: dict[str, str] = {}  # Each one's path relative to the source.
        self.entered: list[_OpenFolder] = []
        self.remarks: list[Unreadable | Mount] = []
        self.devices: set[int] = set()
        self.links: list[tuple[str, str]] = []
        self.hard_linked: dict[tuple[int, ...], ListedFile] = {}

    def run(self) -> Iterator[Found]:
        """Ordinary files are yielded from this loop, since each further generator costs time."""
        excluded = self.exclusions.match if self.exclusions else None
        for folder, relative, entries, candidates in self._folders():
            try:
                for entry in entries:
                    name = entry.name
                    if excluded and excluded(relative + name):
                        continue
                    try:
                        if entry.is_symlink():
                            yield from self._follow(entry, relative + name)
                        elif entry.is_file():
                            if found := self._file(entry, candidates):
                                yield found
                        elif is_junction(entry):
                            yield from self._follow(entry, relative + name)
                        elif entry.is_dir() and self._enter(entry, relative):
                            break
                    except FileNotFoundError:
                        pass  # Deleted since the folder was read.
                    except OSError as error:
                        yield Unreadable(entry.path, reason(error))
                else:
                    self.entered.pop()
            except OSError as error:
                self.entered.pop()
                yield Unreadable(folder, reason(error))
        yield from self.remarks
        yield from self.hard_linked.values()

    def _folders(self) -> Iterator[_OpenFolder]:
        """The innermost unfinished folder, again and again, tree after tree."""
        pending = [(self.root, "")]
        try:
            while pending:
                for tree in pending:
                    self._start(*tree)
                    while self.entered:
                        yield self.entered[-1]
                pending, self.links = sorted(self.links), []
        finally:
            for folder in self.entered:
                folder.entries.close()

    def _start(self, tree: str, relative: str) -> None:
        if self._was_walked(tree) or tree in self.skip or _is_marked_as_ours(tree):
            return
        self.trees[tree] = relative
        try:
            self._open(tree, relative)
            self.devices.add(os.stat(tree).st_dev)
        except OSError as error:
            if tree == self.root:
                raise SourceError(reason(error)) from error
            self.remarks.append(Unreadable(tree, reason(error)))
        if tree != self.root:
            self.remarks.append(Mount(tree))

    def _enter(self, folder: os.DirEntry[str], relative: str) -> bool:
        path = folder.path
        if path in self.trees or path in self.skip or is_passed_over(path):
            return False
        self._open(path, f"{relative}{folder.name}/")
        if (device := os.stat(path).st_dev) not in self.devices:
            self.devices.add(device)
            self.remarks.append(Mount(path))
        return True

    def _open(self, folder: str, relative: str) -> None:
        """A first pass finds the sidecars, so that the second need not hold the other files."""
        with os.scandir(folder) as entries:
            paths = [
                entry.path
                for entry in entries
                if entry.name.lower().endswith(sidecars.SUFFIXES)
                and not self.exclusions.match(relative + entry.name)
            ]
        candidates = readable_sidecars(paths)
        self.entered.append(_OpenFolder(folder, relative, os.scandir(folder), candidates))

    def _file(
        self, entry: os.DirEntry[str], candidates: dict[str, ListedFile]
    ) -> ListedFile | Placeholder | None:
        name = entry.name
        if name[0] == "." and name.endswith(_ICLOUD_STUB):
            return Placeholder(entry.path.removesuffix(name) + name[1 : -len(_ICLOUD_STUB)])
        if name.startswith(RESOURCE_FORK):
            return None
        if candidates and (seen := candidates.get(name.lower())) and seen.location == entry.path:
            return seen
        status = entry.stat()
        if is_placeholder(status):
            return Placeholder(entry.path)
        if not status.st_nlink:  # On Windows, a folder's listing does not count the links.
            status = os.stat(entry.path)
        file = listed_file(entry.path, status)
        if candidates:
            file = sidecars.attach(file, name, candidates)
        if status.st_nlink < 2:
            return file
        self._hold(file, status)
        return None

    def _hold(self, file: ListedFile, status: os.stat_result) -> None:
        """Keep the first name, in sorted order, of a file that has several."""
        # Some network file systems give many files one inode number.
        inode = status.st_ino or hash(file.location)
        identity = (status.st_dev, inode, status.st_size, status.st_mtime_ns)
        self.hard_linked[identity] = min(file, self.hard_linked.get(identity, file))

    def _follow(self, link: os.DirEntry[str], relative: str) -> Iterator[Found]:
        target = os.path.realpath(link.path)
        inside = _relative(target, self.root)
        if link.name.startswith(RESOURCE_FORK) or (inside and self.exclusions.cover(inside)):
            return
        if _is_moved_away(target) or enclosing(target, self.skip):
            return
        try:
            status = os.stat(target)
        except OSError as error:
            if error.errno != errno.ELOOP and not _is_left_out(link.path):
                dangling = isinstance(error, FileNotFoundError | NotADirectoryError)
                yield Unreadable(target, reason(error), dangling)
            return
        if stat.S_ISDIR(status.st_mode):
            # A link to a folder above the source is a loop too, and would take in all its siblings.
            if not _is_left_out(link.path) and _relative(self.root, target) is None:
                self.links.append((target, f"{relative}/"))
        elif stat.S_ISREG(status.st_mode):
            file = single_file(target, status)
            if isinstance(file, ListedFile) and status.st_nlink > 1:
                self._hold(file, status)
            else:
                yield file

    def _was_walked(self, folder: str) -> bool:
        tree = folder
        while tree not in self.trees:
            parent, child = os.path.split(tree)
            if not child or _is_left_out(tree):
                return False
            tree = parent
        return not self.exclusions.cover(self.trees[tree] + (_relative(folder, tree) or ""))


def _is_marked_as_ours(folder: str) -> bool:
    return any(
        all(os.access(f"{folder}/{name}", os.F_OK) for name in names) for names in _OUR_FOLDERS
    )


def _is_moved_away(path: str) -> bool:
    while not os.access(f"{path}/{MOVED_MARK}", os.F_OK):
        path, name = os.path.split(path)
        if not name:
            return False
    return True


def _is_left_out(folder: str) -> bool:
    return is_clutter(folder.rpartition(os.sep)[2]) or listing.is_cache(folder)


def _relative(path: str, folder: str) -> str | None:
    """`path` from `folder`, with forward slashes; None if it lies elsewhere."""
    prefix = os.path.join(folder, "")
    if path == folder or path.startswith(prefix):
        return path[len(prefix) :].replace(os.sep, "/")
    return None
