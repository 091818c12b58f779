"""Judgments, and the pictures that they are about, ready to score."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.colour.display import LINEARISED, Display
from cisbop.search.collection import Collection


class Labels(NamedTuple):
    """The class of each row of the collection, as a number from 0."""

    classes: Ints

    @property
    def queries(self) -> Ints:
        """The rows that have another of their class to find."""
        return np.flatnonzero(np.bincount(self.classes)[self.classes] > 1)


class Pairs(NamedTuple):
    """How alike the rows `a` and `b` look. Higher is more alike."""

    a: Ints
    b: Ints
    similarity: Floats


class Triplets(NamedTuple):
    """`votes` people found the row `chosen` more like the row `query` than the row `other`."""

    query: Ints
    chosen: Ints
    other: Ints
    votes: Ints


Judgments: TypeAlias = Labels | Pairs | Triplets


@dataclass(frozen=True)
class Dataset:
    """What `evaluate_dataset` and `fit_dataset` work on.

    Attributes:
        collection: The pictures' vectors for every cue to be scored, and the reference sample.
        names: The picture in each row.
        judgments: They name pictures by their rows.
        display: What the vectors were computed for.
        by_query: Whether triplets are resampled and held out by whole queries, not by pictures.
        simulated: Whether the votes come from simulated observers.
        population: The size of the library that the reference sample was drawn from, if the
            collection is only a part of it. Ranks are then estimates of the ranks in that library.
        notes: What the user should know, such as rows that were left out.
    """

    collection: Collection
    names: Sequence[str]
    judgments: Judgments
    display: Display = LINEARISED
    by_query: bool = False
    simulated: bool = False
    population: int | None = None
    notes: Sequence[str] = ()

    @property
    def units(self) -> Ints:
        """What is resampled and held out: each judgment's rows, as (1 to 3, judgments)."""
        match self.judgments:
            case Labels() as labels:
                return labels.queries[None]
            case Pairs(a, b):
                return np.array([a, b])
            case Triplets(query, chosen, other):
                return np.array([query] if self.by_query else [query, chosen, other])
