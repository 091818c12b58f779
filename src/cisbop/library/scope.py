"""The rows of a library that a query ranks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints
from cisbop.cues.cue import Cue
from cisbop.query.conditions import NO_FILTER, Filter
from cisbop.search.bounds import Bounds, unpack_coder
from cisbop.search.collection import SAMPLE_SIZE, Collection
from cisbop.store.view import View


class Scope(NamedTuple):
    """`files` counts the entries of each row that may be hits. The `hidden` rows have none."""

    collection: Collection
    files: Ints
    hidden: Ints


def scope(view: View, cues: Sequence[Cue], chosen: Filter = NO_FILTER) -> Scope:
    """The pictures that pass a filter and have all of `cues`.

    The reference sample is always the whole library's, so a filter changes no score.
    """
    vectors = {cue.name: view.vectors(cue) for cue in cues}

    def collect() -> Collection:
        bounds = {cue.name: _bounds(view, cue) for cue in cues if cue.name in view.snapshot.bounds}
        sample = view.smallest_hashes(SAMPLE_SIZE + 1, vectors)
        return Collection(vectors, sample, bounds, view.snapshot.display)

    def count() -> tuple[Ints, Ints]:
        files = view.files_per_row(vectors, chosen)
        return files, np.flatnonzero(files == 0)

    names, remember = frozenset(vectors), view.snapshot.remember
    return Scope(remember(names, collect), *remember((names, chosen), count))


def _bounds(view: View, cue: Cue) -> Bounds:
    packed, codes = view.snapshot.bounds[cue.name]
    return Bounds(unpack_coder(cue, packed), codes, view.snapshot.cues[cue.name].coded)
