"""Listing and reading local files."""

# A Path for each file would double the cost of a walk.
# ruff: noqa: PTH116, PTH118, PTH123

import errno
import os
import stat
from collections.abc import Collection, Iterator

from cisbop import limits
from cisbop.decoding.formats import HEAD_BYTES, is_picture
from cisbop.errors import SourceError
from cisbop.sources.listing import (
    RESOURCE_FORK,
    Exclusions,
    Found,
    ListedFile,
    Mount,
    Unreadable,
    is_clutter,
)

# A folder's path, its path relative to the source, and the entries that are still to come.
_Entered = tuple[str, str, "os._ScandirIterator[str]"]

_OUR_FOLDERS = (("catalogue.sqlite", "vectors"), ("study.json", "plan.npz"))


def read(path: str, only_pictures: bool) -> bytes | None:
    """The whole of a regular file, or None if `only_pictures` is set and it is no picture."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for ever.
            raise SourceError("a folder or a device, not a file")
        with open(path, "rb", buffering=0) as file:
            if only_pictures and not is_picture(file.read(HEAD_BYTES), path):
                return None
            limits.check(status.st_size, limits.FILE_BYTES, "bytes")
            file.seek(0)
            return file.readall()
    except OSError as error:
        raise SourceError(_reason(error)) from error


def walk(root: str, exclusions: Exclusions, skip: Collection[str]) -> Iterator[Found]:
    """Every regular file at or under the real path `root`, by its own real path."""
    try:
        status = os.stat(root)
    except OSError as error:
        raise SourceError(_reason(error)) from error
    if stat.S_ISDIR(status.st_mode):
        return _Walk(root, exclusions, skip).run()
    if not stat.S_ISREG(status.st_mode):
        raise SourceError("neither a file nor a folder")
    return iter([_file(root, status)])


class _Walk:
    """Depth first, holding only the open folders, the links to folders and hard-linked files.

    Links to folders wait until the tree that they lie in is done. Each target then becomes a tree
    of its own, unless it has been walked already, which is what ends a loop.
    """

    def __init__(self, root: str, exclusions: Exclusions, skip: Collection[str]) -> None:
        self.root = root
        self.exclusions = exclusions
        self.skip = frozenset(skip)
        self.trees: dict[str, str] = {}  # Each one's path relative to the source.
        self.entered: list[_Entered] = []
        self.remarks: list[Unreadable | Mount] = []
        self.devices: set[int] = set()
        self.links: list[tuple[str, str]] = []
        self.hard_linked: dict[tuple[int, ...], ListedFile] = {}

    def run(self) -> Iterator[Found]:
        """Ordinary files are yielded right here, as every call or generator between shows."""
        excluded = self.exclusions.match if self.exclusions else None
        for folder, relative, entries in self._folders():
            try:
                for entry in entries:
                    name = entry.name
                    if excluded and excluded(relative + name):
                        continue
                    try:
                        if entry.is_symlink():
                            yield from self._follow(entry, relative + name)
                        elif entry.is_file() and not name.startswith(RESOURCE_FORK):
                            info = entry.stat()
                            if info.st_nlink > 1:
                                self._hold(entry.path, info)
                            else:
                                yield _file(entry.path, info)
                        elif entry.is_dir() and self._enter(entry, relative):
                            break
                    except FileNotFoundError:
                        pass  # Deleted since the folder was read.
                    except OSError as error:
                        yield Unreadable(entry.path, _reason(error))
                else:
                    self.entered.pop()
            except OSError as error:
                self.entered.pop()
                yield Unreadable(folder, _reason(error))
        yield from self.remarks
        yield from self.hard_linked.values()

    def _folders(self) -> Iterator[_Entered]:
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
            for _, _, entries in self.entered:
                entries.close()

    def _start(self, tree: str, relative: str) -> None:
        if self._was_walked(tree) or self._is_ours(tree):
            return
        self.trees[tree] = relative
        try:
            self.entered.append((tree, relative, os.scandir(tree)))
            self.devices.add(os.stat(tree).st_dev)
            with os.scandir(tree) as entries:
                if tree != self.root and all(entry.name.startswith(".") for entry in entries):
                    self.remarks.append(Unreadable(tree, "it is suddenly empty", dangling=True))
        except OSError as error:
            if tree == self.root:
                raise SourceError(_reason(error)) from error
            self.remarks.append(Unreadable(tree, _reason(error)))

    def _enter(self, folder: os.DirEntry[str], relative: str) -> bool:
        path = folder.path
        if is_clutter(folder.name) or path in self.trees or self._is_ours(path):
            return False
        self.entered.append((path, f"{relative}{folder.name}/", os.scandir(path)))
        if (device := os.stat(path).st_dev) not in self.devices:
            self.devices.add(device)
            self.remarks.append(Mount(path))
        return True

    def _is_ours(self, folder: str) -> bool:
        """Whether it is a library or a study, whose previews or stimuli are nobody's pictures."""
        return folder in self.skip or any(
            all(os.access(f"{folder}/{name}", os.F_OK) for name in names) for names in _OUR_FOLDERS
        )

    def _follow(self, link: os.DirEntry[str], relative: str) -> Iterator[Found]:
        target = os.path.realpath(link.path)
        inside = _relative(target, self.root)
        if link.name.startswith(RESOURCE_FORK) or (inside and self.exclusions.cover(inside)):
            return
        if any(_relative(target, folder) is not None for folder in self.skip):
            return
        try:
            status = os.stat(target)
        except OSError as error:
            if error.errno != errno.ELOOP and not is_clutter(link.name):
                dangling = isinstance(error, FileNotFoundError | NotADirectoryError)
                yield Unreadable(target, _reason(error), dangling)
            return
        if stat.S_ISDIR(status.st_mode):
            # A link to a folder above the source is a loop too, and would take in all its siblings.
            if not is_clutter(link.name) and _relative(self.root, target) is None:
                self.links.append((target, f"{relative}/"))
        elif stat.S_ISREG(status.st_mode):
            if status.st_nlink > 1:
                self._hold(target, status)
            else:
                yield _file(target, status)

    def _was_walked(self, folder: str) -> bool:
        tree = folder
        while tree not in self.trees:
            tree, child = os.path.split(tree)
            if not child or is_clutter(child):
                return False
        return not self.exclusions.cover(self.trees[tree] + (_relative(folder, tree) or ""))

    def _hold(self, path: str, status: os.stat_result) -> None:
        """Keep the first name, in sorted order, of a file that has several."""
        # Some network file systems give many files one inode number.
        identity = (status.st_dev, status.st_ino or hash(path), status.st_size, status.st_mtime_ns)
        file = _file(path, status)
        self.hard_linked[identity] = min(file, self.hard_linked.get(identity, file))


def _file(path: str, status: os.stat_result) -> ListedFile:
    return ListedFile(path, status.st_size, str(status.st_mtime_ns))


def _relative(path: str, folder: str) -> str | None:
    """`path` from `folder`, with forward slashes; None if it lies elsewhere."""
    prefix = os.path.join(folder, "")
    if path == folder or path.startswith(prefix):
        return path[len(prefix) :].replace(os.sep, "/")
    return None


def _reason(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
