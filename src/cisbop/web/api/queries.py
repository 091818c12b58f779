"""Searching by example and by palette, and for a remembered picture."""

from collections.abc import Sequence

import numpy as np
from fastapi import APIRouter, Response

from cisbop import limits
from cisbop.cues.cue import Cue
from cisbop.library.search import Inquiry, find_entry, needed_cues
from cisbop.query import Example, Hit, Query, Round
from cisbop.search.terms import resolve
from cisbop.store.view import View
from cisbop.web import serialisation
from cisbop.web.guards import Json
from cisbop.web.request_models import Given, Recall, Search
from cisbop.web.response_models import Pictures, Result, Results
from cisbop.web.state import ServerState, State, holds_folder, vectors_of

router = APIRouter(tags=["search"])

# Copies score much alike, so a page is compared with only this many of the hits before it.
_COPIES_LIE_WITHIN = 400


@router.post("/search", response_model=Results)
def search(state: State, question: Search) -> Response:
    """The pictures that look most like the examples or the palette, best first.

    A picture given by its id is no hit, though its copies are.
    """
    end = question.offset + question.n
    limits.check(end, limits.RESULTS, "results")
    with state.library.store.reading() as view:
        inquiry = _inquiry(state, view, question)
        hits = inquiry.best(min(end + 1, limits.RESULTS)) if inquiry else []
        page = _page(view, hits[:end], question)
    lacking = state.library.lacking(inquiry.query) if inquiry else 0
    return Json(Results(page, end if len(hits) > end else None, lacking))


@router.post("/recall", response_model=Pictures)
def recall(state: State, question: Recall) -> Response:
    """The pictures to show next to someone who is looking for one that they remember.

    The server keeps nothing: send all rounds each time, and drop the last to undo it.
    """
    library, tree = state.library, question.tree
    limits.check(len(question.like), limits.EXAMPLES, "example pictures")
    with library.store.reading() as view:
        if question.under is not None and not holds_folder(view, question.under):
            return Json(Pictures([]))
        cues = [term.cue for term in resolve(tree)]
        like = [_example(state, view, given, cues) for given in question.like]
    entries = library.recall(
        [Round(tuple(each.shown), tuple(each.picked)) for each in question.rounds],
        like=like,
        palette=question.palette,
        cues=tree,
        under=question.under,
        n=question.n,
        seed=question.seed,
    )
    with library.store.reading() as view:
        return Json(Pictures([serialisation.coloured(view, entry) for entry in entries]))


def _inquiry(state: ServerState, view: View, question: Search) -> Inquiry | None:
    """None if the folder asked for holds nothing, and so must not be looked for on the disk."""
    tree, given = question.tree, [*question.like, *question.unlike]
    # Stand-ins for the examples let the query be checked before any is described.
    outline = Query((0,) * len(question.like), "all", (0,) * len(question.unlike), question.palette)
    cues = [cue for cue in needed_cues(outline, resolve(tree)) if cue.ranks]
    if question.under is not None and not holds_folder(view, question.under):
        return None
    twins = {each: _twin(state, view, each, cues) for each in given if isinstance(each, str)}

    def examples(some: Sequence[Given]) -> tuple[Example, ...]:
        known = ((isinstance(each, str) and twins[each]) or each for each in some)
        return tuple(_example(state, view, each, cues) for each in known)

    like, unlike = examples(question.like), examples(question.unlike)
    inquiry = Inquiry(
        view, Query(like, question.match, unlike, question.palette, tree, question.under)
    )
    # An upload's twin only lends its vectors, and stays a hit.
    inquiry.excluded = {*question.exclude, *(each for each in given if isinstance(each, int))}
    return inquiry


def _twin(state: ServerState, view: View, upload_id: str, cues: Sequence[Cue]) -> int | None:
    """An entry with the same bytes as an upload. Searching by it scores as the library would."""
    row = view.row_of(bytes.fromhex(state.uploads.find(upload_id).id))
    if row is None or not view.has_vectors(row, [cue.name for cue in cues]):
        return None
    return next((entry.id for entry in view.entries_of([row])), None)


def _example(state: ServerState, view: View, given: Given, cues: Sequence[Cue]) -> Example:
    """An id or vectors, and never text, which the library would take for a path."""
    if isinstance(given, int):
        return given
    if isinstance(given, str):
        return vectors_of(view, state.uploads.find(given), cues)
    with np.errstate(over="ignore"):
        return {name: np.array(numbers, dtype=np.float32) for name, numbers in given.items()}


def _page(view: View, hits: Sequence[Hit], question: Search) -> list[Result]:
    start = max(0, question.offset - _COPIES_LIE_WITHIN) if question.copies else question.offset
    entries = {hit.id: find_entry(view, hit.id) for hit in hits[start:]}
    originals = serialisation.originals(view, [*entries.values()]) if question.copies else {}
    page = hits[question.offset :]
    return [serialisation.result(hit, entries[hit.id], originals.get(hit.id)) for hit in page]
