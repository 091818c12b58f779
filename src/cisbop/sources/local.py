"""Reading a local file, describing one for a listing, and telling if it is still being written."""

# A Path for each file would double the cost of a walk.
# ruff: noqa: PTH116, PTH118, PTH123

import os
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cisbop import limits
from cisbop.decoding.formats import HEAD_BYTES, is_picture
from cisbop.errors import SourceError
from cisbop.sources import sidecars
from cisbop.sources.file_systems import is_placeholder
from cisbop.sources.listing import Found, ListedFile, Placeholder, Unfinished
from cisbop.sources.sidecars import own_stamp

_PHOTOS_ACCESS = (
    "macOS guards a Photos library, so give your terminal Full Disk Access "
    "in System Settings, under Privacy & Security"
)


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
        raise SourceError(reason(error)) from error


def is_only_in_cloud(location: str) -> bool:
    """Whether a location is a cloud placeholder, which `read` would download."""
    try:
        return is_placeholder(os.stat(location))
    except (OSError, ValueError):
        return False


def listed_file(path: str, status: os.stat_result) -> ListedFile:
    return ListedFile(path, status.st_size, str(status.st_mtime_ns))


def single_file(path: str, status: os.stat_result) -> ListedFile | Placeholder:
    """A file that is reached without listing its folder, so that its sidecars are tried by name."""
    if is_placeholder(status):
        return Placeholder(path)
    folder, name = os.path.split(path)
    paths = [
        os.path.join(folder, f"{stem}.{spelling}")
        for stem, _, suffix in (each.rpartition(".") for each in sidecars.sidecar_names(name))
        for spelling in (suffix, suffix.upper())
    ]
    return sidecars.attach(listed_file(path, status), name, readable_sidecars(paths))


def readable_sidecars(paths: Iterable[str]) -> dict[str, ListedFile]:
    """Those of one folder's possible sidecars that can be read, as `sidecars.attach` takes them."""
    files = readable_files(paths)
    return sidecars.by_name((file.location.rpartition(os.sep)[2], file) for file in files)


def readable_files(paths: Iterable[str]) -> Iterator[ListedFile]:
    """Those of `paths` that are regular files, and can be read without being downloaded."""
    for path in paths:
        if os.access(path, os.R_OK):
            with suppress(OSError):
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode) and not is_placeholder(status):
                    yield listed_file(path, status)


def reason(error: OSError) -> str:
    """The system's own words, to follow a location in a message."""
    words = (error.strerror or str(error)).lower()
    if isinstance(error, PermissionError) and ".photoslibrary" in str(error.filename).lower():
        return f"{words}: {_PHOTOS_ACCESS}"
    return words


def once_quiet(listing: Iterator[Found], seconds: float) -> Iterator[Found]:
    """The same listing, in which a file is `Unfinished` unless it stays unchanged for `seconds`.

    Recently changed files come last, after a wait that is never longer than that.
    """
    recent = []
    for found in listing:
        if isinstance(found, ListedFile) and _age(found) < seconds:
            recent.append(found)
        else:
            yield found
    if recent:
        time.sleep(max(0, seconds - max(0, min(map(_age, recent)))))
    for file in recent:
        now = [(each.size, each.stamp) for each in readable_files([file.location])]
        yield file if now == [(file.size, own_stamp(file.stamp))] else Unfinished(file.location)


def _age(file: ListedFile) -> float:
    return time.time() - int(own_stamp(file.stamp)) / 1e9
