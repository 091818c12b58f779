"""Telling what is out of reach from what is gone."""

import os
import re
import sqlite3
from collections.abc import Sequence
from functools import cache

from cisbop.errors import SourceError
from cisbop.sources import ListedFile, Source, Unreadable, is_local, open_source
from cisbop.sources.locations import is_inside
from cisbop.store import source_records as stored

# What file managers leave even in a bare mount point.
_LITTER = re.compile(r"[/\\](\.[^/\\]*|thumbs\.db|desktop\.ini)\Z", re.IGNORECASE)


def is_sign_of_life(found: object) -> bool:
    """Whether a listed thing shows that its folder is more than an unmounted drive's."""
    return isinstance(found, ListedFile) and not _LITTER.search(found.location)


def has_files(source: Source) -> bool:
    """Whether a source can be reached, and is not empty."""
    try:
        return any(map(is_sign_of_life, source.list()))
    except SourceError:
        return False


class Availability:
    """What can be reached at the end of a run. `unreadable` is from its listings, by source."""

    def __init__(self, db: sqlite3.Connection, unreadable: dict[int, list[Unreadable]]) -> None:
        self.sources = {source.id: source for source in stored.known_sources(db).values()}
        self.has_files = cache(lambda location: has_files(open_source(location)))
        self._unreadable = unreadable

    def is_reachable(self, source: int) -> bool:
        return self.has_files(self.sources[source].location)

    def shelter(self, source: int, location: str) -> Unreadable | None:
        """The part of a source, if any, that holds `location` and cannot be looked into."""
        for part in self._unreadable.get(source, ()):
            at_it = location == part.location and not part.dangling
            if at_it or is_inside(location, part.location):
                return part
        for mount in self.sources[source].mounts:
            if is_inside(location, mount) and not self.has_files(mount):
                return Unreadable(mount, "the drive that was here is not mounted")
        return None

    def is_gone(self, location: str, sources: Sequence[int]) -> bool:
        """Whether a file of these sources is certainly not there any more."""
        if not is_local(location):
            return False
        try:
            os.lstat(location)
        except FileNotFoundError:
            return all(
                is_inside(location, self.sources[source].location)
                and self.is_reachable(source)
                and not self.shelter(source, location)
                for source in sources
            )
        except OSError:
            pass
        return False
