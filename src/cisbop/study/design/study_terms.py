"""The metrics of a study: the library's cues, and its own, such as embeddings."""

import re
from collections.abc import Mapping
from dataclasses import replace

from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Leaf
from cisbop.search.terms import Term, resolve


def leaves(cues: Cues) -> list[Leaf]:
    """Those that count, with weights that sum to 1."""
    return cue_tree.flatten(cue_tree.parse(cues))


def in_brief(cues: str) -> str:
    """For people to read: a fitted weight has three digits, not sixteen."""
    brief, fitted = re.subn(r"(?<==)\d*\.\d{6,}(e-\d+)?", lambda at: f"{float(at[0]):.3g}", cues)
    return brief.replace(",", ", ") if fitted else cues


def weights(cues: Cues) -> dict[str, float]:
    """Each leaf's share, rounded, so that two ways to write one set of cues compare equal."""
    return {leaf.label: round(leaf.weight, 9) for leaf in leaves(cues)}


def resolve_with(own: Mapping[str, Term], versions: Mapping[str, str], cues: Cues) -> list[Term]:
    """The terms of `cues`. A label in `own` stands for that term, and any other for a cue."""
    return [
        replace(own.get(leaf.label) or resolve(leaf, versions)[0], weight=leaf.weight)
        for leaf in leaves(cues)
    ]


def vector_key(number: int) -> str:
    """Under what name the vectors of a study's n-th own metric are kept."""
    return f"_metric_{number}"
