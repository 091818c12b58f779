"""The leaves of a query tree, checked against the cues and ready to measure with."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import METRICS, Cue, CueFilter
from cisbop.cues.registry import find_cue
from cisbop.errors import QueryError
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Leaf

EVERYTHING = slice(None)


@dataclass(frozen=True)
class Term:
    """A cue seen through one filter and one metric, with its share of the score."""

    label: str
    cue: Cue
    filter: CueFilter
    metric: str
    weight: float

    def view(self, vectors: Floats) -> Floats:
        """The cue's vectors (..., length) as the metric compares them."""
        if isinstance(self.filter, slice):
            return vectors[..., self.filter]
        return self.filter(vectors.astype(np.float64))

    def distances(self, query: Floats, vectors: Floats) -> Floats:
        """From one of the cue's vectors to many."""
        return METRICS[self.metric](self.view(query), self.view(vectors))

    @property
    def is_default(self) -> bool:
        """Whether it uses the cue's default filter and metric."""
        return self.metric == self.cue.metric and self.filter == default_filter(self.cue)


def default_filter(cue: Cue) -> CueFilter:
    """The filter that applies when a query names none."""
    return cue.filters.get("default", EVERYTHING)


def resolve(cues: Cues, versions: Mapping[str, str] | None = None) -> list[Term]:
    """The terms of a query tree, in the cues' `versions` that a library holds. Weights sum to 1."""
    leaves = _flatten(cue_tree.parse(cues))
    return [_term(leaf, find_cue(leaf.cue, (versions or {}).get(leaf.cue))) for leaf in leaves]


_flatten = lru_cache(cue_tree.flatten)


def _term(leaf: Leaf, cue: Cue) -> Term:
    if not cue.ranks:
        raise QueryError(f"{cue.name} serves palette search or copy detection, and ranks nothing")
    if leaf.filter not in (None, "default", *cue.filters):
        offered = f"choose from {', '.join(cue.filters)}" if cue.filters else "it has none"
        raise QueryError(f"{cue.name} has no filter {leaf.filter!r}: {offered}")
    chosen = cue.filters.get(leaf.filter or "default", EVERYTHING)
    metric = leaf.metric or cue.metric
    if metric not in METRICS:
        raise QueryError(f"no metric {metric!r}: choose from {', '.join(METRICS)}")
    partial = isinstance(chosen, slice) and chosen != EVERYTHING
    if metric == "intersection" and (cue.metric != "intersection" or partial):
        raise QueryError(
            f"intersection compares shares that sum to 1, which {leaf.label.split('@')[0]} "
            "is not: use euclidean"
        )
    return Term(leaf.label, cue, chosen, metric, leaf.weight)
