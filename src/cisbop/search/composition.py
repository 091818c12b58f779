"""From a query to the parts that score it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, Protocol

from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.query import Query
from cisbop.search import compilation
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.example_part import ExamplePart, UnlikePart
from cisbop.search.parts import Part
from cisbop.search.scoring import Scorer
from cisbop.search.terms import Term


class PartKind(Protocol):
    """The class of a part other than examples."""

    @property
    def cue(self) -> str:
        """The stored cue that it compares with."""

    def __call__(
        self, collection: Collection, value: Any, weight: float, compiled: bool, /
    ) -> Part:
        """`value` is what the query holds for the part. With `compiled`, it may use kernels."""


# Each is imported only by a query that has it, which keeps a single search quick.
KINDS = {
    "words": "cisbop.search.words_part:WordsPart",
    "palette": "cisbop.search.palette_part:PalettePart",
    "sketch": "cisbop.search.sketch_part:SketchPart",
}


def needed_cues(query: Query, terms: Sequence[Term], versions: Mapping[str, str]) -> list[Cue]:
    """The cues that a picture must have to be ranked, in the `versions` that a library holds.

    Chroma is always one: it gives each hit its percent of colours shared.
    """
    names = ["chroma", *(kind.cue for kind in _kinds(query).values())]
    compared = [term.cue for term in terms] if query.like or query.unlike else []
    cues = [*(find_cue(name, versions.get(name)) for name in names), *compared]
    return list({cue.name: cue for cue in cues}.values())


def compose(
    collection: Collection,
    query: Query,
    terms: Sequence[Term],
    like: Sequence[Exemplar],
    unlike: Sequence[Exemplar],
) -> Scorer:
    """The scorer of `query`, whose examples are given as vectors."""
    compiled, shares, kinds = compilation.use_kernels(len(collection)), query.shares, _kinds(query)
    # The cue `words` may compare examples in a query that has the part `words` too.
    terms = [replace(t, label=f"{t.label}@{t.metric}") if t.label in kinds else t for t in terms]
    examples = None
    if like:
        weight, match = shares["examples"], query.match
        examples = ExamplePart(
            collection, terms, like, match=match, weight=weight, compiled=compiled
        )
    parts: list[Part] = [examples] if examples else []
    for label, kind in kinds.items():
        parts.append(kind(collection, query.parts[label], shares[label], compiled))
    if unlike:
        parts.append(UnlikePart(collection, terms, unlike, compiled=compiled))
    return Scorer(collection, parts, compiled, examples)


def _kinds(query: Query) -> dict[str, PartKind]:
    return {label: resolve_name(KINDS[label]) for label in query.parts if label != "examples"}
