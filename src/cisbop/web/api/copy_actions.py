"""Deciding on copies, moving the spare ones, and undoing that. The read token may do none of it."""

from itertools import islice
from pathlib import Path

from fastapi import APIRouter, Depends, HTTPException, Request, Response

from cisbop.duplicates.moving import MoveReport
from cisbop.web import access
from cisbop.web.api.copy_groups import MOST_PROBLEMS
from cisbop.web.copy_models import (
    FileProblem,
    GroupMembers,
    KeeperChoice,
    MoveOutcome,
    MoveToUndo,
    SomeOrAll,
)
from cisbop.web.guards import Json
from cisbop.web.state import State

router = APIRouter(
    prefix="/duplicates", tags=["copies"], dependencies=[Depends(access.require_owner)]
)


@router.post("/keep", status_code=204)
def choose_keeper(state: State, choice: KeeperChoice) -> None:
    """Always keep this picture. The others become spare only if it holds all that they hold."""
    with state.duplicates.changing:
        state.library.choose_keeper(choice.picture, choice.group)
        state.duplicates.judge_again([choice.picture, *choice.group])


@router.post("/not-copies", status_code=204)
def mark_not_copies(state: State, group: GroupMembers) -> None:
    """Never again take any of these pictures for a copy of another of them."""
    with state.duplicates.changing:
        state.library.mark_not_copies(group.pictures)
        state.duplicates.judge_again(group.pictures)


@router.post("/clear", status_code=204)
def clear_decisions(state: State, which: SomeOrAll) -> None:
    """Drop the decisions among these pictures. Dropping all of them starts a new search."""
    with state.duplicates.changing:
        state.library.clear_decisions(which.pictures)
        if which.pictures is None:
            state.duplicates.find_copies(state.duplicates.preferred)
        else:
            state.duplicates.judge_again(which.pictures)


@router.post("/move", response_model=MoveOutcome)
def move_spares(state: State, request: Request, which: SomeOrAll) -> Response:
    """Move those of these pictures that the latest search found spare, to the server's folder."""
    folder, wanted = _move_folder(request), set(which.pictures or ())
    with state.duplicates.changing:
        run = state.duplicates.copies.latest
        run.expect_changes()
        left_out = set(run.changes(state.library))
        if which.pictures is not None:
            places = (pair for g in run.groups for pair in zip(g.ids, g.locations, strict=True))
            spare = {location for group in run.groups for location in group.spare}
            left_out |= spare - {location for each, location in places if each in wanted}
        groups = [rest for group in run.groups if (rest := group.without(left_out))]
        try:
            return _outcome(state.library.move_spares(groups, folder))
        finally:
            run.expect_changes()


@router.post("/restore", response_model=MoveOutcome)
def restore(state: State, request: Request, which: MoveToUndo) -> Response:
    """Put back the files of one move, or all that are in the server's folder."""
    with state.duplicates.changing:
        report = state.library.restore(_move_folder(request), which.batch)
        state.duplicates.copies.latest.note_return(report.locations)
    return _outcome(report)


def _move_folder(request: Request) -> Path:
    if request.app.state.move_to is None:
        raise HTTPException(403, "this server moves no files: start it with --move-to DIR")
    return Path(request.app.state.move_to)


def _outcome(report: MoveReport) -> Response:
    left = [FileProblem(*each) for each in islice(report.left.items(), MOST_PROBLEMS)]
    return Json(MoveOutcome(len(report.locations), report.size, report.batch, left))
