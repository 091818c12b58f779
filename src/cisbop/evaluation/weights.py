"""Fitting cue weights to judgments, and testing them on pictures that the fit has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.errors import JudgmentError
from cisbop.evaluation import measures, scores
from cisbop.evaluation.judgments import (
    CHANCE,
    Dataset,
    Judgments,
    Labels,
    OddOnesOut,
    Pairs,
    Triplets,
)
from cisbop.evaluation.noise_ceiling import of_voters
from cisbop.evaluation.results import (
    RESAMPLES,
    Evaluation,
    Result,
    Statistic,
    Statistics,
    seeded_generator,
    summarise,
)
from cisbop.evaluation.scores import Similarity, both_ways, without_each
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Node, Tree
from cisbop.stimuli.cue_sets import named_cue_sets
from cisbop.workers.pool import OnProgress

_TRAINING_QUERIES = 1000
_RIGHT_A_QUERY, _WRONG_A_QUERY = 10, 100
_FITTED = "fitted"
_SPLITS = 20
_GRADED = (
    "on held-out votes the fitted weights agree at least as often, and raise the correlation of "
    "scores with choices by {0.value:.3f} ({0.low:.3f} to {0.high:.3f})"
)
_UNSUPPORTED = (
    "kept the starting weights, since fitted ones are not clearly better on held-out judgments"
)
# The fewest draws that can tell whether the fitted weights are better.
ENOUGH_RESAMPLES = 200


class FitProblem(NamedTuple):
    """One kind of judgment, as the fit sees it."""

    learn: Callable[[Mask], Floats]
    """From a mask of the pictures or questions that may be seen to weights."""
    test: Callable[[Floats], Statistics]
    """From weights for each judgment, (judgments, terms), to the measures."""
    graded: Callable[[Floats], Statistic] | None = None
    """For votes: a measure that, unlike agreement, also counts how clear each prediction was."""


def _fit_problem(
    dataset: Dataset, metric: Similarity, start: Floats, random: np.random.Generator
) -> FitProblem:
    match dataset.judgments:
        case Labels() as labels:
            return _of_labels(labels, metric, start, random)
        case Pairs() as pairs:
            return _of_pairs(pairs, metric, start)
        case Triplets() as triplets:
            return _of_triplets(triplets, dataset.units, metric, start)
        case OddOnesOut() as judged:
            return _of_odd_ones(judged, dataset.units, metric, start)


def _of_labels(
    labels: Labels, metric: Similarity, start: Floats, random: np.random.Generator
) -> FitProblem:
    """A sample of the searches is enough to fit a few weights, and keeps the fit small."""
    queries = random.permutation(labels.queries)[:_TRAINING_QUERIES]
    rows = np.array([_right_and_wrong(labels, query, random) for query in queries])
    z = metric.z(queries.repeat(rows.shape[1]), rows.ravel()).reshape(*rows.shape, -1)
    right = labels.classes[rows] == labels.classes[queries, None]

    def learn(seen: Mask) -> Floats:
        usable = seen[rows] & seen[queries, None]
        return weights_from_classes(z, usable & right, usable & ~right, start)

    def test(weights: Floats) -> Statistics:
        own = dict(zip(labels.queries.tolist(), weights, strict=True))
        return scores.of_labels(
            scores.precisions(labels, labels.queries, metric, lambda q: metric.weighted(own[q]))
        )

    return FitProblem(learn, test)


def _right_and_wrong(labels: Labels, query: int, random: np.random.Generator) -> Ints:
    same = labels.classes == labels.classes[query]
    right, wrong = np.flatnonzero(same), np.flatnonzero(~same)
    return np.concatenate(
        [random.choice(right[right != query], _RIGHT_A_QUERY), random.choice(wrong, _WRONG_A_QUERY)]
    )


def _of_pairs(pairs: Pairs, metric: Similarity, start: Floats) -> FitProblem:
    z = both_ways(pairs.a, pairs.b, metric.z)

    def learn(seen: Mask) -> Floats:
        rows = seen[pairs.a] & seen[pairs.b]
        return weights_from_ratings(z[rows], pairs.similarity[rows], start)

    return FitProblem(
        learn, lambda weights: scores.of_pairs(pairs.similarity, (z * weights).sum(axis=1))
    )


def _of_triplets(triplets: Triplets, units: Ints, metric: Similarity, start: Floats) -> FitProblem:
    query, chosen, other, votes = triplets
    nearer, further = np.split(metric.z(np.r_[query, query], np.r_[chosen, other]), 2)
    margins = further - nearer

    def learn(seen: Mask) -> Floats:
        rows = seen[units].all(axis=0)
        return weights_from_votes(margins[rows], votes[rows], start)

    def test(weights: Floats) -> Statistics:
        return scores.of_triplets(votes, (margins * weights).sum(axis=1))

    both = np.array([nearer, further])
    return FitProblem(learn, test, partial(_choice_correlation, both, votes))


def _of_odd_ones(judged: OddOnesOut, units: Ints, metric: Similarity, start: Floats) -> FitProblem:
    without, votes = without_each(judged[:3], metric.z), judged.votes

    def learn(seen: Mask) -> Floats:
        rows = seen[units].all(axis=0)
        return weights_from_odd_ones(without[:, rows], votes[rows], start)

    def test(weights: Floats) -> Statistics:
        return scores.of_odd_ones_out(votes, (without * weights).sum(axis=2))

    return FitProblem(learn, test, partial(_choice_correlation, without, votes))


def _choice_correlation(z: Floats, votes: Ints, weights: Floats) -> Statistic:
    """The correlation of being chosen with a low score, among the options of each question.

    `z` is (options, judgments, terms), with the option that was chosen first.
    """
    options = (z * weights).sum(axis=2)
    leads = options.mean(axis=0) - options
    squares = (leads**2).mean(axis=0) * (len(z) - 1)

    def correlation(counts: Floats) -> float:
        spread = measures.mean(squares, counts * votes) ** 0.5
        return measures.mean(leads[0], counts * votes) / spread if spread else 0.0

    return correlation


@dataclass(frozen=True)
class Weighting:
    """The weights to use, and the test that decided them.

    Attributes:
        cues: The weighted cues, which any search takes: `learned` if that is `supported`, and
            otherwise the starting weights.
        held_out: The results of the starting weights and of ``fitted``, and their difference.
        learned: The weights that suit all the judgments best.
        supported: Whether the fitted weights are clearly better on held-out judgments.
    """

    cues: Node
    held_out: Evaluation
    learned: Node
    supported: bool

    @property
    def weights(self) -> dict[str, float]:
        """By the label of each cue. They sum to 1, but for rounding."""
        return {
            leaf.label: leaf.weight for leaf in self.cues.children if not isinstance(leaf, Node)
        }


def fit_weights(
    dataset: Dataset,
    cues: Cues = None,
    *,
    seed: int = 0,
    resamples: int = RESAMPLES,
    on_progress: OnProgress = lambda done, total: None,
) -> Weighting:
    """Non-negative weights for `cues`, starting from theirs."""
    ((name, tree),) = named_cue_sets([cues]).items()
    metric, random = Similarity.of(dataset, tree, on_progress), seeded_generator(seed)
    start = np.array([term.weight for term in metric.terms])
    problem = _fit_problem(dataset, metric, start, random)
    learned = problem.learn(np.ones(_unit_count(dataset), dtype=bool))
    unseen = _held_out_weights(problem, dataset, start, random)
    candidates = {name: np.broadcast_to(start, unseen.shape), _FITTED: unseen}
    tested = {title: problem.test(weights) for title, weights in candidates.items()}
    summarised = partial(summarise, units=dataset.units, seed=seed, simulated=dataset.simulated)
    results = summarised(tested, of_voters(dataset.judgments), resamples=resamples)
    decide = partial(summarised, voters={}, resamples=max(resamples, ENOUGH_RESAMPLES))
    main = Evaluation(results if resamples >= ENOUGH_RESAMPLES else decide(tested))
    if not learned.any():
        refuse_if_opposed(dataset.judgments, main[name])
    gain, notes = main[f"{_FITTED} - {name}"], [*dataset.notes]
    supported = bool(learned.any()) and _is_clear(gain)
    if learned.any() and not supported and gain.value >= 0 and problem.graded:
        graded = {title: {"": problem.graded(weights)} for title, weights in candidates.items()}
        if supported := _is_clear(gain := decide(graded)[-1]):
            notes.append(_GRADED.format(gain))
    notes += [] if supported else [_UNSUPPORTED]
    chance = CHANCE.get(type(dataset.judgments))
    return Weighting(
        _weighted(tree, learned if supported else start),
        Evaluation(results, notes, simulated=dataset.simulated, chance=chance),
        _weighted(tree, learned if learned.any() else start),
        supported,
    )


def refuse_if_opposed(judged: Judgments, start: Result) -> None:
    """A start that is clearly worse than chance points to judgments the wrong way round."""
    if start.high is not None and start.high < CHANCE.get(type(judged), 0):
        raise JudgmentError(
            f"no cue of {start.cues} agrees with these judgments: check that they say which "
            "pictures are more alike, not less"
        )


def _is_clear(gain: Result) -> bool:
    return gain.low is not None and gain.low > 0


def _weighted(tree: Tree, weights: Floats) -> Node:
    leaves = zip(cue_tree.flatten(tree), weights.round(3).tolist(), strict=True)
    return Node(tuple(replace(leaf, weight=weight) for leaf, weight in leaves))


def _unit_count(dataset: Dataset) -> int:
    return max(len(dataset.names), int(dataset.units.max()) + 1)


def _held_out_weights(
    problem: FitProblem, dataset: Dataset, start: Floats, random: np.random.Generator
) -> Floats:
    """For each judgment, the mean weights of the fits that saw none of its pictures.

    The pictures are halved many times. Each half is fitted alone, and serves the judgments that
    lie wholly in the other. The few judgments that never do keep the starting weights.
    """
    units, count = dataset.units, _unit_count(dataset)
    sums = np.zeros((units.shape[1], len(start)))
    for _ in range(_SPLITS):
        first_half = random.permutation(count) % 2 == 0
        for seen in (first_half, ~first_half):
            sums[~seen[units].any(axis=0)] += problem.learn(seen)
    totals = sums.sum(axis=1, keepdims=True)
    return np.where(totals > 0, sums / np.maximum(totals, 1), start)


# Non-negative weights for z-values, from votes, ratings or classes. Each fit is convex. A penalty
# keeps it near the starting weights where the judgments say little. Its weights sum to 1, or are
# all 0.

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
