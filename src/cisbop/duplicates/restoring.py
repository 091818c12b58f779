"""Putting moved files back."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cisbop.duplicates.journal import MoveRecord, lock_folder, read_journal, rewrite_journal
from cisbop.duplicates.local_files import sha256_of
from cisbop.duplicates.moving import MoveReport, drive_of, reason_of
from cisbop.duplicates.transfer import FileFacts, apply_facts, partial_copy, remove, transfer
from cisbop.errors import SourceError
from cisbop.export import links
from cisbop.sources.listing import MOVED_MARK


def moved_files(folder: Path) -> MoveReport:
    """What is in `folder` that `restore` would put back."""
    report = MoveReport()
    for record in read_journal(folder):
        if os.path.lexists(folder / record.name):
            report.add(record)
    return report


def restore(folder: Path, batch: int | None, on_progress: Callable[[int, int], None]) -> MoveReport:
    """Put back the files of one batch, or of all. One whose place is taken stays in `folder`."""
    report = MoveReport(batch=batch)
    if not (folder / MOVED_MARK).is_file():
        if folder.is_dir() and not any(folder.iterdir()):
            return report
        raise SourceError(f"no files were moved to {folder}: name the folder given to --move-to")
    with lock_folder(folder):
        records = read_journal(folder)
        wanted = [record for record in records if batch in (None, record.batch)]
        finished = set()
        # The latest first, and pictures before their companions.
        for done, record in enumerate(sorted(wanted, key=lambda r: not r.owner)[::-1]):
            on_progress(done, len(wanted))
            try:
                if record.owner in report.left and os.path.lexists(folder / record.name):
                    raise SourceError(f"it stays with {record.owner}")
                if _put_back(folder, record):
                    report.add(record)
                finished.add(record)
            except (SourceError, OSError) as error:
                report.left[record.origin] = reason_of(error)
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
    elif drive_of(origin) != record.drive and not os.path.ismount(record.drive):
        raise SourceError(f"its drive is not at {record.drive}: plug it in and restore again")
    else:
        _move_home(moved, origin, record)
    for link, kept in record.links:
        with suppress(OSError):
            links.redirect(Path(link), kept, record.origin)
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
