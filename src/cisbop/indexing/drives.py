"""Whether the drive at a path is the one that was indexed there.

Memory cards share a mount point, and often their file names. So before anything is read, the
pictures of a drive that is not there are marked as absent, which keeps them from being removed or
overwritten, and those of a drive that has come back are marked as present.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cisbop.decoding.formats import is_named_as_picture
from cisbop.indexing.availability import is_unchanged, is_unchanged_on_disk
from cisbop.indexing.source_listing import Listing
from cisbop.sources.file_systems import folder_identity
from cisbop.sources.locations import enclosing, is_local
from cisbop.store import absences, source_records
from cisbop.store.absences import AbsentDrive, Sighting
from cisbop.store.writer import Writer


@dataclass
class _Tally:
    """How many of one drive's pictures a listing has found unchanged, and which it has not."""

    found: int = 0
    missing: list[Sighting] = field(default_factory=list)


def _is_present(folder: str, identity: str | None, tally: _Tally, shown: int) -> bool:
    """Whether enough of a drive's pictures are still in `folder` to show that the drive is there.

    Args:
        folder: Where the drive was.
        identity: That of the folder at the time, if the file system gave one.
        tally: The drive's pictures.
        shown: How many pictures are in the folder now.
    """
    if not tally.found:
        return False
    # Two servers do not share an address by chance, so there one known picture is enough.
    if tally.found >= len(tally.missing) or not is_local(folder):
        return True
    if identity and (now := folder_identity(folder)):
        return identity == now
    # Two drives may share a few files, but hardly half of those that one of them shows.
    return 2 * tally.found >= shown


def _seems_edited(missing: list[Sighting]) -> bool:
    """Whether pictures that have all changed or gone were edited, and not swapped for others."""
    return len(missing) == 1 or 2 * sum(bool(each.listed) for each in missing) >= len(missing)


def tell_drives_apart(writer: Writer, listing: Listing, *, has_absent: bool) -> None:
    """Mark the pictures of a source that has just been listed as absent or present."""
    known, root = listing.known, listing.source.folder
    if listing.is_file and not has_absent:
        return
    now = {folder: folder_identity(folder) for folder in (root, *listing.mounts)}
    is_as_before = now == known.drives and all(
        identity and absences.has_unchanged_file(writer.db, known.id, folder)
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
    # The folders to which a drive that was set aside has returned.
    retaken = {folder for (folder, drive), tally in tallies.items() if drive and tally.found}
    for (folder, drive), tally in tallies.items():
        if not tally.missing:
            continue
        identity = drive.identity if drive else listing.known.drives.get(folder)
        if _is_present(folder, identity, tally, shown[folder]):
            returning += tally.missing if drive else []
            continue
        is_same_folder = identity and identity == folder_identity(folder)
        if not drive and is_same_folder and folder not in retaken and _seems_edited(tally.missing):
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


def _tally(
    writer: Writer, listing: Listing, folders: set[str]
) -> tuple[dict[tuple[str, AbsentDrive | None], _Tally], list[Sighting]]:
    """The tally for each drive at each folder, and the pictures that are absent no longer."""
    tallies: dict[tuple[str, AbsentDrive | None], _Tally] = defaultdict(_Tally)
    returning, root = [], listing.source.folder
    for each in absences.sightings(writer.db, listing.known.id):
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


def _is_found(picture: Sighting, listing: Listing) -> bool:
    if not picture.listed:
        return picture.home in listing.placeholders
    # Only on a drive can a changed file be another drive's file of the same name.
    is_edited = listing.is_file or not is_local(picture.home)
    return is_edited or is_unchanged(picture.known, picture.listed)


def _is_left_out(picture: Sighting, listing: Listing) -> bool:
    """Whether a picture is unlisted only because it is excluded, or a link to it has gone."""
    return listing.leaves_out(picture.home) or is_unchanged_on_disk(picture.home, picture.known)
