"""The application that `cisbop serve` runs: the API, the page, and the guards around both."""

import asyncio
import importlib
import pkgutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.metadata import metadata
from pathlib import Path
from typing import TextIO

import anyio.to_thread
from fastapi import Depends, FastAPI
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer

from cisbop import limits
from cisbop.errors import CisbopError
from cisbop.library import Library
from cisbop.search import ranking, threads
from cisbop.web import api, security, tasks
from cisbop.web.api import overview, pictures
from cisbop.web.jobs import Job
from cisbop.web.monitoring import RequestRecorder
from cisbop.web.schemas import Refusal
from cisbop.web.serving import static_files
from cisbop.web.state import ServerState

PAGE = Path(__file__).with_name("page")
QUESTION_BYTES = 4_000_000
_TAKE_FILES = ("/api/search/files", "/api/items/")


def create_app(
    library: Library,
    token: str | None = None,
    *,
    write_token: str | None = None,
    indexer: Job | None = None,
    move_to: Path | None = None,
    request_log: TextIO | None = None,
) -> FastAPI:
    """The application for one library.

    Args:
        token: What readers must show. Without it, only requests made to localhost are answered.
        write_token: What writers must show, and those who take originals or add the models.
        indexer: Runs for as long as the application does.
        move_to: Where files are set aside. Without it they stay on their drives, and setting
            them aside needs the write token even on localhost.
        request_log: Takes a line for each request.
    """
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
    state = app.state.server = ServerState(
        library, security.Tokens(token, write_token), indexer, move_to
    )
    _add_api(app, declare_token=bool(token or write_token))
    _add_page(app)
    _add_guards(app, state.tokens)
    app.add_middleware(RequestRecorder, metrics=state.metrics, log=request_log)
    return app


def _add_api(app: FastAPI, *, declare_token: bool) -> None:
    """Every module of the package `api` has a router."""
    for module in pkgutil.iter_modules(api.__path__):
        app.include_router(
            importlib.import_module(f"{api.__name__}.{module.name}").router,
            prefix="/api",
            responses={"4XX": {"model": Refusal, "description": "Refused, with the cause."}},
            # This only declares the token in the schema. The middleware demands it.
            dependencies=[Depends(HTTPBearer(auto_error=False))] if declare_token else [],
        )
    app.get("/metrics", include_in_schema=False)(overview.metrics)


def _add_guards(app: FastAPI, tokens: security.Tokens) -> None:
    security.answer_errors_as_json(app)
    larger = dict.fromkeys([*pictures.TAKE_FILES, *_TAKE_FILES], limits.UPLOAD_BYTES)
    app.add_middleware(security.BoundedBodies, limit=QUESTION_BYTES, larger=larger)
    app.add_middleware(security.SameOriginWrites)
    if tokens.read:
        app.add_middleware(security.TokenRequired, tokens=tokens)
    else:
        app.add_middleware(security.LocalOnly)
    app.add_middleware(security.SecurityHeaders)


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
    warming = asyncio.create_task(_warm_up(state))
    try:
        # A service starts warm. A person's page opens at once, and an empty library cannot warm up.
        if not state.indexer and len(state.library):
            await warming
        if state.indexer:
            state.indexer.start()
        yield
    finally:
        warming.cancel()
        state.close()


async def _warm_up(state: ServerState) -> None:
    """Start a worker and load the compiled kernels, so that no visitor waits for them."""
    ranking.expect_many_searches()
    with suppress(CisbopError):
        await state.previewers.run(tasks.wake)
        while not (entries := await asyncio.to_thread(state.library.random, 1)):
            await asyncio.sleep(1)
        await asyncio.to_thread(state.library.search, entries[0].id)
