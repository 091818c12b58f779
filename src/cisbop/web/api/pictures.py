"""Single pictures, the library's or uploaded, and boards of them."""

import os
import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop.cues.registry import default_cues
from cisbop.errors import LibraryError, PictureError, SourceError
from cisbop.query import cue_tree
from cisbop.search.terms import resolve
from cisbop.store.view import Entry
from cisbop.text import printable
from cisbop.web import diagrams, jobs, serialisation
from cisbop.web.guards import Json
from cisbop.web.request_models import Selection
from cisbop.web.response_models import Charts, Coloured, Palettes
from cisbop.web.state import PREVIEW_SIDES, ServerState, State, vectors_of

router = APIRouter(tags=["pictures"])

TAKE_FILES = ("/api/uploads", "/api/describe")
_FILE = {"schema": {"type": "string", "format": "binary"}}
_TAKES_A_FILE = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


def _returns(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: _FILE}}}}


async def _picture_id(
    picture: Annotated[
        str, Path(pattern="^([0-9]{1,16}|[0-9a-f]{64})$", description="A picture's or upload's id.")
    ],
) -> int | str:
    return picture if len(picture) == 64 else int(picture)


PictureId = Annotated[int | str, Depends(_picture_id)]
Described = dict[str, list[float]]


@router.post("/uploads", response_model=Coloured, openapi_extra=_TAKES_A_FILE)
async def upload(state: State, request: Request) -> Response:
    """Send a picture's file as the body. Its id then serves wherever a picture's does."""
    return await run_in_threadpool(details, state, await _receive(state, request))


@router.post("/describe", response_model=Described, openapi_extra=_TAKES_A_FILE)
async def describe(state: State, request: Request, cues: str | None = None) -> Response:
    """The vectors of the picture whose file is the body, as `cisbop describe` gives them."""
    return await run_in_threadpool(vectors, state, await _receive(state, request), cues)


@router.get("/pictures/{picture}", response_model=Coloured)
def details(state: State, picture: PictureId) -> Response:
    """A picture's location, size, date and main colours."""
    with state.library.store.reading() as view:
        return Json(serialisation.coloured(view, state.find(view, picture)))


@router.get("/pictures/{picture}/vectors", response_model=Described)
def vectors(state: State, picture: PictureId, cues: str | None = None) -> Response:
    """A picture's unfiltered vectors: by default, of every model-free cue that ranks."""
    if cues is None:
        wanted = [cue for cue in default_cues() if cue.ranks]
    else:
        wanted = [term.cue for term in resolve(cue_tree.from_json(cues))]
    with state.library.store.reading() as view:
        found = vectors_of(view, state.find(view, picture), wanted)
    return Json({name: vector.tolist() for name, vector in found.items()})


@router.get("/pictures/{picture}/charts", response_model=Charts)
def charts(state: State, picture: PictureId) -> Response:
    """The numbers behind a picture's colour and Fourier charts."""
    with state.library.store.reading() as view:
        found = vectors_of(view, state.find(view, picture), diagrams.CUES)
        if len(found) < len(diagrams.CUES):
            raise LibraryError("this picture is not fully described yet: run `cisbop index`")
        return Json(diagrams.charts(found, view.snapshot.display))


@router.get("/pictures/{picture}/preview", **_returns("image/jpeg"))
async def preview(
    state: State,
    picture: PictureId,
    size: Annotated[int, Query(ge=1, description=f"Rounded up to one of {PREVIEW_SIDES}.")] = 384,
    v: Annotated[str | None, Query(description="As in the picture's `preview`.")] = None,
) -> Response:
    """An upright sRGB JPEG without metadata, at most `size` pixels on its long side."""
    side = next((side for side in PREVIEW_SIDES if side >= size), PREVIEW_SIDES[-1])
    jpeg, entry = await state.preview(picture, side)
    lasts = entry and v == serialisation.version_of(entry)
    headers = {"cache-control": "private, max-age=604800, immutable"} if lasts else None
    return Response(jpeg, media_type="image/jpeg", headers=headers)


@router.post("/palettes", response_model=Palettes)
def palettes(state: State, some: Selection) -> Response:
    """These pictures' main colours. Hits come without, as they take longer than the search."""
    with state.library.store.reading() as view:
        found = [state.find(view, picture) for picture in some.pictures]
        return Json(Palettes([serialisation.palette(view, held) for held in found]))


@router.post("/board/sheet", **_returns("image/png"))
async def contact_sheet(state: State, board: Selection) -> Response:
    """These pictures on one sheet, with their names."""
    tiles: list[tuple[bytes | None, str]] = []
    locations = await run_in_threadpool(_locations, state, board)
    for picture, location in zip(board.pictures, locations, strict=True):
        name = re.split(f"[/{re.escape(os.sep)}]", location or "upload")[-1]
        try:
            tiles.append(((await state.preview(picture, PREVIEW_SIDES[0]))[0], name))
        except (SourceError, PictureError):
            tiles.append((None, name))
    return Response(await state.decoders.run(jobs.draw_board, tiles), media_type="image/png")


@router.post("/board/locations", **_returns("text/plain"))
def list_of_locations(state: State, board: Selection) -> Response:
    """These pictures' locations, one a line. An upload has none."""
    lines = (f"{printable(location)}\n" for location in _locations(state, board) if location)
    return Response("".join(lines), media_type="text/plain")


async def _receive(state: ServerState, request: Request) -> str:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PictureError("send the file as the body, not in a form: curl --data-binary @FILE")
    sizes = await run_in_threadpool(state.sizes)
    return (await state.uploads.receive(request.stream(), sizes)).id


def _locations(state: ServerState, board: Selection) -> list[str | None]:
    with state.library.store.reading() as view:
        found = [state.find(view, picture) for picture in board.pictures]
    return [held.location if isinstance(held, Entry) else None for held in found]
