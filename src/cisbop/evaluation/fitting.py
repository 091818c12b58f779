"""Fitting cue weights to judgments, and testing them on pictures that the fit has not seen."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.colour.display import LINEARISED, DisplayLike
from cisbop.errors import JudgmentError, QueryError
from cisbop.evaluation import losses, scores
from cisbop.evaluation.bootstrap import RESAMPLES, Statistics, generator, summarise
from cisbop.evaluation.judgments import Dataset, Labels, Pairs, Triplets
from cisbop.evaluation.loading import load_dataset
from cisbop.evaluation.results import Evaluation
from cisbop.evaluation.similarity import Similarity, named_cue_sets
from cisbop.indexing.report import OnProgress
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Node

FITTED = "fitted"
_SPLITS = 20
_TRAINING_QUERIES = 1000
_RIGHT_A_QUERY, _WRONG_A_QUERY = 10, 100


@dataclass(frozen=True)
class Fit:
    """Weights fitted to all the judgments, and what such weights score on held-out pictures.

    Attributes:
        cues: The weighted cues, which any search takes.
        held_out: The results of the starting weights and of ``fitted``, and their difference.
    """

    cues: Node
    held_out: Evaluation

    @property
    def weights(self) -> dict[str, float]:
        """By the label of each cue. They sum to 1, but for rounding."""
        return {
            leaf.label: leaf.weight for leaf in self.cues.children if not isinstance(leaf, Node)
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a query file, which `--cues` takes."""
        cue_tree.write(self.cues, query_file(path))


class _Problem(NamedTuple):
    """One kind of judgment, as the fit sees it."""

    learn: Callable[[Mask], Floats]
    """From the pictures that may be seen to weights."""
    test: Callable[[Floats], Statistics]
    """From weights for each judgment, (judgments, terms), to the measures."""


def fit(
    pictures: str | os.PathLike[str],
    judgments: str | os.PathLike[str] | None = None,
    cues: Cues = None,
    *,
    display: DisplayLike = LINEARISED,
    seed: int = 0,
    resamples: int = RESAMPLES,
    workers: int | None = None,
) -> Fit:
    """Learn non-negative weights for `cues`, starting from theirs. The rest is as in `evaluate`."""
    dataset = load_dataset(pictures, judgments, cues, display=display, workers=workers)
    return fit_dataset(dataset, cues, seed=seed, resamples=resamples)


def fit_dataset(
    dataset: Dataset,
    cues: Cues = None,
    *,
    seed: int = 0,
    resamples: int = RESAMPLES,
    on_progress: OnProgress = lambda done, total: None,
) -> Fit:
    """`fit`, on pictures that have been described already."""
    ((name, tree),) = named_cue_sets([cues]).items()
    metric, random = Similarity.of(dataset.collection, tree, on_progress), generator(seed)
    if len(metric.terms) < 2:
        raise QueryError(f"{name} is a single cue, and weights need two or more")
    start = np.array([term.weight for term in metric.terms])
    problem = _problem(dataset, metric, start, random)
    weights = problem.learn(np.ones(len(dataset.names), dtype=bool))
    if not weights.any():
        raise JudgmentError(
            f"no cue of {name} agrees with these judgments: check that they say which pictures "
            "are more alike, not less"
        )
    unseen = _held_out_weights(problem, dataset, start, random)
    given = np.broadcast_to(start, unseen.shape)
    results = summarise(
        {name: problem.test(given), FITTED: problem.test(unseen)},
        scores.of_voters(dataset.judgments),
        dataset.units,
        seed=seed,
        resamples=resamples,
        simulated=dataset.simulated,
    )
    leaves = zip(cue_tree.flatten(tree), weights.round(3).tolist(), strict=True)
    return Fit(
        Node(tuple(replace(leaf, weight=weight) for leaf, weight in leaves)),
        Evaluation(results, dataset.notes, simulated=dataset.simulated),
    )


def query_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if weights can be saved there and read back, at the cost of no other file."""
    file = Path(path).expanduser()
    if file.suffix.lower() != ".json":
        raise QueryError(f"cannot save weights as {file}: end its name in .json")
    if not file.parent.is_dir():
        raise QueryError(f"cannot save weights as {file}: there is no folder {file.parent}")
    try:
        if file.exists() and file.stat().st_size:
            cue_tree.read(file)
    except QueryError:
        raise QueryError(f"{file} exists, and is no query file: choose another name") from None
    return file


def _held_out_weights(
    problem: _Problem, dataset: Dataset, start: Floats, random: np.random.Generator
) -> Floats:
    """For each judgment, the mean weights of the fits that saw none of its pictures.

    The pictures are halved many times. Each half is fitted alone, and serves the judgments that
    lie wholly in the other. The few judgments that never do keep the starting weights.
    """
    units = dataset.units
    sums = np.zeros((units.shape[1], len(start)))
    for _ in range(_SPLITS):
        first_half = random.permutation(len(dataset.names)) % 2 == 0
        for seen in (first_half, ~first_half):
            sums[~seen[units].any(axis=0)] += problem.learn(seen)
    totals = sums.sum(axis=1, keepdims=True)
    return np.where(totals > 0, sums / np.maximum(totals, 1), start)


def _problem(
    dataset: Dataset, metric: Similarity, start: Floats, random: np.random.Generator
) -> _Problem:
    match dataset.judgments:
        case Labels() as labels:
            return _of_labels(labels, metric, start, random)
        case Pairs() as pairs:
            return _of_pairs(pairs, metric, start)
        case Triplets() as triplets:
            return _of_triplets(triplets, dataset.units, metric, start)


def _of_labels(
    labels: Labels, metric: Similarity, start: Floats, random: np.random.Generator
) -> _Problem:
    """A sample of the searches is enough to fit a few weights, and keeps the fit small."""
    queries = random.permutation(labels.queries)[:_TRAINING_QUERIES]
    rows = np.array([_right_and_wrong(labels, query, random) for query in queries])
    z = metric.z(queries.repeat(rows.shape[1]), rows.ravel()).reshape(*rows.shape, -1)
    right = labels.classes[rows] == labels.classes[queries, None]

    def learn(seen: Mask) -> Floats:
        usable = seen[rows] & seen[queries, None]
        return losses.weights_from_classes(z, usable & right, usable & ~right, start)

    def test(weights: Floats) -> Statistics:
        own = dict(zip(labels.queries.tolist(), weights, strict=True))
        return scores.of_labels(labels, metric, lambda query: metric.weighted(own[query]))

    return _Problem(learn, test)


def _right_and_wrong(labels: Labels, query: int, random: np.random.Generator) -> Ints:
    same = labels.classes == labels.classes[query]
    right, wrong = np.flatnonzero(same), np.flatnonzero(~same)
    return np.concatenate(
        [random.choice(right[right != query], _RIGHT_A_QUERY), random.choice(wrong, _WRONG_A_QUERY)]
    )


def _of_pairs(pairs: Pairs, metric: Similarity, start: Floats) -> _Problem:
    z = scores.both_ways(pairs, metric.z)

    def learn(seen: Mask) -> Floats:
        rows = seen[pairs.a] & seen[pairs.b]
        return losses.weights_from_ratings(z[rows], pairs.similarity[rows], start)

    return _Problem(learn, lambda weights: scores.of_pairs(pairs, (z * weights).sum(axis=1)))


def _of_triplets(triplets: Triplets, units: Ints, metric: Similarity, start: Floats) -> _Problem:
    query, chosen, other, votes = triplets
    nearer, further = np.split(metric.z(np.r_[query, query], np.r_[chosen, other]), 2)
    margins = further - nearer

    def learn(seen: Mask) -> Floats:
        rows = seen[units].all(axis=0)
        return losses.weights_from_votes(margins[rows], votes[rows], start)

    return _Problem(learn, lambda weights: scores.of_triplets(votes, (margins * weights).sum(1)))
