"""Pictures, the library's or uploaded: singly, as charts, and as a board."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from cisbop.cues.registry import default_cues
from cisbop.errors import LibraryError, PictureError, SourceError
from cisbop.query import Box, cue_tree
from cisbop.query.fields import Entry
from cisbop.search.terms import cues_read, resolve
from cisbop.sources.locations import name_of
from cisbop.text import printable
from cisbop.web import diagrams, serialisation, tasks
from cisbop.web.diagrams import Charts
from cisbop.web.schemas import (
    TAKES_A_FILE,
    Coloured,
    Palettes,
    PictureInPath,
    SomePictures,
    Sources,
    returns,
)
from cisbop.web.security import Json
from cisbop.web.state import PREVIEW_SIDES, ServerState, State

router = APIRouter(tags=["pictures"])

TAKE_FILES = ("/api/uploads", "/api/describe", "/api/trace")
Described = dict[str, list[float]]


@router.post("/uploads", response_model=Coloured, openapi_extra=TAKES_A_FILE)
async def upload(state: State, request: Request) -> Response:
    """Send a picture's file as the body. Its id then serves wherever a picture's does."""
    return await run_in_threadpool(details, state, await _receive(state, request))


@router.post("/describe", response_model=Described, openapi_extra=TAKES_A_FILE)
async def describe(state: State, request: Request, cues: str | None = None) -> Response:
    """The vectors of the picture whose file is the body, unfiltered."""
    return await run_in_threadpool(vectors, state, await _receive(state, request), cues)


@router.get("/pictures/{picture}", response_model=Coloured)
def details(state: State, picture: PictureInPath) -> Response:
    """A picture's location, size, details and main colours."""
    return Json(serialisation.coloured(state.library, [state.find(picture)])[0])


@router.get("/pictures/{picture}/vectors", response_model=Described)
def vectors(state: State, picture: PictureInPath, cues: str | None = None) -> Response:
    """A picture's unfiltered vectors: by default, of every model-free cue that ranks."""
    if cues is None:
        wanted = [cue for cue in default_cues() if cue.ranks]
    else:
        wanted = cues_read(resolve(cue_tree.from_json(cues)))
    found = state.vectors(picture, [cue.name for cue in wanted])
    return Json({name: vector.tolist() for name, vector in found.items()})


@router.get("/pictures/{picture}/preview", **returns("image/jpeg"))
async def preview(
    state: State,
    picture: PictureInPath,
    size: Annotated[int, Query(ge=1, description=f"Rounded up to one of {PREVIEW_SIDES}.")] = 384,
    v: Annotated[str | None, Query(description="As in the picture's `preview`.")] = None,
) -> Response:
    """An upright sRGB JPEG without metadata, at most `size` pixels on its long side."""
    side = next((side for side in PREVIEW_SIDES if side >= size), PREVIEW_SIDES[-1])
    jpeg, entry = await state.preview(picture, side)
    lasts = entry and v == serialisation.version_of(entry)
    headers = {"cache-control": "private, max-age=604800, immutable"} if lasts else None
    return Response(jpeg, media_type="image/jpeg", headers=headers)


@router.post("/trace", response_model=Sources, openapi_extra=TAKES_A_FILE)
async def trace(state: State, request: Request, exclude: int | None = None) -> Response:
    """The sources of the picture whose file is the body, but for the one with the id `exclude`."""
    return await _traced(state, await _receive(state, request), exclude)


@router.get("/pictures/{picture}/sources", response_model=Sources)
async def sources(state: State, picture: PictureInPath) -> Response:
    """The files that a picture was made from, the best first. Only confirmed ones are given."""
    return await _traced(state, picture, picture if isinstance(picture, int) else None)


async def _traced(state: ServerState, picture: int | str, exclude: int | None) -> Response:
    jpeg, _ = await state.preview(picture, PREVIEW_SIDES[-1])

    def answer() -> Response:
        found = state.library.trace(jpeg, exclude=() if exclude is None else [exclude])
        pairs = zip(state.library.lookup([each.id for each in found]), found, strict=True)
        shown = [serialisation.picture(at) | {"region": each.region} for at, each in pairs if at]
        return Json(Sources(shown))

    return await run_in_threadpool(answer)


@router.post("/palettes", response_model=Palettes)
def palettes(state: State, some: SomePictures) -> Response:
    """These pictures' main colours. Hits come without, as they take longer than the search."""
    return Json(Palettes(serialisation.palettes(state.library, [*map(state.find, some.pictures)])))


async def _receive(state: ServerState, request: Request) -> str:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PictureError("send the file as the body, not in a form: curl --data-binary @FILE")
    sizes = await run_in_threadpool(state.sizes)
    return (await state.uploads.receive(request.stream(), sizes)).id


_REGION = Query(pattern=r"^\d*\.?\d+(,\d*\.?\d+){3}$", description="X,Y,W,H, as for --region.")


@router.get("/pictures/{picture}/charts", response_model=Charts)
def charts(
    state: State, picture: PictureInPath, region: Annotated[str | None, _REGION] = None
) -> Response:
    """The numbers behind the charts of a picture's cues, or of those of a region of it."""
    box = Box(*map(float, region.split(","))).checked() if region else None
    found = state.vectors(picture, [*diagrams.THESIS_CUES, *diagrams.LOOK_CUES], box)
    if not found.keys() >= set(diagrams.THESIS_CUES):
        raise LibraryError("this picture is not fully described yet: run `cisbop index`")
    return Json(diagrams.charts(found, state.library.display))


class Board(SomePictures):
    """Pictures, and the file names of those that are uploads."""

    names: dict[str, Annotated[str, Field(max_length=1000)]] = Field(
        {}, description="By an upload's id, its file's name, which the server does not know."
    )


@router.post("/board/sheet", **returns("image/png"))
async def contact_sheet(state: State, board: Board) -> Response:
    """These pictures on one sheet, with their names."""
    tiles: list[tuple[bytes | None, str]] = []
    locations = await run_in_threadpool(_locations, state, board)
    for picture, location in zip(board.pictures, locations, strict=True):
        name = name_of(location or "upload")
        try:
            tiles.append(((await state.preview(picture, PREVIEW_SIDES[0]))[0], name))
        except (SourceError, PictureError):
            tiles.append((None, name))
    return Response(await state.decoders.run(tasks.draw_board, tiles), media_type="image/png")


@router.post("/board/locations", **returns("text/plain"))
def list_of_locations(state: State, board: Board) -> Response:
    """These pictures' locations, one a line. An upload is listed by the name given for it."""
    lines = (f"{printable(location)}\n" for location in _locations(state, board) if location)
    return Response("".join(lines), media_type="text/plain")


def _locations(state: ServerState, board: Board) -> list[str | None]:
    return [
        each.location if isinstance(each, Entry) else board.names.get(each.id)
        for each in map(state.find, board.pictures)
    ]
