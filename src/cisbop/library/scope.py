"""The rows of a library that a query ranks."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.query.conditions import NO_FILTER, Filter
from cisbop.query.hits import LeftOut
from cisbop.search.bounds import Bounds, unpack_coder
from cisbop.search.collection import SAMPLE_SIZE, Collection
from cisbop.store.view import View


class Scope(NamedTuple):
    """`files` counts the entries of each row that may be hits. The `hidden` rows have none."""

    collection: Collection
    files: Ints
    hidden: Ints
    pictures: int


def scope(view: View, cues: Sequence[Cue], chosen: Filter = NO_FILTER) -> Scope:
    """The pictures that pass a filter and have all of `cues`.

    The reference sample is always the whole library's, so a filter changes no score.
    """
    vectors = {cue.name: view.vectors(cue) for cue in cues}

    def collect() -> Collection:
        bounds = {cue.name: found for cue in cues if (found := _bounds(view, cue))}
        sample = view.smallest_hashes(SAMPLE_SIZE + 1, vectors)
        return Collection(vectors, sample, bounds, view.snapshot.display)

    def count() -> tuple[Ints, Ints, int]:
        files = view.files_per_row(vectors, chosen)
        return files, np.flatnonzero(files == 0), int(files.sum())

    names, remember = frozenset(vectors), view.snapshot.remember
    return Scope(remember(names, collect), *remember((names, chosen), count))


def count_pictures(view: View, chosen: Filter, cues: Iterable[str]) -> tuple[int, LeftOut]:
    """The pictures that pass a filter, and those that are left out by it or for want of `cues`."""
    chosen, versions = view.located(chosen), view.versions
    needed = [find_cue(name, versions.get(name)) for name in cues]
    pictures = scope(view, [], chosen).pictures
    lacking = pictures - scope(view, needed, chosen).pictures
    if not chosen.conditions:
        return pictures, LeftOut(lacking, 0, 0)
    return pictures, LeftOut(lacking, view.selection(chosen).undated, view.unread(chosen))


def _bounds(view: View, cue: Cue) -> Bounds | None:
    if not (view.snapshot.rows and (stored := view.snapshot.bounds(cue.name))):
        return None
    return Bounds(
        unpack_coder(cue, stored.packed), stored.codes, view.snapshot.cues[cue.name].coded
    )
