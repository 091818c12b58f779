"""How far a query lies from ordinary pictures in each cue (thesis 4.5, Fig. 5)."""

from typing import NamedTuple

from cisbop.arrays import Floats
from cisbop.search.example_part import ExamplePart


class Distribution(NamedTuple):
    """The distances from a query to the reference sample, in one cue.

    `distinctiveness` is minus the query's z-value against itself: by how many standard
    deviations an ordinary picture is further away than a copy.
    """

    label: str
    distances: Floats
    distinctiveness: float


def distributions(part: ExamplePart) -> list[Distribution]:
    """One distribution for each term, measured from the first example."""
    exemplar, _, calibration = part.examples[0]
    distances = calibration.distances(part.collection.reference(without=exemplar.row))
    distinctiveness = (calibration.means * calibration.scales).ravel().tolist()
    labels = [term.label for term in part.terms]
    return list(map(Distribution, labels, distances, distinctiveness))
