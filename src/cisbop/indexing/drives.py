"""Whether the drive at a path is the one that was indexed there.

Memory cards share a mount point, and often their file names. So before anything is read, the
pictures of a drive that is not there are marked as absent, which keeps them from being removed or
overwritten, and those of a drive that has come back are marked as present.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from cisbop.decoding.formats import is_named_as_picture
from cisbop.errors import SourceError
from cisbop.sources import ListedFile, Placeholder, Source, Unfinished, Unreadable, is_local
from cisbop.sources.file_systems import folder_identity
from cisbop.sources.listing import Exclusions
from cisbop.sources.local import readable_files
from cisbop.sources.locations import enclosing, is_inside, relative_path
from cisbop.sources.sidecars import own_stamp
from cisbop.store import absences, scans, source_records
from cisbop.store.absences import AbsentDrive, FileComparison
from cisbop.store.scans import ScanDiff
from cisbop.store.source_records import KnownSource
from cisbop.store.writer import Writer

# What file managers leave even in a bare mount point.
_LITTER = re.compile(r"[/\\](\.[^/\\]*|thumbs\.db|desktop\.ini)\Z", re.IGNORECASE)


class Evidence(NamedTuple):
    """What a folder shows of the drive that was indexed there.

    Attributes:
        identity: The folder's when it was indexed, if the file system gave one.
        identity_now: Likewise, now.
        unchanged: The drive's files that are there as they were.
        missing: Its pictures that are changed or gone. None if the folder was not listed.
        moved: Those of the missing that are in the folder under other names or dates.
        shown: The pictures that are in the folder now.
        is_server: Whether the folder is a URL.
    """

    identity: str | None
    identity_now: str | None
    unchanged: int = 0
    missing: int | None = None
    moved: int = 0
    shown: int = 0
    is_server: bool = False


class Verdict(Enum):
    SAME = auto()
    """The file system proves it."""
    ALIKE = auto()
    """The pictures suggest it, but it may be a backup."""
    OTHER = auto()
    """Another drive, or a bare mount point."""


def verdict(found: Evidence) -> Verdict:
    """Whether a folder holds the drive that was indexed. Only this function decides that."""
    is_told = found.identity and found.identity_now
    if is_told and found.identity == found.identity_now:
        # An import folder is emptied and refilled. One that shows no picture may yet fill again.
        return Verdict.SAME if found.unchanged or found.shown else Verdict.OTHER
    if found.missing is None:
        is_alike = found.unchanged and not is_told
    elif not found.unchanged:
        is_alike = 2 * found.moved > found.missing
    else:
        is_alike = (
            found.unchanged >= found.missing
            # Two servers do not share an address by chance, so there one known picture is enough.
            or found.is_server
            # Two drives may share a few files, but hardly half of those that one of them shows.
            or (not is_told and 2 * found.unchanged >= found.shown)
        )
    return Verdict.ALIKE if is_alike else Verdict.OTHER


def verdict_on_moves(folder: str, identity: str | None, pictures: int, moved: int) -> Verdict:
    """Whether a drive's `pictures` are in `folder` now, of which `moved` have turned up there."""
    now = identity and folder_identity(folder)
    return verdict(Evidence(identity, now, missing=pictures, moved=moved, shown=moved))


@dataclass
class Listing:
    """One source's listing. The files themselves are in the scan, unless it has a `failure`."""

    source: Source
    known: KnownSource
    excludes: list[str]
    failure: str | None = None
    listed: bool = False
    """Whether it showed any file, apart from those that file managers leave."""
    is_file: bool = False
    """Whether the source is a single file."""
    unreadable: dict[str, Unreadable] = field(default_factory=dict)
    mounts: list[str] = field(default_factory=list)
    placeholders: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)

    def unreadable_part(self, location: str) -> Unreadable | None:
        """The file or folder, if any, that is or holds `location` and could not be listed."""
        part = self.unreadable.get(enclosing(location, self.unreadable) or "")
        if part and part.dangling and part.location == location:
            # A linked picture was deleted, unless its whole folder has gone with its drive.
            return None if has_files(Source(str(Path(location).parent))) else part
        return part

    def leaves_out(self, location: str) -> bool:
        """Whether the listing would not show this file, even if it is there."""
        root = self.source.folder
        return is_inside(location, root) and self._exclusions.hide(relative_path(location, root))

    @cached_property
    def _exclusions(self) -> Exclusions:
        return Exclusions(self.excludes, self.source.location)


@dataclass
class _Tally:
    """How many of one drive's pictures a listing has found unchanged, and which it has not."""

    found: int = 0
    missing: list[FileComparison] = field(default_factory=list)


def tell_drives_apart(writer: Writer, listing: Listing, *, has_absent: bool) -> None:
    """Mark the pictures of a source that has just been listed as absent or present."""
    known, root = listing.known, listing.source.folder
    if listing.is_file and not has_absent:
        return
    now = {folder: folder_identity(folder) for folder in (root, *listing.mounts)}
    has_unchanged_file = partial(absences.has_unchanged_file, writer.db, known.id)
    is_as_before = now == known.drives and all(
        identity
        and verdict(Evidence(identity, identity, has_unchanged_file(folder))) is Verdict.SAME
        for folder, identity in now.items()
    )
    if has_absent or not is_as_before:
        _mark(writer, listing, {*now, *known.drives})
    unseen = {at: each for at, each in known.drives.items() if enclosing(at, listing.unreadable)}
    if now | unseen != known.drives:
        source_records.set_drives(writer.db, known.id, now | unseen)


def _mark(writer: Writer, listing: Listing, folders: set[str]) -> None:
    tallies, returning = _tally(writer, listing, folders)
    shown: Counter[str | None] = Counter()
    if any(tally.missing for tally in tallies.values()):
        shown.update(
            enclosing(location, folders)
            for location in absences.listed_locations(writer.db, listing.known.id)
            if is_named_as_picture(location)
        )
    changed_or_gone: list[FileComparison] = []
    for (folder, drive), tally in tallies.items():
        if not tally.missing:
            continue
        identity = drive.identity if drive else listing.known.drives.get(folder)
        found = Evidence(
            identity,
            identity and folder_identity(folder),
            unchanged=tally.found,
            missing=len(tally.missing),
            shown=shown[folder],
            is_server=not is_local(folder),
        )
        if verdict(found) is not Verdict.OTHER:
            changed_or_gone += tally.missing if drive else []
            continue
        absent = drive or absences.new_drive(writer.db, folder, identity)
        for each in tally.missing:
            if each.listed or not drive:
                absences.mark_absent(
                    writer.db, each.id, each.home, absent, is_taken=bool(each.listed)
                )
    for each in returning:
        is_there = each.listed or each.home in listing.placeholders
        absences.mark_present(writer.db, each.id, each.home if is_there else None)
    for each in changed_or_gone:
        is_free = each.listed and not scans.has_file(writer.db, each.home)
        absences.mark_present(writer.db, each.id, each.home if is_free else None)


def _tally(
    writer: Writer, listing: Listing, folders: set[str]
) -> tuple[dict[tuple[str, AbsentDrive | None], _Tally], list[FileComparison]]:
    """The tally for each drive at each folder, and the pictures that are absent no longer."""
    tallies: dict[tuple[str, AbsentDrive | None], _Tally] = defaultdict(_Tally)
    returning, root = [], listing.source.folder
    for each in absences.comparisons(writer.db, listing.known.id):
        folder = each.drive.folder if each.drive else enclosing(each.home, folders) or root
        tally = tallies[folder, each.drive]
        if _is_found(each, listing):
            tally.found += 1
        elif each.listed or not _is_left_out(each, listing):
            if not (listing.unreadable_part(each.home) or each.home in listing.unfinished):
                tally.missing.append(each)
            continue
        if each.drive:
            returning.append(each)
    return tallies, returning


def _is_found(picture: FileComparison, listing: Listing) -> bool:
    if not picture.listed:
        return picture.home in listing.placeholders
    # Only on a drive can a changed file be another drive's file of the same name.
    is_edited = listing.is_file or not is_local(picture.home)
    return is_edited or _is_unchanged(picture.known, picture.listed)


def _is_left_out(picture: FileComparison, listing: Listing) -> bool:
    """Whether a picture is unlisted only because it is excluded, or a link to it has gone."""
    return listing.leaves_out(picture.home) or _is_unchanged_on_disk(picture.home, picture.known)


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


def _is_unchanged(known: tuple[int, str | None], listed: tuple[int, str]) -> bool:
    """Whether a file's size and stamp are those on record, whatever became of its sidecars."""
    size, stamp = known
    return size == listed[0] and (not stamp or own_stamp(stamp) == own_stamp(listed[1]))


def _is_unchanged_on_disk(location: str, known: tuple[int, str | None]) -> bool:
    files = readable_files([location] if is_local(location) else [])
    return any(_is_unchanged(known, (file.size, file.stamp)) for file in files)


class Availability:
    """What can be reached just now, also in sources that a run does not list."""

    def __init__(self, scan: ScanDiff) -> None:
        self._db = scan.db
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
        files = source_records.as_last_read(self._db, folder, only_pictures=not now)
        # Under another identity one file would prove nothing, so none is looked for.
        unchanged = now in (None, identity) and any(
            _is_unchanged_on_disk(at, (size, stamp)) for at, size, stamp, _ in files
        )
        return verdict(Evidence(identity, now, unchanged)) is not Verdict.OTHER
