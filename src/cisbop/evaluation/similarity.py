"""What is being evaluated: some cues or an outside embedding, scored by the search engine."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.errors import QueryError
from cisbop.evaluation.judgments import Dataset
from cisbop.query.cue_tree import Cues
from cisbop.search.collection import Collection
from cisbop.search.scoring import Scorer
from cisbop.search.terms import Term
from cisbop.workers.pool import OnProgress


@dataclass(frozen=True)
class Similarity:
    """Weighted terms over a collection. `on_progress` hears of each pass over the queries."""

    collection: Collection
    terms: Sequence[Term]
    on_progress: OnProgress = lambda done, total: None

    @classmethod
    def of(
        cls, dataset: Dataset, cues: Cues, on_progress: OnProgress = lambda done, total: None
    ) -> "Similarity":
        terms = dataset.terms_of(cues)
        for term in terms:
            if term.cue.name not in dataset.collection.vectors:
                raise QueryError(f"these pictures were not described by {term.cue.name}")
        return cls(dataset.collection, terms, on_progress)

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


def both_ways(a: Ints, b: Ints, measure: Callable[[Ints, Ints], Floats]) -> Floats:
    """The mean of a to b and b to a. They differ, as each query has a scale of its own."""
    there, back = np.split(measure(np.r_[a, b], np.r_[b, a]), 2)
    return (there + back) / 2


def without_each(triplets: Sequence[Ints], measure: Callable[[Ints, Ints], Floats]) -> Floats:
    """`both_ways` for the pair that is left when each of three pictures is taken out: (3, ...)."""
    a, b, c = triplets
    return np.array(np.split(both_ways(np.r_[b, a, a], np.r_[c, c, b], measure), 3))
