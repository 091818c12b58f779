"""Moving spare files to a folder, from which `restoring` can put them back."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from cisbop.duplicates.companions import Companions, lacking
from cisbop.duplicates.families import Copies
from cisbop.duplicates.journal import MoveRecord, append_record, read_journal, sole_use
from cisbop.duplicates.local_files import FileState, change_since, verified_state
from cisbop.duplicates.transfer import FileFacts, transfer
from cisbop.errors import SourceError
from cisbop.sources.packages import package_of
from cisbop.store.decisions import Decisions
from cisbop.text import counted

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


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


def move_spares(
    groups: Sequence[Copies],
    folder: Path,
    roots: Sequence[str],
    decisions: Decisions,
    on_progress: Callable[[int, int], None],
) -> MoveReport:
    """Move the spare files of `groups` to `folder`, at their paths below what `roots` share."""
    spares = [(g, at) for g in groups for at, place in enumerate(g.locations) if place in g.spare]
    keepers = {group.keep for group in groups}
    with sole_use(folder):
        mover = _Mover(folder, roots, decisions)
        try:
            for done, (group, at) in enumerate(spares):
                on_progress(done, len(spares))
                with mover.attempt(group.locations[at]):
                    if group.locations[at] in keepers:
                        raise SourceError("another group keeps it")
                    mover.move_spare(group, at)
        except OSError as error:
            moved = counted(len(mover.report.locations), "file")
            raise SourceError(
                f"{folder} ran out of space after {moved}, and nothing is lost: "
                "make room and run this again, or undo it with `cisbop restore`"
            ) from error
    return mover.report


def reason_of(error: Exception) -> str:
    """The cause of a failed move, without the path."""
    return str(getattr(error, "strerror", None) or error)


def drive_of(path: Path) -> str:
    """The mount point above a path, which need not exist."""
    return str(next((each for each in path.parents if os.path.ismount(each)), path.anchor))


class _Mover:
    def __init__(self, folder: Path, roots: Sequence[str], decisions: Decisions) -> None:
        self._folder, self._roots, self._decisions = folder, roots, decisions
        self._companions = Companions()
        self._batch = 1 + max((record.batch for record in read_journal(folder)), default=0)
        self.report = MoveReport(batch=self._batch)

    @contextmanager
    def attempt(self, location: str) -> Iterator[None]:
        """Note a failure and go on to the next file, unless the disk is full."""
        try:
            yield
        except (SourceError, OSError) as error:
            if getattr(error, "errno", None) in _NO_ROOM:
                raise
            self.report.left[location] = reason_of(error)

    def move_spare(self, group: Copies, at: int) -> None:
        spare, keep = Path(group.locations[at]), Path(group.keep)
        kept_state = self._check(group, at)
        facts = FileFacts.of(spare)
        if facts.sha256 != group.hashes[at]:
            raise SourceError("it has changed")
        record = self._move(spare, facts)
        # The two may have been one file under two names, or someone else has just moved the other.
        if change := change_since(str(keep), kept_state):
            transfer(self._folder / record.name, spare, facts)
            raise SourceError(f"{keep} was to be kept, but {change}")
        self.report.add(record)
        for companion in self._companions.orphans(spare):
            with self.attempt(str(companion)):
                self.report.add(self._move(companion, FileFacts.of(companion)))

    def _check(self, group: Copies, at: int) -> FileState:
        """Raise unless the kept file still holds all that the spare does, and give its state."""
        spare, keep = group.locations[at], group.keep
        own, kept = (bytes.fromhex(group.hashes[index]) for index in (at, 0))
        try:
            kept_state = verified_state(keep, kept)
        except SourceError as error:
            raise SourceError(f"{keep} was to be kept, but {error}") from error
        state = verified_state(spare, own)
        if state.is_same_file(kept_state):
            raise SourceError(f"it is another name for {keep}")
        if package := package_of(spare):
            raise SourceError(f"it is inside {package}")
        chosen = self._decisions.keepers.get(own, ())
        is_chosen = any(each.inode == state.inode or each.file == group.ids[at] for each in chosen)
        if is_chosen or self._decisions.are_apart(own, kept):
            raise SourceError("you have since decided to keep it")
        if labels := lacking(*(self._companions.extras(Path(each)) for each in (spare, keep))):
            raise SourceError(f"it now has {labels[0]}")
        return kept_state

    def _move(self, path: Path, facts: FileFacts) -> MoveRecord:
        wanted = self._folder / _relative(path, self._roots)
        others = (wanted.with_stem(f"{wanted.stem} ({number})") for number in count(2))
        target = wanted
        while os.path.lexists(target):
            target = next(others)
        name = target.relative_to(self._folder).as_posix()
        record = MoveRecord(str(path), name, drive_of(path), self._batch, facts)
        append_record(self._folder, record)
        transfer(path, target, facts)
        return record


def _relative(path: Path, roots: Sequence[str]) -> Path:
    """From the folder that all `roots` share. Across Windows's drives, from the drive's letter."""
    if any(Path(root).drive != path.drive for root in roots):
        return Path(path.drive.strip("\\:"), *path.parts[1:])
    return path.relative_to(os.path.commonpath([*roots, path.parent]))
