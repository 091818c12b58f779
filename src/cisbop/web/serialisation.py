"""From the library's values to the API's answers."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.cues.palette import PALETTE, main_colours
from cisbop.duplicates.candidates import same_picture_groups
from cisbop.errors import LibraryError
from cisbop.query import Hit
from cisbop.store.view import Entry, View
from cisbop.web.response_models import Colour, Coloured, Picture, Result, Score
from cisbop.web.state import Held, vectors_of
from cisbop.web.uploads import Upload


def version_of(entry: Entry) -> str:
    """Part of a preview's URL, so that browsers may keep it until the file changes."""
    return entry.hash[:6].hex()


def picture(held: Held) -> Picture:
    preview = f"/api/pictures/{held.id}/preview"
    if isinstance(held, Upload):
        _, _, width, height, captured = held.reduced
        return Picture(held.id, None, width, height, held.size, captured, preview)
    preview += f"?v={version_of(held)}"
    shape = held.width, held.height
    return Picture(held.id, held.location, *shape, held.size, held.captured, preview)


def coloured(view: View, held: Held) -> Coloured:
    return Coloured(**vars(picture(held)), palette=palette(view, held))


def result(hit: Hit, entry: Entry, copy_of: int | None) -> Result:
    return Result(
        **vars(picture(entry)),
        rank=hit.rank,
        score=hit.score,
        cues={label: Score(*score) for label, score in hit.cues.items()},
        colours_shared=hit.colours_shared,
        copy_of=copy_of,
    )


def originals(view: View, entries: Sequence[Entry]) -> dict[int, int]:
    """For the id of each entry that is a copy of an earlier one, that one's id."""
    first_of = {entry.row: entry.id for entry in reversed(entries)}
    rows = list(dict.fromkeys(entry.row for entry in entries))
    try:
        rows = [row for row in rows if view.has_vectors(row, [FINGERPRINT.name])]
        groups = same_picture_groups(view.vectors(FINGERPRINT)[rows]) if rows else []
    except LibraryError:  # Without fingerprints, only identical files are known for copies.
        groups = []
    for first, *copies in groups:
        first_of |= {rows[copy]: first_of[rows[first]] for copy in copies}
    return {entry.id: first_of[entry.row] for entry in entries if first_of[entry.row] != entry.id}


def palette(view: View, held: Held) -> list[Colour] | None:
    try:
        vector = vectors_of(view, held, [PALETTE]).get(PALETTE.name)
    except LibraryError:
        return None
    return None if vector is None else _main_colours(vector.astype(np.float16).tobytes())


@lru_cache(maxsize=10_000)
def _main_colours(vector: bytes) -> list[Colour]:
    swatches = main_colours(np.frombuffer(vector, np.float16))
    return [Colour(swatch.hex, round(100 * (swatch.share or 0))) for swatch in swatches]
