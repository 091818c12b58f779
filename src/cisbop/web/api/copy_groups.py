"""Looking for copies and bursts, and reading what was found."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop import limits
from cisbop.duplicates.comparison import Verdict
from cisbop.duplicates.detection import Findings
from cisbop.duplicates.groups import Copies, Kind
from cisbop.errors import QueryError
from cisbop.web import serialisation, setting_aside
from cisbop.web.copy_models import (
    BurstGroup,
    BurstGroups,
    CopyGroup,
    CopyGroups,
    CopySearchOptions,
    FileCount,
    FileProblem,
    Offer,
    Offered,
    SearchPage,
)
from cisbop.web.guards import Json
from cisbop.web.jobs import JobStatus
from cisbop.web.parameters import EntryInPath, Offset, PageSize, returns
from cisbop.web.response_models import Coloured
from cisbop.web.state import ServerState, State, require_decider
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
async def full_size(state: State, picture: EntryInPath) -> Response:
    """A picture from a group of copies or a burst, as a JPEG with all its pixels."""
    searches = state.copies.latest.groups, state.bursts.latest.groups
    if not any(picture in group.ids for groups in searches for group in groups):
        raise QueryError(f"the picture {picture} is in no group of copies and in no burst")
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
    folders = setting_aside.aside_folders(state.library, state.move_to)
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
