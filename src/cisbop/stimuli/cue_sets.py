"""Sets of cues that are compared side by side: their names in results, and their vectors."""

import os
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import TypeAlias

import numpy as np

from cisbop.arrays import Floats, Vectors
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Tree
from cisbop.query.learned import LearnedMetric
from cisbop.search.terms import computed_terms, cues_read, resolve

CueSets: TypeAlias = Cues | list[Cues] | tuple[Cues, ...]
"""One set of cues, or a list of sets to compare."""


def named_cue_sets(cues: CueSets) -> dict[str, Tree]:
    """Each set's tree, by the name that it has in results. Unsaved metrics may need a number."""
    named: dict[str, Tree] = {}
    for each in cues if isinstance(cues, list | tuple) else [cues]:
        tree, name = cue_tree.parse(each), _name(each)
        forms = chain([name], (f"{name} ({number})" for number in count(2)))
        named[next(form for form in forms if named.get(form, tree) == tree)] = tree
    return named


def cues_of(cues: CueSets, display: Display | None = None) -> list[Cue]:
    """The distinct cues that pictures must be described by, to be compared in some sets."""
    leaves = (leaf for tree in named_cue_sets(cues).values() for leaf in cue_tree.flatten(tree))
    return cues_read(term for leaf in leaves for term in computed_terms(leaf, display))


def _name(cues: Cues) -> str:
    if cues is None:
        return cue_tree.DEFAULT_PRESET
    if isinstance(cues, str | os.PathLike):
        return os.fspath(cues)
    if isinstance(cues, LearnedMetric):
        return cues.name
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
        if term.name == term.cues[0].name:
            found[term.name] = np.asarray(vectors[term.name], np.float32), term.cue.bin_names
        else:
            found[term.name] = term.viewed(vectors).astype(np.float32), term.bin_names
    return found
