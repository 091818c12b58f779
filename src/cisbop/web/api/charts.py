"""The numbers behind the charts that explain a hit."""

from fastapi import APIRouter, Response

from cisbop.errors import LibraryError
from cisbop.web import diagrams
from cisbop.web.diagrams import Charts
from cisbop.web.guards import Json
from cisbop.web.parameters import PictureId
from cisbop.web.state import State

router = APIRouter(tags=["pictures"])


@router.get("/pictures/{picture}/charts", response_model=Charts)
def charts(state: State, picture: PictureId) -> Response:
    """The numbers behind a picture's colour and Fourier charts."""
    found = state.vectors(picture, [cue.name for cue in diagrams.CUES])
    if len(found) < len(diagrams.CUES):
        raise LibraryError("this picture is not fully described yet: run `cisbop index`")
    return Json(diagrams.charts(found, state.library.display))
