"""The library's copies."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from cisbop.web import serialisation
from cisbop.web.guards import Json
from cisbop.web.response_models import Duplicates, Group
from cisbop.web.state import State

router = APIRouter(tags=["copies"])

Count = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


@router.post("/duplicates", status_code=202)
async def find_duplicates(state: State) -> dict[str, str]:
    """Start looking for copies, unless that is under way. GET reports on it."""
    state.duplicates.start()
    return {"state": "running"}


@router.get("/duplicates", response_model=Duplicates)
def duplicates(
    state: State,
    n: Count = 20,
    offset: Offset = 0,
    kind: Literal["identical", "same", "cropped"] | None = None,
) -> Response:
    """The groups that the latest search found, without files that have changed or gone since."""
    found = state.duplicates.findings
    chosen = [group for group in found.groups if kind in (None, group.kind)]
    groups = []
    with state.library.store.reading() as view:
        for group in chosen[offset : offset + n]:
            entries = list(filter(None, map(view.entry, found.standing(group))))
            if len(entries) > 1 and entries[0].location == group.keep:
                pictures = serialisation.coloured(state.library, entries)
                groups.append(Group(group.kind, group.why, pictures))
    onward = offset + n if offset + n < len(chosen) else None
    return Json(
        Duplicates(
            found.state, found.progress, found.finished, found.error, found.counts, groups, onward
        )
    )
