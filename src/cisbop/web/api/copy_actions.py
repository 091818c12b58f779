"""Deciding on copies, setting files aside, and undoing either. The read token may do none of it."""

import secrets
from collections.abc import Callable
from itertools import islice

from fastapi import APIRouter, Depends, Response

from cisbop.duplicates.moving import MovePlan, MoveReport, carry_out
from cisbop.errors import QueryError, SourceError
from cisbop.store import decisions
from cisbop.web import setting_aside
from cisbop.web.api.copy_groups import MOST_PROBLEMS
from cisbop.web.copy_models import (
    Decided,
    DecisionToUndo,
    FileProblem,
    GroupMembers,
    KeeperChoice,
    MoveOutcome,
    MoveRequest,
    MoveToUndo,
    PlannedFile,
    PlannedMove,
    SomeOrAll,
)
from cisbop.web.guards import Json
from cisbop.web.state import ServerState, State, require_decider, require_mover

router = APIRouter(tags=["copies"])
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
    return Json(PlannedMove(setting_aside.plan_digest(plan), files, folders, _problems(plan.left)))


@router.post("/duplicates/move", response_model=MoveOutcome, dependencies=_MOVES)
def move(state: State, wanted: MoveRequest) -> Response:
    """Set these pictures aside with their companions, unless the list has changed."""
    with state.changing:
        plan = _plan(state, wanted)
        if wanted.plan not in (None, setting_aside.plan_digest(plan)):
            raise SourceError(setting_aside.CHANGED)
        return _outcome(state, [carry_out(plan, lambda done, total: None)])


@router.post("/duplicates/restore", response_model=MoveOutcome, dependencies=_MOVES)
def restore(state: State, which: MoveToUndo) -> Response:
    """Put back the files of one move, or all that are set aside."""
    with state.changing:
        folders = setting_aside.aside_folders(state.library, state.move_to)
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
        removals = setting_aside.picked_removals([*groups, *bursts], wanted.pictures, wanted.keep)
    else:
        removals = setting_aside.advised_removals(groups, wanted.pictures, wanted.suggested)
    return setting_aside.plan_removals(state.library, removals, state.move_to)


def _outcome(state: ServerState, reports: list[MoveReport]) -> Response:
    moved = [location for report in reports for location in report.locations]
    for search in (state.copies, state.bursts):
        search.findings(touched=moved)
    left = _problems({at: why for report in reports for at, why in report.left.items()})
    batch = reports[0].batch if reports else None
    return Json(MoveOutcome(len(moved), sum(report.size for report in reports), batch, left))


def _problems(left: dict[str, str]) -> list[FileProblem]:
    return [FileProblem(*each) for each in islice(left.items(), MOST_PROBLEMS)]
