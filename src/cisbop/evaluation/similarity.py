"""What is being evaluated: some cues or an outside embedding, scored by the search engine."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.errors import QueryError
from cisbop.indexing.report import OnProgress
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Tree
from cisbop.search.collection import Collection
from cisbop.search.scoring import Scorer
from cisbop.search.terms import Term, resolve

CueSets: TypeAlias = Cues | list[Cues] | tuple[Cues, ...]
"""One set of cues, or a list of sets to compare."""


@dataclass(frozen=True)
class Similarity:
    """Weighted terms over a collection. `on_progress` hears of each pass over the queries."""

    collection: Collection
    terms: Sequence[Term]
    on_progress: OnProgress = lambda done, total: None

    @classmethod
    def of(
        cls, collection: Collection, cues: Cues, on_progress: OnProgress = lambda done, total: None
    ) -> "Similarity":
        terms = resolve(cues)
        for term in terms:
            if term.cue.name not in collection.vectors:
                raise QueryError(f"these pictures were not described by {term.cue.name}")
        return cls(collection, terms, on_progress)

    def weighted(self, weights: Floats) -> "Similarity":
        """The same terms with other weights."""
        pairs = zip(self.terms, weights.tolist(), strict=True)
        return replace(self, terms=[replace(term, weight=weight) for term, weight in pairs])

    def scorer(self, query: int) -> Scorer:
        """A search of the collection for one of its own rows."""
        return Scorer.of_example(self.collection, self.terms, self.collection.exemplar(query))

    def each_query(self, queries: Ints) -> Iterator[tuple[int, Ints]]:
        """Each distinct one of `queries`, and its places among them."""
        order = np.argsort(queries, kind="stable")
        distinct, starts = np.unique(queries[order], return_index=True)
        for done, places in enumerate(np.split(order, starts[1:])):
            yield int(distinct[done]), places
            self.on_progress(done + 1, len(distinct))

    def scores(self, queries: Ints, rows: Ints) -> Floats:
        """The score of each of `rows` for the query beside it."""
        scores = np.empty(len(rows))
        for query, places in self.each_query(queries):
            scores[places] = self.scorer(query).scores(rows[places])
        return scores

    def z(self, queries: Ints, rows: Ints) -> Floats:
        """`scores` before weighting, as (rows, terms)."""
        z = np.empty((len(rows), len(self.terms)))
        for query, places in self.each_query(queries):
            z[places] = self.scorer(query).breakdown(rows[places]).z.T
        return z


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
