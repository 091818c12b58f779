"""The server itself: its health, its metrics, its progress in indexing, and signing in."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from cisbop.errors import CisbopError
from cisbop.web import access
from cisbop.web.guards import Json, refusal
from cisbop.web.jobs import JobStatus
from cisbop.web.response_models import Progress, Refusal
from cisbop.web.state import State

router = APIRouter(tags=["library"])


@router.get("/health")
async def health(request: Request) -> dict[str, str]:
    """Whether the server is up. This needs no token."""
    return {"status": "ok", "version": request.app.version}


@router.get("/ready", response_model=dict[str, str], responses={503: {"model": Refusal}})
def ready(state: State) -> Response:
    """Whether the library can be read. This needs no token, so it names no path."""
    try:
        state.library.require()
        len(state.library)
    except CisbopError:
        return refusal(503, "the library cannot be read: /api/status says why", "LibraryError")
    return Json({"status": "ready"})


@router.get("/progress", response_model=Progress)
async def progress(state: State) -> Response:
    """How far `cisbop serve SOURCE` is with indexing."""
    status = state.indexer.status if state.indexer else JobStatus()
    return Json(Progress(status.state == "running", status.done, status.total, status.error))


@router.post("/session", status_code=204)
async def session(state: State, request: Request) -> Response:
    """Exchange the bearer token for a cookie, as the page does."""
    return access.sign_in(request, state.tokens)


def metrics(state: State) -> Response:
    """The server's metrics in Prometheus's text format."""
    text = generate_latest(state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
