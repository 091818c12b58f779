"""The library as a whole: its status, its cues, and random or named pictures."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response

from cisbop import limits
from cisbop.store.summary import Status
from cisbop.web import serialisation
from cisbop.web.cue_options import cue_options
from cisbop.web.guards import Json
from cisbop.web.parameters import Offset, PageSize
from cisbop.web.request_models import Lookup
from cisbop.web.response_models import CueOptions, Ids, Pictures
from cisbop.web.state import State

router = APIRouter(tags=["library"])


@router.get("/status", response_model=Status)
def status(state: State, skipped: bool = True) -> Response:
    """What the library holds, what is offline, and whether it is being indexed.

    `skipped=false` leaves out the list of skipped files, which can be long.
    """
    found = state.library.status()
    return Json(found if skipped else replace(found, skipped=[]))


@router.get("/cues", response_model=CueOptions)
def cues(state: State) -> Response:
    """The presets and cues that a query may name."""
    return Json(cue_options(state.library))


@router.get("/random", response_model=Pictures)
def random(
    state: State,
    n: PageSize = 10,
    offset: Offset = 0,
    seed: Annotated[int | None, Query(ge=0)] = None,
) -> Response:
    """Random pictures. With one seed, pages continue one order."""
    limits.check(offset + n, limits.RESULTS, "results")
    entries = state.library.random(offset + n + 1, seed)
    has_more = offset + n < min(len(entries), limits.RESULTS)
    pictures = serialisation.coloured(state.library, entries[offset : offset + n])
    return Json(Pictures(pictures, offset + n if has_more else None))


@router.post("/lookup", response_model=Ids)
def lookup(state: State, request: Lookup) -> Response:
    """The ids of the pictures at these locations. Only the catalogue is read."""
    entries = state.library.lookup(request.locations)
    return Json(Ids([entry.id if entry else None for entry in entries]))
