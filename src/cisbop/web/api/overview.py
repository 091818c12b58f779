"""The server and its library as a whole."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cisbop import limits
from cisbop.errors import CisbopError
from cisbop.store import catalogue
from cisbop.web import security, serialisation
from cisbop.web.schemas import (
    CueOptions,
    Entries,
    Groups,
    Ids,
    LibraryPictures,
    Lookup,
    Offset,
    PageSize,
    Pictures,
    Progress,
    Refusal,
    ServedStatus,
)
from cisbop.web.security import Json, refusal
from cisbop.web.serialisation import cue_options
from cisbop.web.state import State, require_writer

router = APIRouter()


@router.get("/status", response_model=ServedStatus, tags=["library"])
def status(state: State, request: Request, skipped: bool = True) -> Response:
    """What the library holds, what is offline, and whether it is being indexed.

    `skipped=false` leaves out the list of skipped files, which can be long.
    """
    # Read first, so that it is never newer than the rest.
    with state.library.store.reading() as view:
        identity, revision = catalogue.identity(view.db), str(view.snapshot.revision)
    found = state.library.status()
    return Json(
        ServedStatus(
            **vars(found if skipped else replace(found, skipped=[])),
            identity=identity,
            revision=revision,
            unreadable=len(found.skipped),
            may_write=state.tokens.allow_writing(request),
        )
    )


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


@router.post("/entries", response_model=Entries, tags=["library"])
def entries(state: State, request: LibraryPictures) -> Response:
    """Many pictures' locations and details, as they are now."""
    found = state.library.lookup(request.pictures)
    return Json(Entries([serialisation.picture(each) if each else None for each in found]))


@router.post("/fold", response_model=Groups, tags=["library"])
def fold(state: State, request: LibraryPictures) -> Response:
    """These pictures in groups of copies, in the order given."""
    groups = state.library.fold(request.pictures)
    return Json(Groups([[*map(serialisation.picture, group)] for group in groups]))


@router.post("/models", status_code=202, tags=["library"], dependencies=[Depends(require_writer)])
async def add_models(state: State) -> None:
    """Fetch the models, and compute them for every picture. /api/progress tells how far that is."""
    state.models.start()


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
    """How far the server is with indexing its sources, or with adding the models."""
    jobs = [job.status for job in (state.indexer, state.models) if job]
    status = max(jobs, key=lambda each: (each.state == "running", bool(each.error)))
    is_running = status.state == "running"
    return Json(
        Progress(
            is_running, status.done, status.total, status.error, status.stage, bool(state.indexer)
        )
    )


@router.post("/session", status_code=204, tags=["server"])
async def session(state: State, request: Request) -> Response:
    """Exchange the bearer token for a cookie, as the page does."""
    return security.sign_in(request, state.tokens)


def metrics(state: State) -> Response:
    """The server's metrics in Prometheus's text format."""
    text = generate_latest(state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
