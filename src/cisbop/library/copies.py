"""Putting a library's catalogue and decisions to the search for copies, and to moving them."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cisbop.decoding.formats import is_named_as_picture
from cisbop.duplicates import moving, transfer
from cisbop.duplicates.advice import Preferences
from cisbop.duplicates.detection import G, Method, Search, by_content, read_fingerprints
from cisbop.duplicates.evidence import EvidenceFile
from cisbop.duplicates.groups import Copies
from cisbop.duplicates.local_files import Digests, OnProblem
from cisbop.duplicates.moving import MoveReport
from cisbop.errors import SourceError
from cisbop.query.fields import Entry
from cisbop.query.filters import Filter, Folders
from cisbop.sources.listing import package_of
from cisbop.sources.locations import Location, is_inside, is_local, locate
from cisbop.store import decisions, source_records
from cisbop.store.store import Store
from cisbop.store.summary import read_status
from cisbop.workers.pool import OnProgress


def find_groups(
    store: Store,
    method: Method[G],
    under: Folders,
    among: Iterable[Entry] | None,
    prefer: Folders,
    on_progress: OnProgress,
    on_problem: OnProblem,
) -> list[G]:
    with store.reading() as view:
        preferred = view.located(Filter.of(prefer)).folders
        entries = view.entries(view.located(Filter.of(under)))
        files = by_content(entries if among is None else among)
        fingerprints = read_fingerprints(view, files)
    preferences = Preferences(decisions.read_decisions(store.folder), preferred)
    stored = EvidenceFile(store.folder, method.name)
    # A search among a few pictures is quicker than reading all that is known.
    if is_kept := among is None and bool(files):
        stored.load()
    known = stored.evidence.looked_up
    found = Search(method, stored.evidence).run(files, fingerprints, preferences, on_progress)
    if under:  # One folder's search must not cost the next search of all.
        now = stored.evidence.looked_up
        unchanged = {each: state for each, state in known.items() if now.get(each, state) == state}
        stored.evidence.looked_up = max(unchanged, now, key=len)
    if is_kept:
        stored.save()
    for location, reason in sorted(found.problems.items()):
        on_problem(location, reason)
    return found.groups


def move_spares(
    store: Store,
    groups: Sequence[Copies],
    folder: Location,
    on_progress: OnProgress,
    suggested: bool,
) -> MoveReport:
    target = moving.Destination(check_move_folder(store, folder), local_sources(store))
    transfer.mark_folder(target.folder)  # It can be restored even if nothing is spare.
    removals, decided = moving.advised(groups, suggested), decisions.read_decisions(store.folder)
    return moving.carry_out(
        moving.plan_move(removals, lambda _: target, decided, Digests()), on_progress
    )


def check_move_folder(store: Store, folder: Location) -> Path:
    """Where `folder` is, provided that leaving it out of the index would hide no pictures."""
    location = local_folder(folder)
    with store.reading() as view:
        holds_pictures = view.holds_folder(location)
    remedy = "name a new or empty folder to move spare files to"
    ours = [*local_sources(store), str(store.folder)]
    if holds_pictures or any(each == location or is_inside(each, location) for each in ours):
        raise SourceError(f"{location} holds indexed pictures or the library: {remedy}")
    if is_inside(location, str(store.folder)) or package_of(str(Path(location, "_"))):
        raise SourceError(f"{location} is inside a library: {remedy}")
    if Path(location).is_file():
        raise SourceError(f"{location} is a file: {remedy}")
    return Path(location)


def local_sources(store: Store) -> list[str]:
    sources = read_status(store).sources
    return [each.location for each in sources if is_local(each.location)]


def local_drives(store: Store) -> set[Path]:
    """The folders at which a source begins, or goes on to another drive."""
    with store.reading() as view:
        sources = source_records.known_sources(view.db).values()
    tops = {Path(at) for each in sources for at in (each.location, *each.drives) if is_local(at)}
    return {top.parent if _is_file(top) else top for top in tops}


def _is_file(source: Path) -> bool:
    """Of one that is set aside or unplugged, only its name tells."""
    return source.is_file() if source.exists() else is_named_as_picture(source.name)


def local_folder(folder: Location) -> str:
    if not is_local(location := locate(folder)):
        raise SourceError(
            f"{location} is no folder on this machine, so files cannot be moved there"
        )
    return location
