"""The numbers behind the charts that explain a hit."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from cisbop.errors import LibraryError
from cisbop.query import Box
from cisbop.web import diagrams
from cisbop.web.diagrams import Charts
from cisbop.web.guards import Json
from cisbop.web.parameters import PictureInPath
from cisbop.web.state import State

router = APIRouter(tags=["pictures"])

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
