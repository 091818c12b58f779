"""Telling what is out of reach from what is gone, without a listing."""

import os
import re
from collections.abc import Sequence
from functools import cache

from cisbop.errors import SourceError
from cisbop.sources import ListedFile, Placeholder, Source, Unfinished, is_local
from cisbop.sources.file_systems import folder_identity
from cisbop.sources.local import readable_files
from cisbop.sources.locations import enclosing, is_inside
from cisbop.sources.sidecars import own_stamp
from cisbop.store import source_records
from cisbop.store.source_records import KnownSource
from cisbop.store.survey import Survey

# What file managers leave even in a bare mount point.
_LITTER = re.compile(r"[/\\](\.[^/\\]*|thumbs\.db|desktop\.ini)\Z", re.IGNORECASE)


def is_users_file(found: object) -> bool:
    """Whether a listed thing is a file, and not one that a file manager has left."""
    return isinstance(found, ListedFile | Placeholder | Unfinished) and not _LITTER.search(
        found.location
    )


def has_files(source: Source) -> bool:
    """Whether a source can be reached, and is not empty."""
    try:
        return any(map(is_users_file, source.list()))
    except SourceError:
        return False


def is_unchanged(known: tuple[int, str | None], listed: tuple[int, str]) -> bool:
    """Whether a file's size and stamp are those on record, whatever became of its sidecars."""
    size, stamp = known
    return size == listed[0] and (not stamp or own_stamp(stamp) == own_stamp(listed[1]))


def is_unchanged_on_disk(location: str, known: tuple[int, str | None]) -> bool:
    files = readable_files([location] if is_local(location) else [])
    return any(is_unchanged(known, (file.size, file.stamp)) for file in files)


class Availability:
    """What can be reached just now, also in sources that a run does not list."""

    def __init__(self, survey: Survey) -> None:
        self._db = survey.db
        self.sources = {each.id: each for each in source_records.known_sources(self._db).values()}
        self.is_reachable = cache(lambda source: has_files(Source(self.sources[source].location)))
        self._is_mounted = cache(self._check_mounted)

    def is_gone(self, location: str, sources: Sequence[int]) -> bool:
        """Whether a file of these sources is certainly not there any more."""
        if not is_local(location):
            return False
        try:
            os.lstat(location)
        except FileNotFoundError:
            return all(self._would_show(source, location) for source in sources)
        except OSError:
            pass
        return False

    def is_in_place(self, source: KnownSource) -> bool:
        """Whether all the drives that were last listed in a source are still there."""
        drives = {source.location: None} | source.drives
        return all(self._is_mounted(folder, identity) for folder, identity in drives.items())

    def _would_show(self, source: int, location: str) -> bool:
        """Whether the drive that held a source's file is there, so that the file should be too."""
        known = self.sources[source]
        folder = enclosing(location, known.drives) or known.location
        return (
            is_inside(location, known.location)
            and self.is_reachable(source)
            and self._is_mounted(folder, known.drives.get(folder))
        )

    def _check_mounted(self, folder: str, identity: str | None) -> bool:
        """Whether the drive that was last listed at `folder` is still there."""
        now = identity and folder_identity(folder)
        if now and now != identity:
            return False
        # In the same folder, any known file shows that its contents have not been swapped.
        files = source_records.as_last_read(self._db, folder, only_pictures=not now)
        return any(is_unchanged_on_disk(at, (size, stamp)) for at, size, stamp, _ in files)
