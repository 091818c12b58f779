"""The server, and its library as a whole."""

from dataclasses import replace
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from cisbop import limits
from cisbop.store.summary import Status
from cisbop.web import access, serialisation
from cisbop.web.cue_options import offers
from cisbop.web.guards import Json
from cisbop.web.request_models import Lookup
from cisbop.web.response_models import Duplicates, Group, Ids, Offers, Pictures
from cisbop.web.state import State, entry_at

router = APIRouter(tags=["library"])

Count = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


@router.get("/health")
async def health(request: Request) -> dict[str, str]:
    """Whether the server is up. This alone needs no token."""
    return {"status": "ok", "version": request.app.version}


@router.post("/session", status_code=204)
async def session(request: Request) -> Response:
    """Exchange the bearer token for a cookie, as the page does."""
    return access.sign_in(request, request.app.state.token)


@router.get("/status", response_model=Status)
def status(state: State, skipped: bool = True) -> Response:
    """What the library holds, what is offline, and whether it is being indexed.

    `skipped=false` leaves out the list of skipped files, which can be long.
    """
    found = state.library.status()
    return Json(found if skipped else replace(found, skipped=[]))


@router.get("/cues", response_model=Offers)
def cues(state: State) -> Response:
    """The presets and cues that a query may name."""
    with state.library.store.reading() as view:
        return Json(offers(view))


@router.get("/random", response_model=Pictures)
def random(
    state: State,
    n: Count = 10,
    offset: Offset = 0,
    seed: Annotated[int | None, Query(ge=0)] = None,
) -> Response:
    """Random pictures. With one seed, pages continue one order."""
    limits.check(offset + n, limits.RESULTS, "results")
    entries = state.library.random(offset + n + 1, seed)
    has_more = offset + n < min(len(entries), limits.RESULTS)
    with state.library.store.reading() as view:
        pictures = [serialisation.coloured(view, entry) for entry in entries[offset : offset + n]]
    return Json(Pictures(pictures, offset + n if has_more else None))


@router.post("/lookup", response_model=Ids)
def lookup(state: State, question: Lookup) -> Response:
    """The ids of the pictures at these locations. Only the catalogue is read."""
    with state.library.store.reading() as view:
        entries = [entry_at(view, location) for location in question.locations]
    return Json(Ids([entry.id if entry else None for entry in entries]))


@router.post("/duplicates", status_code=202)
async def find_duplicates(state: State) -> dict[str, str]:
    """Start looking for copies, unless that is under way. GET reports on it."""
    state.duplicates.start()
    return {"state": "running"}


@router.get("/duplicates", response_model=Duplicates)
def duplicates(
    state: State,
    n: Count = 20,
    offset: Offset = 0,
    kind: Literal["identical", "same", "cropped"] | None = None,
) -> Response:
    """The groups that the latest search found, without files that have changed or gone since."""
    found = state.duplicates.findings
    chosen = [group for group in found.groups if kind in (None, group.kind)]
    groups = []
    with state.library.store.reading() as view:
        for group in chosen[offset : offset + n]:
            entries = list(filter(None, map(view.entry, found.standing(group))))
            if len(entries) > 1 and entries[0].location == group.keep:
                pictures = [serialisation.coloured(view, entry) for entry in entries]
                groups.append(Group(group.kind, group.why, pictures))
    onward = offset + n if offset + n < len(chosen) else None
    return Json(
        Duplicates(
            found.state, found.progress, found.finished, found.error, found.counts, groups, onward
        )
    )
