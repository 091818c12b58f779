"""The work of a `put` that needs no library, and so may run in any process."""

import io
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from cisbop import descriptors
from cisbop.cues.cue import Cue
from cisbop.cues.registry import default_cues
from cisbop.errors import CisbopError, MissingExtraError
from cisbop.indexing.cue_selection import held_cues
from cisbop.store.store import Store
from cisbop.workers import deadline
from cisbop.workers.extraction import (
    Finding,
    Recipe,
    Task,
    allowance,
    describe_findings,
    open_bytes,
)


class PreparedPicture(NamedTuple):
    """A picture that is decoded, described and reduced, and what its vectors were made for."""

    finding: Finding
    recipe: Recipe


def current_recipe(store: Store) -> Recipe:
    """The cues that the library wants of a new item."""
    with store.reading() as view:
        cues = held_cues(view.snapshot.cues.values()) if view.snapshot.cues else default_cues()
        return Recipe.of(cues, [], view.snapshot.display)


def prepare_batch(
    pictures: Sequence[object], recipe: Recipe
) -> list[PreparedPicture | CisbopError]:
    """Several pictures are quicker together. One that cannot be read gives its error instead."""
    cues, _ = recipe.unpacked()
    opened = [_open(picture, cues) for picture in pictures]
    if findings := [each for each in opened if isinstance(each, Finding)]:
        describe_findings(findings, [cue for cue in cues if not cue.model], recipe.display)
        for model in [cue for cue in cues if cue.model]:
            with suppress(MissingExtraError):  # They get gaps, as files would.
                describe_findings(findings, [model], recipe.display)
    for finding in findings:
        finding.pixels = {}
    return [PreparedPicture(each, recipe) if isinstance(each, Finding) else each for each in opened]


def _open(picture: object, cues: Sequence[Cue]) -> Finding | CisbopError:
    try:
        data = _as_bytes(picture)
        naming = (
            descriptors.naming(picture) if isinstance(picture, str | os.PathLike) else nullcontext()
        )
        with naming, deadline.fatal_after(allowance(data)):
            return open_bytes(data, cues, Task("", is_item=True), {})
    except CisbopError as error:
        return error


def _as_bytes(picture: object) -> bytes:
    if isinstance(picture, bytes):
        return picture
    if isinstance(picture, str | os.PathLike):
        return descriptors.read_picture(picture)
    file = io.BytesIO()
    descriptors.open_picture(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()
