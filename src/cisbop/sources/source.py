"""Where pictures are: listing a source's files and reading one, whatever the protocol.

A `SourceError` from here gives the cause alone. The caller knows the location, and unlike an
address, that is safe to print.
"""

import importlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, cast

from cisbop.errors import SourceError
from cisbop.sources import folder_walk, local
from cisbop.sources.listing import Exclusions, Found, ListedFile, Unreadable
from cisbop.sources.local import once_quiet
from cisbop.sources.locations import (
    as_path,
    is_item,
    is_local,
    locate,
    name_of,
    scheme_of,
    split,
    split_query,
)

_MODULES = {"http": "http", "https": "http", "ftp": "ftp", "s3": "s3"}


class _Remote(Protocol):
    """The module for one protocol."""

    def read(self, address: str, only_pictures: bool) -> bytes | None: ...

    def walk(
        self, root: str, address: Callable[[str], str], exclusions: Exclusions
    ) -> Iterator[ListedFile | Unreadable]: ...


@dataclass(frozen=True)
class Source:
    """A folder or a single file, here or on a server."""

    location: str
    _with_secrets: str | None = field(default=None, repr=False, compare=False)
    quiet: float = 0
    """The seconds for which a local file must have stayed unchanged to count as finished."""

    def __fspath__(self) -> str:
        return self.location

    @property
    def folder(self) -> str:
        """The location that its files lie under. A web address loses its query."""
        return self.location.partition("?")[0] if self._is_web else self.location

    @property
    def _is_web(self) -> bool:
        return scheme_of(self.location) in ("http", "https")

    def address(self, location: str) -> str:
        """What `read` needs to fetch `location`. Never store or print it: it may hold a secret."""
        if self._with_secrets is None:
            return location
        if location == self.location:
            return self._with_secrets
        if not location.startswith(f"{self.folder}/"):
            return location
        given = split(self._with_secrets)
        query = "&".join(split_query(given.query)[1])
        return split(location)._replace(netloc=given.netloc, query=query).geturl()

    def unconfirmed(self, unlisted: Sequence[str]) -> set[str]:
        """Those of the files that a listing lacked that may be there nonetheless.

        A web server's index is only a page, which anyone may have written. So it is asked for each.
        """
        if not self._is_web:
            return set()
        from cisbop.sources import http

        return set(unlisted) - http.gone(self.location, self.address, unlisted)

    def list(self, exclude: Sequence[str] = (), skip: Collection[str] = ()) -> Iterator[Found]:
        """Stream every regular file, or raise `SourceError` if the source cannot be reached.

        `exclude` holds globs for names and source-relative paths. `skip` holds the locations of
        local folders to leave out. Hidden folders, caches and libraries are always left out.
        """
        exclusions = Exclusions(exclude, self.location)
        if is_local(self.location):
            listing = folder_walk.walk(self.location, exclusions, skip)
            return once_quiet(listing, self.quiet) if self.quiet else listing
        return _remote(self.location).walk(self.location, self.address, exclusions)


def open_source(given: str | os.PathLike[str]) -> Source:
    """The source at a path or URL. It is not contacted yet."""
    if isinstance(given, Source):
        return given
    location, text = locate(given), os.fspath(given)
    if is_item(location):
        raise SourceError(f"{location} names an item: for a file of that name, write ./{location}")
    may_hold_secrets = scheme_of(text) in ("http", "https", "ftp") and text != location
    return Source(location, text if may_hold_secrets else None)


def read(address: str, only_pictures: bool = False) -> bytes | None:
    """A whole file, local or remote. Raises `SourceError`, or `LimitError` if it is too large.

    With `only_pictures`, a file that fails `is_picture` gives None, and only its head is read.
    """
    if is_local(address):
        return local.read(as_path(address), only_pictures)
    return _remote(address).read(address, only_pictures)


def read_sidecars(addresses: Sequence[str]) -> dict[str, bytes]:
    """The contents of a picture's sidecars, by file name."""
    contents = {}
    for address in addresses:
        try:
            contents[name_of(address)] = read(address) or b""
        except SourceError as error:
            raise SourceError(f"its sidecar {name_of(address)}: {error}") from error
    return contents


def _remote(url: str) -> _Remote:
    """Imported when first needed, as each protocol's libraries take a while to load."""
    if (scheme := scheme_of(url)) not in _MODULES or is_item(url):
        raise SourceError("only a path, http(s)://, ftp:// or s3:// can be read")
    return cast(_Remote, importlib.import_module(f"cisbop.sources.{_MODULES[scheme]}"))
