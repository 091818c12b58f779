"""How far a query lies from ordinary pictures in each cue (thesis 4.5, Fig. 5)."""

from typing import NamedTuple

from cisbop.search.scoring import Scorer
from cisbop.vision.arrays import Floats


class Distribution(NamedTuple):
    """The distances from a query to the reference sample, in one cue.

    `distinctiveness` is minus the query's z-value against itself: by how many standard
    deviations an ordinary picture is further away than a copy.
    """

    label: str
    distances: Floats
    distinctiveness: float


def distributions(scorer: Scorer) -> list[Distribution]:
    """One for each term, from the scorer's first example."""
    reference = scorer.collection.reference(without=scorer.examples[0].row)
    return [
        Distribution(term.label, probe.distances(reference), probe.mean * probe.scale)
        for term, probe in zip(scorer.terms, scorer.like[0], strict=True)
    ]
