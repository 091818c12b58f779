"""Moving files to a folder, and putting them back.

A move is planned first, so that a person can be shown exactly what it takes.
"""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cisbop.duplicates.advice import Companions
from cisbop.duplicates.bursts import Burst
from cisbop.duplicates.groups import Copies
from cisbop.duplicates.local_files import CHANGED, Digests, sha256_of, state_of, state_or_cause
from cisbop.duplicates.transfer import (
    FileFacts,
    MoveRecord,
    append_record,
    apply_facts,
    lock_folder,
    partial_copy,
    read_journal,
    remove,
    rewrite_journal,
    transfer,
)
from cisbop.errors import SourceError
from cisbop.export import links
from cisbop.export.names import numbered
from cisbop.sources.listing import MOVED_MARK, package_of
from cisbop.store.decisions import Decisions
from cisbop.text import counted
from cisbop.workers.pool import OnProgress

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class Removal(NamedTuple):
    """The file at position `at` of a group leaves, while the one at `kept` stays."""

    group: Copies | Burst
    at: int
    kept: int = 0
    by: Literal["advice", "person"] = "advice"

    @property
    def path(self) -> Path:
        return Path(self.group.locations[self.at])

    @property
    def keep(self) -> Path:
        return Path(self.group.locations[self.kept])


class Destination(NamedTuple):
    """A file goes to `folder`, at its path from the folder that all `roots` share."""

    folder: Path
    roots: Sequence[str]


class Step(NamedTuple):
    """`companions` leave with the picture. They belong to none that stays."""

    removal: Removal
    destination: Destination
    companions: dict[Path, list[Path]]
    """Each with all the pictures that it belongs to."""


@dataclass
class MovePlan:
    """`sizes` has every file that will leave, and `left` the reason for each that cannot."""

    steps: list[Step] = field(default_factory=list)
    sizes: dict[Path, int] = field(default_factory=dict)
    left: dict[str, str] = field(default_factory=dict)


@dataclass
class MoveReport:
    """What was moved away, or back.

    Attributes:
        locations: The files' own places, companions included.
        size: Their bytes.
        left: The reason for each file that stayed where it was.
        batch: What `restore` takes to undo just this move.
    """

    locations: list[str] = field(default_factory=list)
    size: int = 0
    left: dict[str, str] = field(default_factory=dict)
    batch: int | None = None

    def add(self, record: MoveRecord) -> None:
        self.locations.append(record.origin)
        self.size += record.facts.size


def advised(groups: Iterable[Copies], suggested: bool) -> list[Removal]:
    """The spare files of `groups`, and then if wanted the suggested ones, which may keep them."""
    groups = sorted(groups, key=lambda group: not group.spare)
    leaving = (g for g in groups if g.spare or (suggested and g.suggested))
    return [Removal(group, at) for group in leaving for at in range(1, len(group.locations))]


def plan_move(
    removals: Iterable[Removal],
    destination_of: Callable[[Path], Destination],
    decisions: Decisions,
    digests: Digests,
) -> MovePlan:
    """Check each removal against the disk and the decisions as they are now."""
    plan, companions, kept = MovePlan(), Companions(digests), set[Path]()
    for removal in removals:
        path, keep = removal.path, removal.keep
        with _attempt(plan.left, path):
            if keep in plan.sizes:
                raise SourceError(f"{keep} was to be kept, but leaves too")
            size, destination = _check(removal, decisions, digests), destination_of(path)
            if removal.by == "advice" and (lost := companions.left_behind(path, keep, plan.sizes)):
                raise SourceError(f"it now {lost[0]}")
            kept.add(keep)
            plan.sizes[path] = size
            # A frame is one shot, as RAW and JPEG. A copy's RAW file is a picture of its own.
            attached = companions.attached(path, with_pair=isinstance(removal.group, Burst))
            along = {}
            for companion, owners in attached.items():
                if companion not in kept and all(owner in plan.sizes for owner in owners):
                    plan.sizes[companion], along[companion] = companion.stat().st_size, owners
            plan.steps.append(Step(removal, destination, along))
    return plan


def carry_out(plan: MovePlan, on_progress: OnProgress) -> MoveReport:
    """Both files are read again just before each move."""
    # The time in microseconds, so that an old undo never meets a newer move under its number.
    batch = time.time_ns() // 1000
    mover, report = _Mover(batch), MoveReport(left=dict(plan.left), batch=batch)
    with ExitStack() as locks:
        for folder in sorted({step.destination.folder for step in plan.steps}):
            locks.enter_context(lock_folder(folder))
        try:
            for done, (removal, destination, companions) in enumerate(plan.steps):
                on_progress(done, len(plan.steps))
                with _attempt(report.left, removal.path):
                    report.add(mover.move_picture(removal, destination))
                for companion, owners in companions.items():
                    with _attempt(report.left, companion):
                        if not any(map(os.path.lexists, owners)):
                            facts, owner = FileFacts.of(companion), str(removal.path)
                            report.add(mover.move(companion, facts, destination, owner=owner))
        except OSError as error:
            moved = counted(len(report.locations), "file")
            raise SourceError(
                f"{destination.folder} ran out of space after {moved}, and nothing is lost: "
                "make room and run this again, or undo it with `cisbop restore`"
            ) from error
    return report


def _reason_of(error: Exception) -> str:
    """The cause of a failed move, without the path."""
    return str(getattr(error, "strerror", None) or error)


def _drive_of(path: Path) -> str:
    """The mount point above a path, which need not exist."""
    return str(next((each for each in path.parents if os.path.ismount(each)), path.anchor))


def _check(removal: Removal, decisions: Decisions, digests: Digests) -> int:
    """Raise unless a file may still leave, and give its bytes."""
    group, at, kept, by = removal
    state = digests.verified(str(removal.path), group.hashes[at])
    with _checking_kept(removal.keep):
        kept_state = digests.verified(str(removal.keep), group.hashes[kept])
    if state.is_same_file(kept_state):
        raise SourceError(f"it is another name for {removal.keep}")
    if package := package_of(str(removal.path)):
        raise SourceError(f"it is inside {package}")
    own, other = bytes.fromhex(group.hashes[at]), bytes.fromhex(group.hashes[kept])
    chosen = decisions.keepers.get(own, ())
    is_chosen = any(each.inode == state.inode != 0 or each.file == group.ids[at] for each in chosen)
    if by == "advice" and (is_chosen or decisions.are_apart(own, other)):
        raise SourceError("you have since decided to keep it")
    return state.size


class _Mover:
    def __init__(self, batch: int) -> None:
        self._batch, self._links, self._digests = batch, links.album_links(), Digests()

    def move_picture(self, removal: Removal, destination: Destination) -> MoveRecord:
        path, keep = removal.path, str(removal.keep)
        with _checking_kept(removal.keep):
            kept_state = self._digests.verified(keep, removal.group.hashes[removal.kept])
        state_of(str(path))
        if (facts := FileFacts.of(path)).sha256 != removal.group.hashes[removal.at]:
            raise SourceError(CHANGED)
        own = self._links.pop(str(path), [])
        redirected = tuple((str(links.renamed(link, keep)), keep) for link in own)
        record = self.move(path, facts, destination, links=redirected)
        # The two may have been one file under two names, or someone else has just moved the other.
        if state_or_cause(keep) != kept_state:
            transfer(destination.folder / record.name, path, facts)
            raise SourceError(f"{keep} was to be kept, but {CHANGED}")
        for link in own:
            with suppress(OSError):
                links.redirect(link, str(path), keep)
                self._links.setdefault(keep, []).append(links.renamed(link, keep))
        return record

    def move(self, path: Path, facts: FileFacts, to: Destination, **notes: Any) -> MoveRecord:
        wanted = to.folder / _relative(path, to.roots)
        places = map(wanted.with_stem, numbered(wanted.stem))
        target = next(place for place in places if not os.path.lexists(place))
        name = target.relative_to(to.folder).as_posix()
        record = MoveRecord(str(path), name, _drive_of(path), self._batch, facts, **notes)
        append_record(to.folder, record)
        transfer(path, target, facts)
        return record


@contextmanager
def _attempt(left: dict[str, str], path: Path) -> Iterator[None]:
    """Note a failure and go on to the next file, unless the disk is full."""
    try:
        yield
    except (SourceError, OSError) as error:
        if getattr(error, "errno", None) in _NO_ROOM:
            raise
        left[str(path)] = _reason_of(error)


@contextmanager
def _checking_kept(keep: Path) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        raise SourceError(f"{keep} was to be kept, but {error}") from error


def _relative(path: Path, roots: Sequence[str]) -> Path:
    """From the folder that all `roots` share. Across Windows's drives, from the drive's letter."""
    if any(Path(root).drive != path.drive for root in roots):
        return Path(path.drive.strip("\\:"), *path.parts[1:])
    return path.relative_to(os.path.commonpath([*roots, path.parent]))


def moved_files(folder: Path) -> MoveReport:
    """What is in `folder` that `restore` would put back."""
    report = MoveReport()
    for record in read_journal(folder):
        if os.path.lexists(folder / record.name):
            report.add(record)
    return report


def restore(folder: Path, batch: int | None, on_progress: OnProgress) -> MoveReport:
    """Put back the files of one batch, or of all. One whose place is taken stays in `folder`."""
    report = MoveReport(batch=batch)
    if not (folder / MOVED_MARK).is_file():
        if folder.is_dir() and not any(folder.iterdir()):
            return report
        raise SourceError(f"no files were moved to {folder}: name the folder given to --move-to")
    with lock_folder(folder):
        records = read_journal(folder)
        wanted = [record for record in records if batch in (None, record.batch)]
        finished = dict[MoveRecord, None]()
        # The latest first, and pictures before their companions.
        for done, record in enumerate(sorted(wanted, key=lambda r: not r.owner)[::-1]):
            on_progress(done, len(wanted))
            try:
                if record.owner in report.left and os.path.lexists(folder / record.name):
                    raise SourceError(f"it stays with {record.owner}")
                if _put_back(folder, record):
                    report.add(record)
                finished[record] = None
            except (SourceError, OSError) as error:
                report.left[record.origin] = _reason_of(error)
        # Only now are the sidecars home, which are linked with their pictures.
        for record in finished:
            for link, kept in record.links:
                with suppress(OSError):
                    links.redirect(Path(link), kept, record.origin)
        rewrite_journal(folder, [record for record in records if record not in finished])
    return report


def _put_back(folder: Path, record: MoveRecord) -> bool:
    """False if the file was in its own place already, as a kill may leave it."""
    moved, origin = folder / record.name, Path(record.origin)
    for target in (moved, origin):
        with suppress(OSError):
            remove(partial_copy(target, record.facts))
    was_home = os.path.lexists(origin)
    if not os.path.lexists(moved):
        if not was_home:
            raise SourceError(f"it is no longer in {folder}")
    elif was_home:
        if not _is_second_copy(moved, origin):
            raise SourceError(f"another file has taken its place, so it stays at {moved}")
        remove(moved)
    elif _drive_of(origin) != record.drive and not os.path.ismount(record.drive):
        raise SourceError(f"its drive is not at {record.drive}: plug it in and restore again")
    else:
        _move_home(moved, origin, record)
    for parent in Path(record.name).parents[:-1]:
        with suppress(OSError):
            (folder / parent).rmdir()
    return not was_home


def _move_home(moved: Path, origin: Path, record: MoveRecord) -> None:
    """A file that was edited in the folder goes back too, with its new date."""
    facts = FileFacts.of(moved)
    if facts.sha256 == record.facts.sha256:
        facts = record.facts
    transfer(moved, origin, facts)
    apply_facts(origin, facts)


def _is_second_copy(moved: Path, origin: Path) -> bool:
    """Whether all the bytes of `moved` would still be at `origin` without it."""
    if origin.is_symlink() or not origin.is_file() or origin.resolve() == moved.resolve():
        return False
    if origin.stat().st_ino and origin.samefile(moved):
        return moved.stat().st_nlink > 1
    return sha256_of(origin) == sha256_of(moved)
