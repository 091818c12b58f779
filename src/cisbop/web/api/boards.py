"""A board of pictures, as a contact sheet or as a list."""

import os
import re
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from cisbop.errors import PictureError, SourceError
from cisbop.query.fields import Entry
from cisbop.text import printable
from cisbop.web import tasks
from cisbop.web.parameters import returns
from cisbop.web.request_models import SomePictures
from cisbop.web.state import PREVIEW_SIDES, ServerState, State

router = APIRouter(tags=["pictures"])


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
        name = re.split(f"[/{re.escape(os.sep)}]", location or "upload")[-1]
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
