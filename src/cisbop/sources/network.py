"""What the remote protocols share: credentials, retries, bounded downloads and the walk."""

import netrc
import os
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar
from urllib.parse import SplitResult, unquote

from cisbop import limits
from cisbop.decoding.formats import HEAD_BYTES, is_picture
from cisbop.errors import SourceError
from cisbop.sources import sidecars
from cisbop.sources.listing import MOVED_MARK, Exclusions, ListedFile, Unreadable
from cisbop.sources.locations import relative_path

TIMEOUT = 30.0
PAUSES = (0.2, 1.0)  # Seconds before each further attempt.
BUSY = {408, 429, 500, 502, 503, 504}  # The HTTP statuses that deserve one.
FAILURES_IN_A_ROW = 12
_DEEPEST = 64
# Caddy and Pure-FTPd stop at 10,000 entries, and count some that they do not show.
_CUT_LENGTHS = range(9_990, 10_001)

_T = TypeVar("_T")


class TransientError(SourceError):
    """A failure that a second attempt may not meet."""


class Folder(NamedTuple):
    """A subfolder that a listing has yet to enter."""

    location: str


Child = ListedFile | Folder | Unreadable


class Retries:
    """Repeats requests that fail for a passing reason, until it is plain that the server is gone.

    One of these serves a whole listing, so that a thousand files do not each wait out a time-out.
    """

    def __init__(self) -> None:
        self._failures = 0

    def run(self, request: Callable[[], _T]) -> _T:
        """The result of the first attempt that works."""
        if self._failures >= FAILURES_IN_A_ROW:
            raise TransientError("the server has stopped answering")
        pauses = list(PAUSES)
        while True:
            try:
                result = request()
            except TransientError:
                if not pauses:
                    self._failures += 1
                    raise
                time.sleep(pauses.pop(0))
            else:
                self._failures = 0
                return result


def credentials(url: SplitResult) -> tuple[str, str] | None:
    """User and password from the URL, or else from the entry for its host in .netrc.

    A `default` entry is not used: it would hand a password to any server named in a list.
    """
    user = unquote(url.username or "")
    if url.password is not None:
        return user, unquote(url.password)
    path = Path(os.environ.get("NETRC") or Path.home() / ".netrc")
    try:
        entry = netrc.netrc(path).hosts.get(url.hostname or "")
    except FileNotFoundError:
        entry = None
    except (netrc.NetrcParseError, OSError, ValueError):
        # The parser's own message quotes the file.
        raise SourceError(f"{path} is unreadable or malformed") from None
    if entry and user in ("", entry[0]):
        return entry[0], entry[2] or ""
    return (user, "") if user else None


def download(chunks: Iterable[bytes], size: int, name: str | None) -> bytes | None:
    """Join a download that claims `size` bytes, and stop as soon as it passes the limit.

    With a `name`, stop too, and return None, once the head shows that it is no picture.
    """
    chunks, data = iter(chunks), bytearray()
    while len(data) < HEAD_BYTES and (chunk := next(chunks, None)) is not None:
        data += chunk
    if name is not None and not is_picture(bytes(data[:HEAD_BYTES]), name):
        return None
    limits.check(max(size, len(data)), limits.FILE_BYTES, "bytes")
    for chunk in chunks:
        limits.check(len(data) + len(chunk), limits.FILE_BYTES, "bytes")
        data += chunk
    return bytes(data)


def is_hidden(location: str, root: str, exclusions: Exclusions, is_folder: bool) -> bool:
    """Whether a listing of the URL `root` leaves out `location`."""
    return exclusions.hide(relative_path(location, root), is_folder)


def cut_warning(folder: str, entries: int, *, is_certain: bool = False) -> list[Child]:
    """A note on the listing of a folder, if it has the length at which servers cut one off."""
    if not is_certain and entries not in _CUT_LENGTHS:
        return []
    reason = (
        f"the server {'cut' if is_certain else 'may have cut'} its listing at {entries:,} entries: "
        "raise the server's limit, or index a list of the files"
    )
    return [Unreadable(folder, reason)]


def walk(
    root: str, children: Callable[[str], list[Child]], exclusions: Exclusions
) -> Iterator[ListedFile | Unreadable]:
    """Every file under the URL `root`, given a function that lists one folder."""
    seen = {root}
    pending: list[tuple[str, tuple[int, ...]]] = [(root, ())]
    while pending:
        folder, ancestors = pending.pop()
        try:
            if len(ancestors) >= _DEEPEST:
                raise SourceError(f"more than {_DEEPEST} folders deep")
            entries = children(folder)
        except SourceError as error:
            if folder == root:
                raise
            yield Unreadable(folder, str(error))
            continue
        # A server shows a link to a folder above as a folder with the very same contents.
        # Without files to compare, a few alike may yet be real, as in photos/photos/photos.
        contents = hash(frozenset((entry.location[len(folder) :], *entry[1:]) for entry in entries))
        files = [entry.location for entry in entries if isinstance(entry, ListedFile)]
        if ancestors.count(contents) >= (1 if files else 3) or f"{folder}/{MOVED_MARK}" in files:
            continue
        shown = [
            entry
            for entry in entries
            if not is_hidden(entry.location, root, exclusions, isinstance(entry, Folder))
        ]
        yield from sidecars.attach_all([entry for entry in shown if isinstance(entry, ListedFile)])
        for entry in shown:
            if isinstance(entry, Unreadable):
                yield entry
            elif isinstance(entry, Folder) and entry.location not in seen:
                seen.add(entry.location)
                pending.append((entry.location, (*ancestors, contents)))
