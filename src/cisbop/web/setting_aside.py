"""Turning what a person picked on the page into a move, and choosing the folder for it."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from cisbop.duplicates import moving
from cisbop.duplicates.bursts import Burst
from cisbop.duplicates.groups import Copies
from cisbop.duplicates.local_files import Digests
from cisbop.duplicates.moving import Destination, MovePlan, Removal
from cisbop.errors import SourceError
from cisbop.library import Library
from cisbop.library.copies import local_drives, local_sources
from cisbop.sources.listing import MOVED_MARK
from cisbop.store.decisions import read_decisions

FOLDER_NAME = "Set aside by cisbop"
CHANGED = "the list has changed since it was shown, so nothing was moved: look at it again"


def advised_removals(
    groups: Sequence[Copies], pictures: Sequence[int], suggested: bool
) -> list[Removal]:
    """For pictures that must all still be spare, or if allowed suggested."""
    wanted = set(pictures)
    found = [
        each for each in moving.advised(groups, suggested) if each.group.ids[each.at] in wanted
    ]
    if len(found) != len(wanted):
        raise SourceError(CHANGED)
    return found


def picked_removals(
    groups: Sequence[Copies | Burst], pictures: Sequence[int], keep: Sequence[int]
) -> list[Removal]:
    """For pictures that, with those to `keep`, must still make up one group."""
    members = sorted([*pictures, *keep])
    for group in groups:
        if sorted(group.ids) == members:
            kept = min(map(group.ids.index, keep))
            return [Removal(group, group.ids.index(each), kept, "person") for each in pictures]
    raise SourceError(CHANGED)


def plan_removals(library: Library, removals: Sequence[Removal], folder: Path | None) -> MovePlan:
    """Without a `folder`, each file stays on its drive, in a folder at the top of its source."""
    sources, drives = local_sources(library.store), local_drives(library.store)
    checked = cache(library.check_move_folder)

    def destination(path: Path) -> Destination:
        if folder:
            return Destination(checked(folder), sources)
        for top in reversed(path.parents):
            with suppress(OSError):
                if top in drives and top.stat().st_dev == path.stat().st_dev:
                    return Destination(checked(top / FOLDER_NAME), [str(top)])
        raise SourceError("no source has a folder on its drive: start the server with --move-to")

    return moving.plan_move(removals, destination, read_decisions(library.folder), Digests())


def plan_digest(planned: MovePlan) -> str:
    """It changes with any file of the plan, its size, or where it goes."""
    steps = [(step.removal.keep, step.destination.folder) for step in planned.steps]
    return hashlib.sha256(ascii((planned.sizes, steps)).encode()).hexdigest()


def aside_folders(library: Library, folder: Path | None) -> list[Path]:
    """Those that may hold files which this server, or an earlier one, has set aside."""
    possible = (
        [folder] if folder else sorted(top / FOLDER_NAME for top in local_drives(library.store))
    )
    return [each for each in possible if (each / MOVED_MARK).is_file()]
