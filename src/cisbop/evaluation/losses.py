"""Non-negative weights for z-values, from votes, ratings or classes.

Each fit is convex. A penalty keeps it near the starting weights where the judgments say little.
Its weights sum to 1, or are all 0.
"""

from collections.abc import Callable

import numpy as np

from cisbop.arrays import Floats, Mask
from cisbop.evaluation import measures

_START_PENALTY = 25.0
# Keeps the weights finite when every vote can be satisfied.
_RIDGE_PENALTY = 0.1


def weights_from_votes(margins: Floats, votes: measures.Weights, start: Floats) -> Floats:
    """Logistic regression on each vote's z-values of other less chosen, (votes, terms)."""
    if not votes.any():
        return np.zeros_like(start)

    def loss(weights: Floats) -> tuple[float, Floats]:
        margin = margins @ weights
        log_loss = np.logaddexp(0, -margin)
        return float(log_loss @ votes), (np.expm1(-log_loss) * votes) @ margins

    return _minimise(loss, start)


def weights_from_odd_ones(without: Floats, votes: measures.Weights, start: Floats) -> Floats:
    """The softmax loss of keeping one pair of three together (Hebart et al. 2020).

    `without` is (3, votes, terms): the z-values of the pair that is left without each picture,
    the one that was voted odd first.
    """
    from scipy.special import log_softmax

    if not votes.any():
        return np.zeros_like(start)

    def loss(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(-without @ weights, axis=0)
        gradient = votes @ without[0] - np.tensordot(np.exp(logs) * votes, without)
        return -float(logs[0] @ votes), gradient

    return _minimise(loss, start)


def weights_from_ratings(z: Floats, similarity: Floats, start: Floats) -> Floats:
    """Least squares from each pair's z-values, (pairs, terms), to the rank of its rating."""
    if not len(similarity):
        return np.zeros_like(start)
    ranks = measures.ranks(-similarity, similarity[:0], len(similarity))
    target, centred = (ranks - ranks.mean()) / (ranks.std() or 1), z - z.mean(axis=0)
    gram, moments = centred.T @ centred, target @ centred

    def loss(weights: Floats) -> tuple[float, Floats]:
        return float(weights @ (gram @ weights / 2 - moments)), gram @ weights - moments

    return _minimise(loss, start)


def weights_from_classes(z: Floats, right: Mask, wrong: Mask, start: Floats) -> Floats:
    """The softmax loss of picking each `right` picture from among the query's `wrong` ones.

    It attends most to the wrong pictures that rank high, as precision does. `z` has the shape
    (queries, pictures, terms), and the masks (queries, pictures).
    """
    from scipy.special import logsumexp

    usable = right.any(axis=1) & wrong.any(axis=1)
    if not usable.any():
        return np.zeros_like(start)
    z, right, wrong = z[usable], right[usable], wrong[usable]

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores = z @ weights
        wrong_logits = np.where(wrong, -scores, -np.inf)
        log_total = logsumexp(wrong_logits, axis=1, keepdims=True)
        log_loss = np.logaddexp(0, scores + log_total) * right
        missed = -np.expm1(-log_loss)
        slopes = missed - np.exp(wrong_logits - log_total) * missed.sum(axis=1, keepdims=True)
        return float(log_loss.sum()), np.tensordot(slopes, z)

    return _minimise(loss, start)


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    from scipy.optimize import minimize

    # How far each weight is from its starting share of their sum.
    departure = np.eye(len(start)) - start[:, None]
    penalty = _START_PENALTY * departure.T @ departure + _RIDGE_PENALTY * np.eye(len(start))

    def penalised(weights: Floats) -> tuple[float, Floats]:
        value, gradient = loss(weights)
        return value + float(weights @ penalty @ weights) / 2, gradient + penalty @ weights

    bounds = [(0, None)] * len(start)
    weights: Floats = minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return weights / (weights.sum() or 1)
