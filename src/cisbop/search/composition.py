"""From a query to the parts that score it."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.query import Query
from cisbop.search import compilation
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.example_part import ExamplePart, UnlikePart
from cisbop.search.parts import Part
from cisbop.search.scoring import Scorer
from cisbop.search.terms import Term


def needed_cues(query: Query, terms: Sequence[Term], versions: Mapping[str, str]) -> list[Cue]:
    """The cues that a picture must have to be ranked, in the `versions` that a library holds."""
    known = {term.cue.name: term.cue for term in terms}
    return [
        known.get(name) or find_cue(name, versions.get(name)) for name in query.needed_cues(known)
    ]


def compose(
    collection: Collection,
    query: Query,
    terms: Sequence[Term],
    like: Sequence[Exemplar],
    unlike: Sequence[Exemplar],
) -> Scorer:
    """The scorer of `query`, whose examples are given as vectors."""
    compiled, shares = compilation.use_kernels(len(collection)), query.shares
    others = {label: value for label, value in query.parts.items() if label != "examples"}
    # The cue `words` may compare examples in a query that has the part `words` too.
    terms = [replace(t, label=f"{t.label}@{t.metric}") if t.label in others else t for t in terms]
    examples = None
    if like:
        weight, match = shares["examples"], query.match
        examples = ExamplePart(
            collection, terms, like, match=match, weight=weight, compiled=compiled
        )
    parts: list[Part] = [examples] if examples else []
    for label, value in others.items():
        # Each is imported only by a query that has it, which keeps a single search quick.
        kind = importlib.import_module(f"cisbop.search.{label}").PART
        parts.append(kind(collection, value, shares[label], compiled))
    if unlike:
        parts.append(UnlikePart(collection, terms, unlike, compiled=compiled))
    return Scorer(collection, parts, compiled, examples)
