"""Judgments, and the pictures that they are about, ready to score."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.colour.display import LINEARISED, Display
from cisbop.query.cue_tree import Cues
from cisbop.search.collection import Collection
from cisbop.search.terms import Term, resolve


class Labels(NamedTuple):
    """The class of each row of the collection, as a number from 0."""

    classes: Ints

    @property
    def queries(self) -> Ints:
        """The rows that have another of their class to find."""
        return np.flatnonzero(np.bincount(self.classes)[self.classes] > 1)

    @property
    def pictures(self) -> Ints:
        """As for the other kinds, the rows in each judgment: (pictures, judgments)."""
        return self.queries[None]


class Pairs(NamedTuple):
    """How alike the rows `a` and `b` look. Higher is more alike."""

    a: Ints
    b: Ints
    similarity: Floats

    @property
    def pictures(self) -> Ints:
        return np.array(self[:2])

    @property
    def questions(self) -> Ints:
        """A number from 0 for each pair, whichever way round it is named."""
        return _numbered(np.sort(self.pictures, axis=0))


class Triplets(NamedTuple):
    """`votes` people found the row `chosen` more like the row `query` than the row `other`."""

    query: Ints
    chosen: Ints
    other: Ints
    votes: Ints

    @property
    def pictures(self) -> Ints:
        return np.array(self[:3])

    @property
    def questions(self) -> Ints:
        """A number from 0 for each query with its two options."""
        return _numbered(np.vstack([self.query, np.sort(self[1:3], axis=0)]))


class OddOnesOut(NamedTuple):
    """`votes` people found that the row `odd` differs from the rows `a` and `b`."""

    odd: Ints
    a: Ints
    b: Ints
    votes: Ints

    @property
    def pictures(self) -> Ints:
        return np.array(self[:3])

    @property
    def questions(self) -> Ints:
        """A number from 0 for each set of three pictures."""
        return _numbered(np.sort(self.pictures, axis=0))


Judgments: TypeAlias = Labels | Pairs | Triplets | OddOnesOut

CHANCE: dict[type, float] = {Pairs: 0.0, Triplets: 1 / 2, OddOnesOut: 1 / 3}
"""The main measure of a metric that knows nothing."""


def _numbered(columns: Ints) -> Ints:
    return np.unique(columns.T, axis=0, return_inverse=True)[1]


class TermsOf(Protocol):
    def __call__(self, cues: Cues, *, given: Mapping[str, Term] | None = None) -> list[Term]:
        """As `resolve`, for the versions and the display of some pictures."""


@dataclass(frozen=True)
class Dataset:
    """What `evaluate_dataset` and `fit_dataset` work on.

    Attributes:
        collection: The pictures' vectors for every cue to be scored, and the reference sample.
        names: The picture in each row.
        judgments: They name pictures by their rows.
        display: What the vectors were computed for.
        by_query: Whether votes are resampled and held out by their question, not by its pictures.
            The question is the query, or for odd one out the set of three.
        simulated: Whether the votes come from simulated observers.
        population: The size of the library that the reference sample was drawn from, if the
            collection is only a part of it. Ranks are then estimates of the ranks in that library.
        notes: What the user should know, such as rows that were left out.
        terms_of: How the names of cues are understood. A study knows some of its own.
    """

    collection: Collection
    names: Sequence[str]
    judgments: Judgments
    display: Display = LINEARISED
    by_query: bool = False
    simulated: bool = False
    population: int | None = None
    notes: Sequence[str] = ()
    terms_of: TermsOf = resolve

    @property
    def units(self) -> Ints:
        """What is resampled and held out: rows or questions, as (1 to 3, judgments)."""
        if self.by_query and isinstance(self.judgments, Triplets):
            return self.judgments.query[None]
        if self.by_query and isinstance(self.judgments, OddOnesOut):
            return self.judgments.questions[None]
        return self.judgments.pictures
