"""Looking for copies and bursts, and reading what was found."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop.duplicates.advice import BACKUP
from cisbop.duplicates.families import Copies
from cisbop.duplicates.grouping import Kind
from cisbop.errors import QueryError
from cisbop.web import access, serialisation
from cisbop.web.copy_models import (
    BurstGroup,
    BurstGroups,
    CopyGroup,
    CopyGroups,
    CopySearchOptions,
    FileCount,
    FileProblem,
    SearchPage,
)
from cisbop.web.duplicate_search import SearchRun
from cisbop.web.full_size import full_size_jpeg
from cisbop.web.guards import Json
from cisbop.web.parameters import returns
from cisbop.web.response_models import Coloured
from cisbop.web.state import ServerState, State

router = APIRouter(tags=["copies"])

MOST_PROBLEMS = 50

Count = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


@router.post("/duplicates", status_code=202)
async def find_duplicates(
    state: State, request: Request, options: CopySearchOptions | None = None
) -> dict[str, str]:
    """Start looking for copies, unless that is under way. GET reports on it."""
    prefer = options.prefer if options else []
    if prefer:
        await access.require_owner(request)  # It changes what a later move takes.
    for folder in prefer:
        if not await run_in_threadpool(state.library.holds_folder, folder):
            raise QueryError(f"no picture lies under {folder!r:.200}: see /api/folders")
    state.duplicates.find_copies(prefer)
    return {"state": "running"}


@router.get("/duplicates", response_model=CopyGroups)
def duplicates(
    state: State,
    request: Request,
    n: Count = 20,
    offset: Offset = 0,
    kind: Kind | None = None,
    verdict: Literal["spare", "review"] | None = None,
) -> Response:
    """The groups that the latest search found, without files that have changed or gone since."""
    library, run, folder = state.library, state.duplicates.copies.latest, request.app.state.move_to
    moved = library.moved_files(folder) if folder else None
    changes = run.changes(library)
    standing = [rest for group in run.groups if (rest := group.without(changes))]
    chosen = [
        group
        for group in standing
        if kind in (None, group.kind) and verdict in (None, "spare" if group.spare else "review")
    ]
    problems, away = {**run.unread, **changes}, set(moved.locations if moved else ())
    problems = {place: reason for place, reason in problems.items() if place not in away}
    may_decide = access.is_owner(request)
    return Json(
        CopyGroups(
            **vars(_page(run, problems, offset + n, len(chosen))),
            groups=[_copy_group(state, group) for group in chosen[offset : offset + n]],
            counts=Counter(group.kind for group in standing),
            review=sum(not group.spare for group in standing),
            backups=sum(any(BACKUP in each for each in g.differences) for g in standing),
            spare=FileCount(
                sum(len(g.spare) for g in standing), sum(g.spare_size for g in standing)
            ),
            prefer=list(state.duplicates.preferred),
            decisions=library.count_decisions(),
            may_decide=may_decide,
            move_to=str(folder) if folder and may_decide else None,
            moved=FileCount(len(away), moved.size if moved else 0),
        )
    )


@router.post("/bursts", status_code=202)
async def find_bursts(state: State) -> dict[str, str]:
    """Start looking for bursts, unless that is under way. GET reports on it."""
    state.duplicates.find_bursts()
    return {"state": "running"}


@router.get("/bursts", response_model=BurstGroups)
def bursts(state: State, n: Count = 20, offset: Offset = 0) -> Response:
    """The bursts that the latest search found, without frames that have changed or gone since."""
    run = state.duplicates.bursts.latest
    changes = run.changes(state.library)
    standing = [rest for burst in run.groups if (rest := burst.without(changes))]
    groups = [
        BurstGroup(_pictures(state, burst.ids), list(burst.sharpness))
        for burst in standing[offset : offset + n]
    ]
    page = _page(run, {**run.unread, **changes}, offset + n, len(standing))
    return Json(BurstGroups(**vars(page), groups=groups, total=len(standing)))


@router.get("/duplicates/pictures/{picture}", **returns("image/jpeg"))
async def full_size(state: State, picture: Annotated[int, Path(ge=0, le=2**53)]) -> Response:
    """A picture from a group of copies or a burst, as a JPEG with all its pixels."""
    searches = state.duplicates.copies.latest.groups, state.duplicates.bursts.latest.groups
    if not any(picture in group.ids for groups in searches for group in groups):
        raise QueryError(f"the picture {picture} is in no group of copies and in no burst")
    data = await run_in_threadpool(state.library.read, picture)
    return Response(await state.previewers.run(full_size_jpeg, data), media_type="image/jpeg")


def _page(
    run: SearchRun[Any], problems: Mapping[str, str | None], end: int, total: int
) -> SearchPage:
    """A file that the library has forgotten is counted, but not named."""
    named = (FileProblem(place, reason) for place, reason in sorted(problems.items()) if reason)
    return SearchPage(
        *(run.state, run.progress, run.finished, run.error),
        left_out=len(problems),
        problems=list(islice(named, MOST_PROBLEMS)),
        next=end if end < total else None,
    )


def _copy_group(state: ServerState, group: Copies) -> CopyGroup:
    spare = list(group.ids[1:]) if group.spare else []
    pictures = _pictures(state, group.ids)
    return CopyGroup(group.kind, group.why, pictures, spare, list(group.differences))


def _pictures(state: ServerState, ids: Sequence[int]) -> list[Coloured]:
    return serialisation.coloured(state.library, [state.library.entry(each) for each in ids])
