"""The end of a run: which missing files moved, which were deleted, and which are out of reach.

It works from the catalogue alone, so a resumed run ends as an undisturbed one would.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cisbop.indexing.drives import Availability, Listing, Verdict, verdict_on_moves
from cisbop.sources.listing import Exclusions
from cisbop.sources.locations import is_inside, is_local, relative_path, separator
from cisbop.store import absences, scans, source_records
from cisbop.store.absences import AbsentDrive
from cisbop.store.scans import Arrival, KnownFile, ScanDiff
from cisbop.store.source_records import KnownSource
from cisbop.store.summary import Report

_FEWEST_FOR_CONTENT_ALONE = 3


class Relocation(NamedTuple):
    """The pictures that moved. If they kept their paths, `old_root` became `new_root`."""

    arrivals: Sequence[Arrival]
    verdict: Verdict
    old_root: str = ""
    new_root: str = ""

    def counterpart(self, location: str) -> str | None:
        """Where a file or folder of the old drive would lie now."""
        return self.new_root + location[len(self.old_root) :] if self.old_root else None


def _find_relocation(
    folder: str,
    identity: str | None,
    pictures: int,
    arrivals: Sequence[Arrival],
    sources: dict[int, KnownSource],
) -> Relocation | None:
    """Whether the `pictures` that were in `folder` have moved, given the `arrivals` among them.

    A few copies from a drive that is now unplugged do not make a move. Most of its pictures at
    their old relative paths do, and so do all of them, wherever they have been filed.
    """
    arrivals = [each for each in arrivals if is_local(each.new.location) == is_local(folder)]
    roots = {each: _roots(each, folder, sources[each.source]) for each in arrivals}
    for pair, count in Counter(filter(None, roots.values())).most_common(1):
        # Those that kept their paths come first, so that a copy does not take their place.
        kept_paths_first = sorted(arrivals, key=lambda each: roots[each] != pair)
        place = pair[1] + folder[len(pair[0]) :]
        if (found := verdict_on_moves(place, identity, pictures, count)) is not Verdict.OTHER:
            return Relocation(kept_paths_first, found, *pair)
    if (moved := _count_moves(arrivals)) < max(pictures, _FEWEST_FOR_CONTENT_ALONE):
        return None
    return Relocation(arrivals, verdict_on_moves(folder, identity, pictures, moved))


def _count_moves(arrivals: Sequence[Arrival]) -> int:
    """At most how many entries can move, as each old and each new one takes part only once."""
    return min(len({each.old for each in arrivals}), len({each.new for each in arrivals}))


def _roots(arrival: Arrival, folder: str, new: KnownSource) -> tuple[str, str] | None:
    """The old and the new root of a picture that has kept its path from `folder`.

    If it has turned up in a source that was indexed before, the folder must have kept its name too.
    """
    slash = separator(folder)
    root = folder.rstrip(slash)
    if new.indexed or arrival.old.location == root:
        root = root.rpartition(slash)[0]
    path = arrival.old.location.removeprefix(root)
    if is_inside(arrival.old.location, root) and arrival.new.location.endswith(path):
        return root + slash, arrival.new.location.removesuffix(path) + slash
    return None


class Reconciliation:
    """Settles the files that a run has missed. An "arrival" is a new file with a known content.

    `added_after` is the last file id that existed before this run.
    """

    def __init__(
        self, scan: ScanDiff, listings: Sequence[Listing], report: Report, added_after: int
    ) -> None:
        self.db, self.listings = scan.db, {each.known.id: each for each in listings}
        self.report, self.added_after = report, added_after
        self.availability = Availability(scan)
        self.offline: dict[int, dict[str, str]] = defaultdict(dict)
        self.vanished: dict[KnownFile, list[int]] = defaultdict(list)
        """The files that are gone from their place, each with the sources that have missed it."""
        self.merged: set[int] = set()
        self.went_to: dict[int, Counter[int]] = defaultdict(Counter)

    def run(self) -> None:
        self._find_vanished()
        self._find_moves()
        for file, sources in self.vanished.items():
            if file.id not in self.merged:
                self._remove(file, sources)
        absences.drop_returned_originals(self.db)
        absent = absences.absent_drives(self.db)
        for source, listing in self.listings.items():
            self._conclude(listing, absent.get(source, {}))
        for source, successors in self.went_to.items():
            is_empty = not source_records.count_pictures(self.db, source)
            if is_empty and not self.availability.is_reachable(source):
                source_records.set_moved(self.db, source, successors.most_common(1)[0][0])
                self.offline.pop(source, None)
        self.report.causes = {
            location: cause for parts in self.offline.values() for location, cause in parts.items()
        }
        self.report.offline = list(self.report.causes)
        self.report.placeholders = len(
            {location for each in self.listings.values() for location in each.placeholders}
        )

    def _find_vanished(self) -> None:
        for source, file in scans.vanished(self.db):
            listing = self.listings[source]
            is_unread = file.location in listing.placeholders or file.location in listing.unfinished
            if listing.failure or is_unread:
                continue
            if part := listing.unreadable_part(file.location):
                self.offline[source][part.location] = part.reason
            else:
                self.vanished[file].append(source)

    def _find_moves(self) -> None:
        """Merge each arrival with an entry that has left its place."""
        in_doubt = defaultdict(list)
        for arrival in list(scans.arrivals(self.db)):
            old = arrival.old
            holders = scans.sources_of(self.db, old.id)
            if old in self.vanished or (
                not old.drive and self.availability.is_gone(old.location, holders)
            ):
                self._merge([arrival])
            else:
                for source in holders:
                    in_doubt[source, old.drive].append(arrival)
        absent = absences.absent_drives(self.db)
        for (source, _), arrivals in in_doubt.items():
            known = self.availability.sources[source]
            drives = {drive.name: (drive, n) for drive, n in absent.get(source, {}).items()}
            if name := arrivals[0].old.drive:
                if name in drives:  # Unless another source has just settled it.
                    self._follow_absent(known, *drives[name], arrivals)
            elif not self.availability.is_reachable(source):
                pictures = source_records.count_pictures(self.db, source)
                pictures -= sum(count for _, count in drives.values())
                identity = known.drives.get(known.location)
                elsewhere = [each for each in arrivals if each.source != source]
                self._relocate(known, known.location, identity, pictures, elsewhere)

    def _follow_absent(
        self, source: KnownSource, drive: AbsentDrive, pictures: int, arrivals: list[Arrival]
    ) -> None:
        """Take back a drive that was set aside only because its files got new names or dates."""
        in_place = [each for each in arrivals if is_inside(each.new.location, drive.folder)]
        moved = _count_moves(in_place)
        if verdict_on_moves(drive.folder, drive.identity, pictures, moved) is Verdict.OTHER:
            self._relocate(source, drive.folder, drive.identity, pictures, arrivals)
            return
        self._merge(in_place)
        for file in scans.files_of(self.db, source.id):
            if file.drive == drive.name:
                self.vanished[file] = scans.sources_of(self.db, file.id)

    def _relocate(
        self,
        source: KnownSource,
        folder: str,
        identity: str | None,
        pictures: int,
        arrivals: list[Arrival],
    ) -> None:
        """Follow the `pictures` that were in `folder`, if the arrivals show that they moved."""
        relocation = _find_relocation(
            folder, identity, pictures, arrivals, self.availability.sources
        )
        if not relocation:
            return
        # Unless the same folder has been renamed, or emptied into others, this may be its backup.
        is_certain = relocation.verdict is Verdict.SAME
        self._merge(relocation.arrivals, None if is_certain else source.id)
        if not relocation.old_root:
            return
        if is_certain:
            self._remove_edited(source, relocation)
        successor = self.availability.sources[relocation.arrivals[0].source]
        if source.excludes and not successor.indexed:
            self._inherit_excludes(successor, source.excludes)

    def _merge(self, arrivals: Iterable[Arrival], maybe_copied_from: int | None = None) -> None:
        for new, source, old in arrivals:
            if self.merged.isdisjoint((new.id, old.id)):
                self.merged |= {new.id, old.id}
                for holder in set(scans.sources_of(self.db, old.id)) - {source}:
                    self.went_to[holder][source] += 1
                scans.move_entry(self.db, old.id, new.id)
                if maybe_copied_from:
                    absences.remember_original(self.db, old.id, maybe_copied_from, old.location)
                self._uncount(new)
                self.report.moved += new.location != old.location
                self.report.unchanged += new.location == old.location

    def _remove_edited(self, old: KnownSource, relocation: Relocation) -> None:
        """Remove the entries that did not move with their drive because their files were edited."""
        drive = relocation.arrivals[0].old.drive
        for file in scans.files_of(self.db, old.id):
            moved_to = relocation.counterpart(file.location)
            if file.drive == drive and moved_to and scans.has_file(self.db, moved_to):
                self._remove(file, [old.id])

    def _inherit_excludes(self, source: KnownSource, excludes: list[str]) -> None:
        """What was kept out under the old name stays out under the new."""
        joined = [*dict.fromkeys([*source.excludes, *excludes])]
        source_records.set_excludes(self.db, source.id, joined)
        exclusions = Exclusions(excludes, source.location)
        for file in scans.files_of(self.db, source.id):
            if exclusions.cover(relative_path(file.location, source.location)):
                scans.leave_source(self.db, source.id, file.id)
                if not scans.sources_of(self.db, file.id):
                    source_records.remove_files(self.db, [file.id])
                    self._uncount(file)

    def _uncount(self, file: KnownFile) -> None:
        """Correct the report for an entry that was counted when it was read, but is not kept."""
        if file.row is not None and file.id > self.added_after:
            self.report.added -= 1
        elif file.row is not None:
            self.report.unchanged -= 1

    def _remove(self, file: KnownFile, sources: list[int]) -> None:
        for source in sources:
            scans.leave_source(self.db, source, file.id)
        holders = scans.sources_of(self.db, file.id)
        if not holders or self.availability.is_gone(file.location, holders):
            source_records.remove_files(self.db, [file.id])
            self.report.removed += file.row is not None

    def _conclude(self, listing: Listing, absent: dict[AbsentDrive, int]) -> None:
        source, offline = listing.known, self.offline[listing.known.id]
        if listing.failure:
            offline[source.location] = listing.failure
        else:
            # A dangling link is offline only if it had led to pictures, as `_find_vanished` sees.
            offline |= {
                at: each.reason for at, each in listing.unreadable.items() if not each.dangling
            }
            source_records.set_indexed(self.db, source.id)
        source_records.set_offline(self.db, source.id, offline)
        if not listing.failure:
            offline |= absences.reasons(absent)
        was_reached = source.indexed or source.successor or listing.listed
        if listing.failure and not (
            was_reached or source_records.count_pictures(self.db, source.id)
        ):
            source_records.remove_source(self.db, source.id)
