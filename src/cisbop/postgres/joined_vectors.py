"""One vector that stands for a whole preset, so that an index can find candidates by it.

A score is the sum over cues of weight · distance / σ, where σ is the spread of the cue's distances.
An index can only add squared distances. Near hits lie at about d, the second percentile of the
distances, and there distance² / d changes in proportion to distance. So each cue is scaled by
√(weight / (σ · d)), and the cues are laid end to end.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import euclidean
from cisbop.search.terms import Term

Scales: TypeAlias = dict[str, float]
"""By the labels of a preset's terms."""

_NEAR_PERCENTILE = 2
_QUERIES = 100
_TOLERATED_DRIFT = 1.25
_LARGEST_HALF = float(np.finfo(np.float16).max)


def fit_scales(terms: Sequence[Term], sample: Mapping[str, Floats]) -> Scales:
    """From a sample's vectors (pictures, length), by cue."""
    return {term.label: _scale(term.weight, _coordinates(term, sample)) for term in terms}


def have_drifted(scales: Scales, fresh: Scales) -> bool:
    """Whether `fresh` scales differ by enough to be worth sending every row again."""
    if scales.keys() != fresh.keys():
        return True
    pairs = [(scales[label], fresh[label]) for label in scales]
    return any(max(pair) > _TOLERATED_DRIFT * min(pair) for pair in pairs)


def join_cues(
    terms: Sequence[Term], scales: Scales, vectors: Mapping[str, Floats] | np.void
) -> Floats:
    """From each cue's vectors (..., length) to joined float16 vectors (..., dimensions)."""
    joined = np.concatenate([scales[t.label] * _coordinates(t, vectors) for t in terms], axis=-1)
    return joined.clip(-_LARGEST_HALF, _LARGEST_HALF).astype(np.float16)


def joined_dimensions(terms: Sequence[Term]) -> int:
    return sum(term.view(np.ones(term.cue.length)).size for term in terms)


def _coordinates(term: Term, vectors: Mapping[str, Floats] | np.void) -> Floats:
    """Euclidean distance between the roots of shares (Hellinger's) follows their intersection."""
    seen = term.view(vectors[term.cue.name]).astype(np.float32)
    return np.sqrt(seen) if term.metric == "intersection" else seen


def _scale(weight: float, sample: Floats) -> float:
    """Copies lie at distance 0, and say nothing of the scale. A cue without spread gets 0."""
    each = [euclidean(query, sample) for query in sample[:_QUERIES]]
    apart = [distances[distances > 0] for distances in each if distances.any()]
    if not apart:
        return 0.0
    near = np.mean([np.percentile(distances, _NEAR_PERCENTILE) for distances in apart])
    spread = np.mean([distances.std() for distances in apart])
    return float(np.sqrt(weight / (max(spread, near / 100) * near)))
