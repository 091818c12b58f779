"""The application that `cisbop serve` runs: the API, the page, and the guards around both."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import metadata
from pathlib import Path

import anyio.to_thread
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer

from cisbop import limits
from cisbop.errors import CisbopError
from cisbop.library import Library
from cisbop.search import threads
from cisbop.web import access, guards, jobs
from cisbop.web.api import overview as library_routes
from cisbop.web.api import pictures, queries
from cisbop.web.response_models import Refusal
from cisbop.web.serving import static_files
from cisbop.web.state import ServerState

PAGE = Path(__file__).with_name("page")
QUESTION_BYTES = 4_000_000


def create_app(library: Library, token: str | None = None) -> FastAPI:
    """Without a token, the application answers only requests made to localhost."""
    app = FastAPI(
        title="cisbop",
        summary=metadata("cisbop")["Summary"],
        version=metadata("cisbop")["Version"],
        lifespan=_lifespan,
        generate_unique_id_function=lambda route: route.name,
        # Both pages of documentation would load their scripts from a CDN.
        docs_url=None,
        redoc_url=None,
    )
    app.state.server, app.state.token = ServerState(library), token
    for routes in (queries, pictures, library_routes):
        app.include_router(
            routes.router,
            prefix="/api",
            responses={"4XX": {"model": Refusal, "description": "Refused, with the cause."}},
            # This only declares the token in the schema. The middleware demands it.
            dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        )
    _add_page(app)
    guards.answer_errors_as_json(app)

    larger = dict.fromkeys(pictures.TAKE_FILES, limits.UPLOAD_BYTES)
    app.add_middleware(guards.BoundedBodies, limit=QUESTION_BYTES, larger=larger)
    app.add_middleware(guards.SameOriginWrites)
    if token:
        app.add_middleware(access.TokenRequired, token=token)
    else:
        app.add_middleware(access.LocalOnly)
    app.add_middleware(guards.SecurityHeaders)
    return app


def _add_page(app: FastAPI) -> None:
    app.mount("/page", static_files(PAGE))

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html")


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state: ServerState = app.state.server
    # Beyond a few more threads than cores, searches only take turns and all finish late.
    anyio.to_thread.current_default_thread_limiter().total_tokens = threads.cores() + 2
    try:
        await asyncio.gather(
            state.previewers.run(jobs.wake), asyncio.to_thread(_warm_up, state.library)
        )
        yield
    finally:
        state.close()


def _warm_up(library: Library) -> None:
    """Load the compiled kernels now, so that no visitor waits for them."""
    threads.expect_many_searches()
    with suppress(CisbopError):
        for entry in library.random(1):
            library.search(entry.id)
