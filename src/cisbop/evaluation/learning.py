"""Non-negative weights for z-values, from votes or from ratings.

Both fits lean towards the weights that they start from, by as much as a few dozen judgments would,
so that a small file cannot lead far astray. Both return weights that sum to 1, or all 0.
"""

from collections.abc import Callable

import numpy as np

from cisbop.evaluation import measures
from cisbop.vision.arrays import Floats

_PULL_TO_START = 25.0
# Keeps the weights finite when every vote can be satisfied.
_PULL_TO_ZERO = 0.1


def weights_from_votes(margins: Floats, votes: measures.Weights, start: Floats) -> Floats:
    """Logistic regression on each vote's z-values of other less chosen, (votes, terms)."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = margins @ weights
        surprise = np.logaddexp(0, -margin)
        return float(surprise @ votes), (np.expm1(-surprise) * votes) @ margins

    return _minimise(loss, start)


def weights_from_ratings(z: Floats, similarity: Floats, start: Floats) -> Floats:
    """Least squares from each pair's z-values, (pairs, terms), to the rank of its rating."""
    ranks = measures.ranks(-similarity, similarity[:0], len(similarity))
    target, centred = (ranks - ranks.mean()) / (ranks.std() or 1), z - z.mean(axis=0)
    gram, moments = centred.T @ centred, target @ centred

    def loss(weights: Floats) -> tuple[float, Floats]:
        return float(weights @ (gram @ weights / 2 - moments)), gram @ weights - moments

    return _minimise(loss, start)


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    from scipy.optimize import minimize

    # How far each weight is from its starting share of their sum.
    departure = np.eye(len(start)) - start[:, None]
    pull = _PULL_TO_START * departure.T @ departure + _PULL_TO_ZERO * np.eye(len(start))

    def penalised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        return value + float(weights @ pull @ weights) / 2, gradient + pull @ weights

    bounds = [(0, None)] * len(start)
    weights: Floats = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return weights / (weights.sum() or 1)
