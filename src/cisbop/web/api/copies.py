"""Finding copies and bursts, deciding on them, setting files aside, and undoing either."""

import hashlib
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, get_args

from fastapi import APIRouter, Depends, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop import limits
from cisbop.duplicates import moving
from cisbop.duplicates.bursts import Burst
from cisbop.duplicates.comparison import Verdict
from cisbop.duplicates.detection import Findings
from cisbop.duplicates.groups import Copies, Kind
from cisbop.duplicates.local_files import Digests
from cisbop.duplicates.moving import Destination, MovePlan, MoveReport, Removal, carry_out
from cisbop.errors import QueryError, SourceError
from cisbop.library import Library
from cisbop.library.copies import local_drives, local_sources
from cisbop.sources.listing import MOVED_MARK
from cisbop.store import decisions
from cisbop.store.decisions import read_decisions
from cisbop.web import serialisation
from cisbop.web.copy_models import (
    BurstGroup,
    BurstGroups,
    CopyGroup,
    CopyGroups,
    CopySearchOptions,
    Decided,
    DecisionToUndo,
    FileCount,
    FileProblem,
    GroupMembers,
    KeeperChoice,
    MoveOutcome,
    MoveRequest,
    MoveToUndo,
    Offer,
    Offered,
    PlannedFile,
    PlannedMove,
    SearchPage,
    SomeOrAll,
)
from cisbop.web.jobs import JobStatus
from cisbop.web.schemas import Coloured, EntryInPath, Offset, PageSize, returns
from cisbop.web.security import Json
from cisbop.web.state import PREVIEW_SIDES, ServerState, State, require_decider, require_mover
from cisbop.web.tasks import full_size_jpeg

router = APIRouter(tags=["copies"])

MOST_PROBLEMS = 50


@router.post("/duplicates", status_code=202)
async def find_duplicates(
    state: State, request: Request, options: CopySearchOptions | None = None
) -> dict[str, str]:
    """Start looking for copies, unless that is under way. GET reports on it."""
    prefer = options.prefer if options else None
    if prefer is not None:
        await require_decider(state, request)  # It changes what is spare.
        await run_in_threadpool(state.known_folders, prefer)
    await run_in_threadpool(state.copies.start, prefer)
    return {"state": "running"}


@router.get("/duplicates", response_model=CopyGroups)
def duplicates(
    state: State,
    request: Request,
    n: PageSize = 20,
    offset: Offset = 0,
    kind: Kind | None = None,
    verdict: Verdict | None = None,
) -> Response:
    """The groups as they stand now, those that would win the most space first."""
    status, found = state.copies.findings()
    groups = sorted(found.groups, key=lambda group: (-sum(group.sizes[1:]), group.keep))
    chosen = [g for g in groups if kind in (None, g.kind) and verdict in (None, g.verdict)]
    shown = [
        CopyGroup(
            *(group.kind, group.why, _pictures(state, found, group.ids)),
            spare=[*group.ids[1:]] if group.spare else [],
            suggested=[*group.ids[1:]] if group.suggested else [],
            differences=[*group.differences],
            alignments=[*group.alignments],
        )
        for group in chosen[offset : offset + n]
    ]
    verdicts, may_decide = Counter(group.verdict for group in groups), state.may_decide(request)
    folder = state.move_to
    return Json(
        CopyGroups(
            **vars(
                _page(
                    state, request, status, state.copies.is_behind(), found, offset + n, len(chosen)
                )
            ),
            groups=shown,
            counts=Counter(group.kind for group in groups),
            verdicts=dict(verdicts.items()),
            offers=[*_offers(chosen)],
            review=verdicts["review"],
            backups=sum("backup" in group.reasons for group in groups),
            spare=FileCount(sum(len(g.spare) for g in groups), sum(g.spare_size for g in groups)),
            prefer=list(state.copies.prefer),
            decisions=sum(map(len, found.preferences.decisions)),
            may_decide=may_decide,
            move_to=str(folder) if folder and may_decide else None,
        )
    )


@router.post("/bursts", status_code=202)
def find_bursts(state: State) -> dict[str, str]:
    """Start looking for bursts, unless that is under way. GET reports on it."""
    state.bursts.start()
    return {"state": "running"}


@router.get("/bursts", response_model=BurstGroups)
def bursts(state: State, request: Request, n: PageSize = 20, offset: Offset = 0) -> Response:
    """The bursts as they stand now, newest first."""
    status, found = state.bursts.findings()
    groups = sorted(found.groups, key=lambda burst: burst.captured, reverse=True)
    shown = [
        BurstGroup(_pictures(state, found, burst.ids), list(burst.sharpness))
        for burst in groups[offset : offset + n]
    ]
    page = _page(state, request, status, state.bursts.is_behind(), found, offset + n, len(groups))
    return Json(BurstGroups(**vars(page), groups=shown, total=len(groups)))


@router.get("/duplicates/pictures/{picture}", **returns("image/jpeg"))
async def full_size(state: State, request: Request, picture: EntryInPath) -> Response:
    """A picture from a group of copies or a burst, as a JPEG with all its pixels.

    Someone who may only read gets the largest preview.
    """
    searches = state.copies.latest.groups, state.bursts.latest.groups
    if not any(picture in group.ids for groups in searches for group in groups):
        raise QueryError(f"the picture {picture} is in no group of copies and in no burst")
    if not state.may_decide(request):
        jpeg, _ = await state.preview(picture, PREVIEW_SIDES[-1])
        return Response(jpeg, media_type="image/jpeg")
    data = await run_in_threadpool(state.library.read, picture)
    return Response(await state.previewers.run(full_size_jpeg, data), media_type="image/jpeg")


def _page(
    state: ServerState,
    request: Request,
    status: JobStatus,
    behind: bool,
    found: Findings[Any],
    end: int,
    total: int,
) -> SearchPage:
    """A file that was set aside is no problem, though the catalogue may still list it."""
    folders = aside_folders(state.library, state.move_to)
    moved = {str(each): state.library.moved_files(each) for each in folders}
    away = {location for report in moved.values() for location in report.locations}
    problems = [
        FileProblem(*each) for each in sorted(found.problems.items()) if each[0] not in away
    ]
    may_move = state.may_move(request)
    return SearchPage(
        status.state,
        1 if status.state == "done" else status.done / max(status.total, 1),
        status.finished,
        status.error,
        behind,
        left_out=len(problems),
        problems=problems[:MOST_PROBLEMS],
        next=end if end < total else None,
        may_move=may_move,
        moved=FileCount(len(away), sum(report.size for report in moved.values())),
        moved_to=[folder for folder, report in moved.items() if report.locations and may_move],
    )


def _offers(groups: Sequence[Copies]) -> Iterator[Offer]:
    """Each takes as many files as one move may name."""
    files = defaultdict[object, list[tuple[int, int]]](list)
    for group in (each for each in groups if each.verdict != "review"):
        for at in range(1, len(group.ids)):
            reason = "spare" if group.spare else group.reasons[at]
            files[reason].append((group.ids[at], group.sizes[at]))
    for offered in get_args(Offered):
        if some := files[offered][: limits.RESULTS]:
            yield Offer(offered, [picture for picture, _ in some], sum(size for _, size in some))


def _pictures(state: ServerState, found: Findings[Any], ids: Sequence[int]) -> list[Coloured]:
    return serialisation.coloured(state.library, [found.entries[each] for each in ids])


_DECIDES, _MOVES = [Depends(require_decider)], [Depends(require_mover)]


@router.post("/duplicates/keep", response_model=Decided, dependencies=_DECIDES)
def choose_keeper(state: State, choice: KeeperChoice) -> Response:
    """Always keep this picture. The others become spare only if it holds all that they hold."""
    return _decide(state, lambda: state.library.choose_keeper(choice.picture, choice.group))


@router.post("/duplicates/not-copies", response_model=Decided, dependencies=_DECIDES)
def mark_not_copies(state: State, group: GroupMembers) -> Response:
    """Never again take any of these pictures for a copy of another of them."""
    return _decide(state, lambda: state.library.mark_not_copies(group.pictures))


@router.post("/duplicates/clear", response_model=Decided, dependencies=_DECIDES)
def clear_decisions(state: State, which: SomeOrAll) -> Response:
    """Drop the decisions among these pictures, or all of them."""
    return _decide(state, lambda: state.library.clear_decisions(which.pictures))


@router.post("/duplicates/undo", status_code=204, dependencies=_DECIDES)
def undo_decision(state: State, which: DecisionToUndo) -> None:
    """Take one decision back, and no other."""
    with state.changing:
        if which.undo not in state.undos:
            raise QueryError("this decision is undone already, or the server has started again")
        decisions.take_back(state.library.folder, *state.undos.pop(which.undo))


@router.post("/duplicates/plan", response_model=PlannedMove, dependencies=_MOVES)
def plan_move(state: State, wanted: MoveRequest) -> Response:
    """Every file that this move would take, companions included. Nothing is moved."""
    plan = _plan(state, wanted)
    files = [PlannedFile(str(path), size) for path, size in plan.sizes.items()]
    folders = sorted({str(step.destination.folder) for step in plan.steps})
    return Json(PlannedMove(plan_digest(plan), files, folders, _problems(plan.left)))


@router.post("/duplicates/move", response_model=MoveOutcome, dependencies=_MOVES)
def move(state: State, wanted: MoveRequest) -> Response:
    """Set these pictures aside with their companions, unless the list has changed."""
    with state.changing:
        plan = _plan(state, wanted)
        if wanted.plan not in (None, plan_digest(plan)):
            raise SourceError(CHANGED)
        return _outcome(state, [carry_out(plan, lambda done, total: None)])


@router.post("/duplicates/restore", response_model=MoveOutcome, dependencies=_MOVES)
def restore(state: State, which: MoveToUndo) -> Response:
    """Put back the files of one move, or all that are set aside."""
    with state.changing:
        folders = aside_folders(state.library, state.move_to)
        return _outcome(state, [state.library.restore(each, which.batch) for each in folders])


def _decide(state: ServerState, change: Callable[[], None]) -> Response:
    with state.changing:
        before = decisions.read_decisions(state.library.folder)
        change()
        after, key = decisions.read_decisions(state.library.folder), secrets.token_hex(8)
        state.undos[key] = after.beyond(before), before.beyond(after)
    return Json(Decided(key))


def _plan(state: ServerState, wanted: MoveRequest) -> MovePlan:
    groups = state.copies.findings()[1].groups
    if wanted.keep:
        bursts = state.bursts.findings()[1].groups
        removals = picked_removals([*groups, *bursts], wanted.pictures, wanted.keep)
    else:
        removals = advised_removals(groups, wanted.pictures, wanted.suggested)
    return plan_removals(state.library, removals, state.move_to)


def _outcome(state: ServerState, reports: list[MoveReport]) -> Response:
    moved = [location for report in reports for location in report.locations]
    for search in (state.copies, state.bursts):
        search.findings(touched=moved)
    left = _problems({at: why for report in reports for at, why in report.left.items()})
    batch = reports[0].batch if reports else None
    return Json(MoveOutcome(len(moved), sum(report.size for report in reports), batch, left))


def _problems(left: dict[str, str]) -> list[FileProblem]:
    return [FileProblem(*each) for each in islice(left.items(), MOST_PROBLEMS)]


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
