"""The fixed scales at which cues are joined into one vector a picture.

A score is the sum over cues of weight · distance / σ, but one vector can only add squared
distances. Near a cue's mean distance, distance² / mean changes in proportion to distance. So each
cue is scaled by √(weight / (σ · mean)).
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cisbop.arrays import Floats
from cisbop.errors import QueryError
from cisbop.search.terms import Term, joined

# σ · mean among 905 everyday photographs, as `python -m benchmarks.scales` prints it. Changing one
# changes the vectors that users have stored.
VARIATIONS = {
    "tones": 0.438,
    "centre": 0.155,
    "layout": 0.258,
    "texture": 0.00945,
    "lines": 0.117,
    "variety": 0.2,
    "subject": 0.119,
    "words": 0.0781,
    "chroma": 0.181,
    "chroma:hue": 0.154,
    "chroma:saturation": 0.133,
    "chroma@euclidean": 0.0574,
    "chroma:hue@euclidean": 0.0324,
    "chroma:saturation@euclidean": 0.0765,
    "luminance": 1.13,
    "fourier": 49.6,
    "fourier:all": 50.8,
    "fourier:orientation": 8.56,
    "fourier:frequency": 1.78,
    "fourier:low": 10.2,
    "fourier:high": 43.5,
    "fourier:energy": 7.65e-06,
}
EMBEDDING = "embedding"


def embedding_term(terms: Sequence[Term]) -> Term:
    """The one vector that stands for `terms`. A learned metric is such a vector already."""
    if len(terms) == 1 and terms[0].learned:
        return replace(terms[0], label=EMBEDDING)
    return joined(EMBEDDING, terms, [*map(fixed_scale, terms)])


def has_fixed_scale(term: Term) -> bool:
    return _name(term) in VARIATIONS


def fixed_scale(term: Term) -> float:
    if not has_fixed_scale(term):
        raise QueryError(
            f"{term.label} has no fixed scale on which to join it with other cues: name "
            "built-in cues, or a single metric that `fit` has learned from any"
        )
    return math.sqrt(term.weight / VARIATIONS[_name(term)])


def _name(term: Term) -> str:
    return term.label.removesuffix(f"@{term.cues[0].metric}").replace(":default", "")


def variation(points: Floats) -> float:
    """σ · mean of the Euclidean distances from a point to the others, on average over points."""
    from scipy.spatial.distance import cdist

    others = cdist(points, points)[~np.eye(len(points), dtype=bool)].reshape(len(points), -1)
    return float(others.std(axis=1).mean() * others.mean())
