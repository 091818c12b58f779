"""Searching, browsing by filter, and finding a remembered picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from fastapi import APIRouter, Response

from cisbop import limits
from cisbop.library import Library
from cisbop.library.scope import count_pictures
from cisbop.query import Box, Filter, Hit, Query, Round, cue_tree
from cisbop.query.hits import LeftOut
from cisbop.query.query import Criteria
from cisbop.query.wire import Converters, GivenExample, PictureRegion, query_from_json
from cisbop.store.facets import Facets
from cisbop.web import serialisation
from cisbop.web.guards import Json
from cisbop.web.request_models import Browse, Count, Recall, Search
from cisbop.web.response_models import (
    Counts,
    FolderList,
    FoundPicture,
    ListedPictures,
    RecallRound,
    Results,
)
from cisbop.web.state import ServerState, State

router = APIRouter(tags=["search"])

# Copies score much alike, so a page is compared with only this many of the hits before it.
_COPIES_LIE_WITHIN = 400


@router.post("/search", response_model=Results)
def search(state: State, request: Search) -> Response:
    """The pictures that best match a query, best first.

    A picture given by its id is no hit, though its copies are.
    """
    library, end = state.library, request.offset + request.n
    limits.check(end, limits.RESULTS, "results")
    query = Query(**_fields(state, request))
    hits = library.search(query, min(end + 1, limits.RESULTS))
    page = _page(library, hits[:end], request)
    onward = end if len(hits) > end else None
    return Json(Results(page, onward, *_missing(library.left_out(query))))


@router.post("/recall", response_model=RecallRound)
def recall(state: State, request: Recall) -> Response:
    """The pictures to show next to someone who is looking for one that they remember.

    The server keeps nothing: send all rounds each time, and drop the last to undo it.
    """
    library, fields = state.library, _fields(state, request)
    rounds = [Round(tuple(each.shown), tuple(each.picked)) for each in request.rounds]
    entries = library.recall(rounds, **fields, n=request.n, seed=request.seed)
    criteria = Criteria(**fields)
    cues = [leaf.cue for leaf in cue_tree.flatten(cue_tree.parse(criteria.cues))]
    lacking, undated = _missing(_count(library, criteria.filter, cues)[1])
    pictures = serialisation.coloured(library, entries)
    return Json(RecallRound(pictures, None, lacking=lacking, undated=undated))


@router.post("/list", response_model=ListedPictures)
def list_pictures(state: State, request: Browse) -> Response:
    """The pictures that pass a filter, newest first."""
    library, end = state.library, request.offset + request.n
    under = state.known_folders(request.under)
    total, undated, unread = library.count(request.where, under)
    entries = library.list(request.where, under, n=request.n, offset=request.offset)
    pictures = serialisation.coloured(library, entries)
    return Json(
        ListedPictures(
            pictures, end if end < total else None, total=total, lacking=unread, undated=undated
        )
    )


@router.post("/count", response_model=Counts)
def count(state: State, request: Count) -> Response:
    """How many pictures pass a filter, and how many a search by some cues would leave out."""
    chosen = Filter.of(state.known_folders(request.under), request.where)
    pictures, left_out = _count(state.library, chosen, request.cues)
    return Json(Counts(pictures, *left_out))


@router.get("/facets", response_model=Facets)
def facets(state: State) -> Response:
    """The library's years, cameras, lenses, keywords and formats, with their counts."""
    return Json(state.library.facets())


@router.get("/folders", response_model=FolderList)
def folders(state: State, under: str | None = None) -> Response:
    """The folders with pictures that lie directly in a folder, or else the outermost ones."""
    state.known_folders(under)
    return Json(FolderList(state.library.folders(under)))


def _fields(state: ServerState, request: Search | Recall) -> dict[str, Any]:
    """The request as the fields of a `Query`, of which none names a file to be read."""
    given = [*request.like, *request.unlike]
    limits.check(len(given), limits.EXAMPLES, "example pictures")
    converters: Converters = {
        "examples": lambda examples: [_example(state, each) for each in examples],
        "picture": lambda upload: state.uploads.find(upload).reduced.sketch,
        "folders": state.known_folders,
    }
    cut_from = [each.picture for each in given if isinstance(each, PictureRegion)]
    exclude = [*request.exclude, *(each for each in cut_from if isinstance(each, int))]
    return query_from_json(request, converters) | {"exclude": exclude}


def _example(state: ServerState, given: GivenExample) -> object:
    """Never text, which the library would take for a path."""
    if isinstance(given, int):
        return given
    if isinstance(given, str):
        return state.uploads.find(given).picture
    if isinstance(given, PictureRegion):
        return state.region(given.picture, Box(*given.region).checked())
    with np.errstate(over="ignore"):
        return {name: np.array(numbers, dtype=np.float32) for name, numbers in given.items()}


def _count(library: Library, chosen: Filter, cues: Sequence[str]) -> tuple[int, LeftOut]:
    with library.store.reading() as view:
        return count_pictures(view, chosen, cues)


def _missing(left_out: LeftOut) -> tuple[int, int]:
    """A page's `lacking`, which covers all that `index` has yet to do, and its `undated`."""
    return max(left_out.lacking, left_out.unread), left_out.undated


def _page(library: Library, hits: Sequence[Hit], request: Search) -> list[FoundPicture]:
    """A picture that has left the library since the search is left out."""
    start = max(0, request.offset - _COPIES_LIE_WITHIN) if request.copies else request.offset
    entries = {each.id: each for each in library.lookup([hit.id for hit in hits[start:]]) if each}
    originals = serialisation.originals(library, [*entries.values()]) if request.copies else {}
    page = [hit for hit in hits[request.offset :] if hit.id in entries]
    return [
        serialisation.picture(entries[hit.id]) | hit.as_json() | {"copy_of": originals.get(hit.id)}
        for hit in page
    ]
