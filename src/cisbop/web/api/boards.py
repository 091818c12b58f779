"""A board of pictures, as a contact sheet or as a list."""

import os
import re

from fastapi import APIRouter, Response
from starlette.concurrency import run_in_threadpool

from cisbop.errors import PictureError, SourceError
from cisbop.library import Entry
from cisbop.text import printable
from cisbop.web import jobs
from cisbop.web.parameters import returns
from cisbop.web.request_models import SomePictures
from cisbop.web.state import PREVIEW_SIDES, ServerState, State

router = APIRouter(tags=["pictures"])


@router.post("/board/sheet", **returns("image/png"))
async def contact_sheet(state: State, board: SomePictures) -> Response:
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


@router.post("/board/locations", **returns("text/plain"))
def list_of_locations(state: State, board: SomePictures) -> Response:
    """These pictures' locations, one a line. An upload has none."""
    lines = (f"{printable(location)}\n" for location in _locations(state, board) if location)
    return Response("".join(lines), media_type="text/plain")


def _locations(state: ServerState, board: SomePictures) -> list[str | None]:
    return [
        each.location if isinstance(each, Entry) else None
        for each in map(state.find, board.pictures)
    ]
