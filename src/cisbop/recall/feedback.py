"""Finding a remembered picture from a user's picks (thesis 7.2, after Cox et al. 2000).

The user is taken to pick a shown picture with probability proportional to exp(−β ln rank), the
rank being that picture's as seen from the one they remember. How sharply they choose, β, is
learnt along with the target.
"""

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.recall.rank_estimates import RankEstimator

SHARPNESSES = np.array([0.1, 0.25, 0.5, 1.0, 2.5, 6.0], dtype=np.float32)
LAPSE = 0.02
"""The share of picks that are assumed to be mistakes, so that no pick can rule a picture out."""

_PARTICLES = 320
_CANDIDATES = 96
_FOCUS = 3
_HIT_WORTH = 4.0


def log_likelihood(log_ranks: Floats, picked: Ints) -> Floats:
    """Of one round's picks, given `log_ranks` (shown, targets), as (sharpnesses, targets)."""
    relative = log_ranks.min(axis=0) - log_ranks
    total = np.empty((len(SHARPNESSES), log_ranks.shape[1]), dtype=np.float32)
    for sharpness, out in zip(SHARPNESSES, total, strict=True):
        appeal = np.exp(sharpness * relative)
        chances = (1 - LAPSE) * appeal[picked] / appeal.sum(axis=0) + LAPSE / len(log_ranks)
        out[:] = np.log(chances).sum(axis=0)
    return total


def log_prior(scores: Floats) -> Floats:
    """Each picture's prior is proportional to 1 / its rank among a starting query's scores."""
    ranks = np.searchsorted(np.sort(scores), scores) + 1
    prior: Floats = -np.log(ranks, dtype=np.float32)
    return prior


def next_display(
    estimator: RankEstimator, evidence: Floats, open_rows: Ints, n: int, random: np.random.Generator
) -> Ints:
    """The `n` of `open_rows` to show next, given the log posterior (sharpnesses, rows)."""
    if len(open_rows) <= n:
        return open_rows
    joint = evidence[:, open_rows]
    joint = np.exp(joint - joint.max())
    posterior = joint.sum(axis=0, dtype=np.float64)
    sharpness = np.exp(joint.sum(axis=1) @ np.log(SHARPNESSES) / posterior.sum())
    posterior /= posterior.sum()
    # Drawing without replacement: the largest keys win (Gumbel's trick).
    keys = _FOCUS * np.log(posterior + 1e-300) + random.gumbel(size=len(posterior))
    count = min(max(_CANDIDATES, n), len(keys))
    candidates = np.argpartition(keys, -count)[-count:]
    particles, weights = _particles(posterior, random)
    log_ranks = estimator.log_ranks(open_rows[candidates], open_rows[particles])
    chosen = _most_informative(-sharpness * log_ranks, weights, posterior[candidates], n)
    return open_rows[candidates[chosen]]


def _particles(posterior: Floats, random: np.random.Generator) -> tuple[Ints, Floats]:
    """A few weighted targets that stand for the posterior, by systematic resampling."""
    points = (np.arange(_PARTICLES) + random.random()) / _PARTICLES
    drawn = np.minimum(np.searchsorted(np.cumsum(posterior), points), len(posterior) - 1)
    particles, counts = np.unique(drawn, return_counts=True)
    return particles, (counts / _PARTICLES).astype(np.float32)


def _most_informative(log_appeal: Floats, weights: Floats, chances: Floats, n: int) -> list[int]:
    """Greedily add the candidate with the most expected information plus chance of a hit.

    `log_appeal` is (candidates, particles). The information, in nats, is the entropy of the pick
    less its expected entropy if the target were known.
    """
    appeal = np.exp(log_appeal - log_appeal.max(axis=0)) + np.float32(1e-20)
    weighted_log = appeal * np.log(appeal)
    chosen = [int(chances.argmax())]
    while len(chosen) < n:
        total = appeal[chosen].sum(axis=0) + appeal
        shares = weights / total
        picks = np.column_stack([shares @ appeal[chosen].T, np.vecdot(shares, appeal)])
        if_known = np.log(total) @ weights - np.vecdot(
            shares, weighted_log[chosen].sum(axis=0) + weighted_log
        )
        worth = -np.vecdot(picks, np.log(picks)) - if_known + _HIT_WORTH * chances
        worth[chosen] = -np.inf
        chosen.append(int(worth.argmax()))
    return chosen
