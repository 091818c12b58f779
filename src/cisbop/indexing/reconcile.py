"""The end of a run: which missing files moved, which were deleted, and which are out of reach.

It works from the catalogue alone, so a resumed run ends as an undisturbed one would.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from cisbop.indexing.drives import Availability, Listing, Verdict, verdict_on_moves
from cisbop.sources.listing import Exclusions
from cisbop.sources.locations import is_inside, is_local, relative_path, separator
from cisbop.store import absences, scans, source_records
from cisbop.store.absences import AbsentDrive
from cisbop.store.scans import Arrivals, KnownFile, ScanDiff
from cisbop.store.source_records import KnownSource
from cisbop.store.summary import Report

_FEWEST_FOR_CONTENT_ALONE = 3


class Move(NamedTuple):
    """A picture that is new to a source, and the older entry that it may be."""

    new: KnownFile
    source: int
    old: KnownFile


class Relocation(NamedTuple):
    """The pictures that moved. Those that `kept_paths` went from `old_root` to `new_root`."""

    arrivals: Sequence[Arrivals]
    verdict: Verdict
    kept_paths: Sequence[Move] = ()
    old_root: str = ""
    new_root: str = ""

    def counterpart(self, location: str) -> str | None:
        """Where a file or folder of the old drive would lie now."""
        return self.new_root + location[len(self.old_root) :] if self.old_root else None


def _find_relocation(
    folder: str,
    identity: str | None,
    pictures: int,
    arrivals: Sequence[Arrivals],
    sources: dict[int, KnownSource],
) -> Relocation | None:
    """Whether the `pictures` that were in `folder` have moved, given the `arrivals` among them.

    A few copies from a drive that is now unplugged do not make a move. Most of its pictures at
    their old relative paths do, and so do all of them, wherever they have been filed.
    """
    arrivals = _only(arrivals, lambda new, _: is_local(new.location) == is_local(folder))
    by_roots = defaultdict(list)
    for roots, move in (found for each in arrivals for found in _kept_paths(each, folder, sources)):
        by_roots[roots].append(move)
    if by_roots:
        (old_root, new_root), moves = max(by_roots.items(), key=lambda each: len(each[1]))
        place = new_root + folder[len(old_root) :]
        if (found := verdict_on_moves(place, identity, pictures, len(moves))) is not Verdict.OTHER:
            return Relocation(arrivals, found, moves, old_root, new_root)
    if (moved := _count_moves(arrivals)) < max(pictures, _FEWEST_FOR_CONTENT_ALONE):
        return None
    return Relocation(arrivals, verdict_on_moves(folder, identity, pictures, moved))


def _only(arrivals: Iterable[Arrivals], keep: Callable[[KnownFile, int], bool]) -> list[Arrivals]:
    """With only the new files, each given with its source, that pass a test."""
    return [each._replace(new=[new for new in each.new if keep(*new)]) for each in arrivals]


def _count_moves(arrivals: Sequence[Arrivals]) -> int:
    """How many entries can move, as each old and each new one takes part only once."""
    olds = Counter(old.row for old in {old for each in arrivals for old in each.old})
    news = Counter(new.row for new in {new for each in arrivals for new, _ in each.new})
    return (olds & news).total()


def _kept_paths(
    arrivals: Arrivals, folder: str, sources: dict[int, KnownSource]
) -> Iterator[tuple[tuple[str, str], Move]]:
    """The pictures that have kept their paths from `folder`, each with its old and its new root.

    If one has turned up in a source that was indexed before, the folder must have kept its name.
    """
    slash = separator(folder)
    inner = folder.rstrip(slash)
    old_at = {old.location: old for old in arrivals.old}
    for new, source in arrivals.new:
        is_named = sources[source].indexed or inner in old_at  # The latter is a single file.
        root = inner.rpartition(slash)[0] if is_named else inner
        for end in (at for at, sign in enumerate(new.location) if sign == slash):
            if old := old_at.get(root + new.location[end:]):
                yield (root + slash, new.location[:end] + slash), Move(new, source, old)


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
        for new, olds in scans.arrivals(self.db):
            gone, by_drive = [], defaultdict(list)
            for old in olds:
                holders = scans.sources_of(self.db, old.id)
                if old in self.vanished or (
                    not old.drive and self.availability.is_gone(old.location, holders)
                ):
                    gone.append(old)
                else:
                    for source in holders:
                        by_drive[source, old.drive].append(old)
            self._merge([Arrivals(new, gone)])
            for drive, doubted in by_drive.items():
                in_doubt[drive].append(Arrivals(new, doubted))
        absent = absences.absent_drives(self.db)
        for (source, name), arrivals in in_doubt.items():
            known = self.availability.sources[source]
            drives = {drive.name: (drive, n) for drive, n in absent.get(source, {}).items()}
            if name:
                if name in drives:  # Unless another source has just settled it.
                    self._follow_absent(known, *drives[name], arrivals)
            elif not self.availability.is_reachable(source):
                pictures = source_records.count_pictures(self.db, source)
                pictures -= sum(count for _, count in drives.values())
                self._follow_unreachable(known, pictures, arrivals)

    def _follow_unreachable(
        self, source: KnownSource, pictures: int, arrivals: list[Arrivals]
    ) -> None:
        elsewhere = _only(arrivals, lambda _, holder: holder != source.id)
        identity = source.drives.get(source.location)
        self._relocate(source, source.location, identity, pictures, elsewhere)

    def _follow_absent(
        self, source: KnownSource, drive: AbsentDrive, pictures: int, arrivals: list[Arrivals]
    ) -> None:
        """Take back a drive that was set aside only because its files got new names or dates."""
        in_place = _only(arrivals, lambda new, _: is_inside(new.location, drive.folder))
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
        arrivals: list[Arrivals],
    ) -> None:
        """Follow the `pictures` that were in `folder`, if the arrivals show that they moved."""
        relocation = _find_relocation(
            folder, identity, pictures, arrivals, self.availability.sources
        )
        if not relocation:
            return
        # Unless the same folder has been renamed, or emptied into others, this may be its backup.
        is_certain = relocation.verdict is Verdict.SAME
        self._merge(relocation.arrivals, relocation.kept_paths, None if is_certain else source.id)
        if not relocation.old_root:
            return
        if is_certain:
            self._remove_edited(source, relocation)
        successor = self.availability.sources[relocation.kept_paths[0].source]
        if source.excludes and not successor.indexed:
            self._inherit_excludes(successor, source.excludes)

    def _pairs(self, arrivals: Arrivals) -> Iterator[Move]:
        """A file at an entry's own place comes first. The rest are paired in order."""
        old_at = {old.location: old for old in arrivals.old}
        yield from (
            Move(*new, old_at[at]) for new in arrivals.new if (at := new[0].location) in old_at
        )
        # These are lazy, and so pass over what has been merged meanwhile.
        news = (new for new in arrivals.new if new[0].id not in self.merged)
        olds = (old for old in arrivals.old if old.id not in self.merged)
        yield from (Move(*new, old) for new, old in zip(news, olds, strict=False))

    def _merge(
        self,
        arrivals: Iterable[Arrivals],
        first: Iterable[Move] = (),
        maybe_copied_from: int | None = None,
    ) -> None:
        """The moves that are made `first` keep a copy from taking their place."""
        for new, source, old in chain(first, *map(self._pairs, arrivals)):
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
        drive = relocation.kept_paths[0].old.drive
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
