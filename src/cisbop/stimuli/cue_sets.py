"""Sets of cues that are compared side by side: their names in results, and their vectors."""

import os
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cisbop.arrays import Floats, Vectors
from cisbop.cues.cue import Cue
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Tree
from cisbop.search.terms import resolve

CueSets: TypeAlias = Cues | list[Cues] | tuple[Cues, ...]
"""One set of cues, or a list of sets to compare."""


def named_cue_sets(cues: CueSets) -> dict[str, Tree]:
    """Each set's tree, by the name that it has in results."""
    sets = cues if isinstance(cues, list | tuple) else [cues]
    return {_name(each): cue_tree.parse(each) for each in sets}


def cues_of(cues: CueSets) -> list[Cue]:
    """The distinct cues that some sets compare."""
    trees = named_cue_sets(cues).values()
    return list({term.cue.name: term.cue for tree in trees for term in resolve(tree)}.values())


def _name(cues: Cues) -> str:
    if cues is None:
        return cue_tree.DEFAULT_PRESET
    if isinstance(cues, str | os.PathLike):
        return os.fspath(cues)
    leaves = cue_tree.flatten(cue_tree.parse(cues))
    return ",".join(f"{leaf.label}={leaf.weight:.6g}" for leaf in leaves)


def named_vectors(
    vectors: Mapping[str, Vectors], cues: Cues
) -> dict[str, tuple[Floats, Sequence[str]]]:
    """The vectors that `cues` name, and the names of their numbers.

    A cue that is named with a filter is filtered, and is called ``cue:filter``. Any other is whole.
    """
    found: dict[str, tuple[Floats, Sequence[str]]] = {}
    for term in resolve(cues):
        name, bins = term.label.split("@")[0], term.cue.bin_names
        numbers = np.asarray(vectors[term.cue.name])
        if name != term.cue.name:
            numbers = term.view(numbers)
            places = [str(place) for place in range(numbers.shape[-1])]
            bins = bins[term.filter] if isinstance(term.filter, slice) else places
        found[name] = numbers.astype(np.float32), bins
    return found
