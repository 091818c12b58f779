"""The server and its library as a whole."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cisbop import limits
from cisbop.errors import CisbopError
from cisbop.store.summary import Status
from cisbop.web import security, serialisation
from cisbop.web.jobs import JobStatus
from cisbop.web.schemas import (
    CueOptions,
    Ids,
    Lookup,
    Offset,
    PageSize,
    Pictures,
    Progress,
    Refusal,
)
from cisbop.web.security import Json, refusal
from cisbop.web.serialisation import cue_options
from cisbop.web.state import State

router = APIRouter()


@router.get("/status", response_model=Status, tags=["library"])
def status(state: State, skipped: bool = True) -> Response:
    """What the library holds, what is offline, and whether it is being indexed.

    `skipped=false` leaves out the list of skipped files, which can be long.
    """
    found = state.library.status()
    return Json(found if skipped else replace(found, skipped=[]))


@router.get("/cues", response_model=CueOptions, tags=["library"])
def cues(state: State) -> Response:
    """The presets and cues that a query may name."""
    return Json(cue_options(state.library))


@router.get("/random", response_model=Pictures, tags=["library"])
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


@router.post("/lookup", response_model=Ids, tags=["library"])
def lookup(state: State, request: Lookup) -> Response:
    """The ids of the pictures at these locations. Only the catalogue is read."""
    entries = state.library.lookup(request.locations)
    return Json(Ids([entry.id if entry else None for entry in entries]))


@router.get("/health", tags=["server"])
async def health(request: Request) -> dict[str, str]:
    """Whether the server is up. This needs no token."""
    return {"status": "ok", "version": request.app.version}


@router.get(
    "/ready", response_model=dict[str, str], responses={503: {"model": Refusal}}, tags=["server"]
)
def ready(state: State) -> Response:
    """Whether the library can be read. This needs no token, so it names no path."""
    try:
        state.library.require()
        len(state.library)
    except CisbopError:
        return refusal(503, "the library cannot be read: /api/status says why", "LibraryError")
    return Json({"status": "ready"})


@router.get("/progress", response_model=Progress, tags=["server"])
async def progress(state: State) -> Response:
    """How far `cisbop serve SOURCE` is with indexing."""
    status = state.indexer.status if state.indexer else JobStatus()
    return Json(Progress(status.state == "running", status.done, status.total, status.error))


@router.post("/session", status_code=204, tags=["server"])
async def session(state: State, request: Request) -> Response:
    """Exchange the bearer token for a cookie, as the page does."""
    return security.sign_in(request, state.tokens)


def metrics(state: State) -> Response:
    """The server's metrics in Prometheus's text format."""
    text = generate_latest(state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
