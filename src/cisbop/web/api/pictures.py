"""Single pictures, the library's or uploaded, and boards of them."""

import os
import re
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop import cuetree
from cisbop.errors import LibraryError, PictureError, SourceError
from cisbop.search.terms import resolve
from cisbop.store.view import Entry
from cisbop.text import printable
from cisbop.vision.registry import default_cues
from cisbop.web import diagrams, jobs, presenting
from cisbop.web.answers import Charts, Coloured, Palettes
from cisbop.web.gallery import PREVIEW_SIDES, Gallery, TheGallery, vectors_of
from cisbop.web.guards import Json
from cisbop.web.questions import Selection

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
async def upload(gallery: TheGallery, request: Request) -> Response:
    """Send a picture's file as the body. Its id then serves wherever a picture's does."""
    return await run_in_threadpool(details, gallery, await _receive(gallery, request))


@router.post("/describe", response_model=Described, openapi_extra=_TAKES_A_FILE)
async def describe(gallery: TheGallery, request: Request, cues: str | None = None) -> Response:
    """The vectors of the picture whose file is the body, as `cisbop describe` gives them."""
    return await run_in_threadpool(vectors, gallery, await _receive(gallery, request), cues)


@router.get("/pictures/{picture}", response_model=Coloured)
def details(gallery: TheGallery, picture: PictureId) -> Response:
    """A picture's location, size, date and main colours."""
    with gallery.library.store.reading() as view:
        return Json(presenting.coloured(view, gallery.find(view, picture)))


@router.get("/pictures/{picture}/vectors", response_model=Described)
def vectors(gallery: TheGallery, picture: PictureId, cues: str | None = None) -> Response:
    """A picture's unfiltered vectors: by default, of every model-free cue that ranks."""
    if cues is None:
        wanted = [cue for cue in default_cues() if cue.ranks]
    else:
        wanted = [term.cue for term in resolve(cuetree.from_json(cues))]
    with gallery.library.store.reading() as view:
        found = vectors_of(view, gallery.find(view, picture), wanted)
    return Json({name: vector.tolist() for name, vector in found.items()})


@router.get("/pictures/{picture}/charts", response_model=Charts)
def charts(gallery: TheGallery, picture: PictureId) -> Response:
    """The numbers behind a picture's colour and Fourier charts."""
    with gallery.library.store.reading() as view:
        found = vectors_of(view, gallery.find(view, picture), diagrams.CUES)
        if len(found) < len(diagrams.CUES):
            raise LibraryError("this picture is not fully described yet: run `cisbop index`")
        return Json(diagrams.charts(found, view.snapshot.display))


@router.get("/pictures/{picture}/preview", **_returns("image/jpeg"))
async def preview(
    gallery: TheGallery,
    picture: PictureId,
    size: Annotated[int, Query(ge=1, description=f"Rounded up to one of {PREVIEW_SIDES}.")] = 384,
    v: Annotated[str | None, Query(description="As in the picture's `preview`.")] = None,
) -> Response:
    """An upright sRGB JPEG without metadata, at most `size` pixels on its long side."""
    side = next((side for side in PREVIEW_SIDES if side >= size), PREVIEW_SIDES[-1])
    jpeg, entry = await gallery.preview(picture, side)
    lasts = entry and v == presenting.version_of(entry)
    headers = {"cache-control": "private, max-age=604800, immutable"} if lasts else None
    return Response(jpeg, media_type="image/jpeg", headers=headers)


@router.post("/palettes", response_model=Palettes)
def palettes(gallery: TheGallery, some: Selection) -> Response:
    """These pictures' main colours. Hits come without, as they take longer than the search."""
    with gallery.library.store.reading() as view:
        found = [gallery.find(view, picture) for picture in some.pictures]
        return Json(Palettes([presenting.palette(view, held) for held in found]))


@router.post("/board/sheet", **_returns("image/png"))
async def contact_sheet(gallery: TheGallery, board: Selection) -> Response:
    """These pictures on one sheet, with their names."""
    tiles: list[tuple[bytes | None, str]] = []
    locations = await run_in_threadpool(_locations, gallery, board)
    for picture, location in zip(board.pictures, locations, strict=True):
        name = re.split(f"[/{re.escape(os.sep)}]", location or "upload")[-1]
        try:
            tiles.append(((await gallery.preview(picture, PREVIEW_SIDES[0]))[0], name))
        except (SourceError, PictureError):
            tiles.append((None, name))
    return Response(await gallery.decoders.run(jobs.draw_board, tiles), media_type="image/png")


@router.post("/board/locations", **_returns("text/plain"))
def list_of_locations(gallery: TheGallery, board: Selection) -> Response:
    """These pictures' locations, one a line. An upload has none."""
    lines = (f"{printable(location)}\n" for location in _locations(gallery, board) if location)
    return Response("".join(lines), media_type="text/plain")


async def _receive(gallery: Gallery, request: Request) -> str:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PictureError("send the file as the body, not in a form: curl --data-binary @FILE")
    sizes = await run_in_threadpool(gallery.sizes)
    return (await gallery.uploads.receive(request.stream(), sizes)).id


def _locations(gallery: Gallery, board: Selection) -> list[str | None]:
    with gallery.library.store.reading() as view:
        found = [gallery.find(view, picture) for picture in board.pictures]
    return [held.location if isinstance(held, Entry) else None for held in found]
