"""Single pictures, the library's or uploaded."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from cisbop.cues.registry import default_cues
from cisbop.errors import PictureError
from cisbop.query import cue_tree
from cisbop.search.terms import resolve
from cisbop.web import serialisation
from cisbop.web.guards import Json
from cisbop.web.parameters import TAKES_A_FILE, PictureInPath, returns
from cisbop.web.request_models import SomePictures
from cisbop.web.response_models import Coloured, Palettes
from cisbop.web.state import PREVIEW_SIDES, ServerState, State

router = APIRouter(tags=["pictures"])

TAKE_FILES = ("/api/uploads", "/api/describe")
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
        wanted = [term.cue for term in resolve(cue_tree.from_json(cues))]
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


@router.post("/palettes", response_model=Palettes)
def palettes(state: State, some: SomePictures) -> Response:
    """These pictures' main colours. Hits come without, as they take longer than the search."""
    return Json(Palettes(serialisation.palettes(state.library, [*map(state.find, some.pictures)])))


async def _receive(state: ServerState, request: Request) -> str:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise PictureError("send the file as the body, not in a form: curl --data-binary @FILE")
    sizes = await run_in_threadpool(state.sizes)
    return (await state.uploads.receive(request.stream(), sizes)).id
