"""Fitting cue weights to judgments, and testing them on pictures that the fit has not seen."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cisbop import cuetree
from cisbop.cuetree import Cues, Node
from cisbop.errors import JudgmentError, QueryError
from cisbop.evaluation import kinds
from cisbop.evaluation.bootstrap import RESAMPLES, Statistics, generator, summarise
from cisbop.evaluation.dataset import Dataset, Labels, Pairs, Triplets
from cisbop.evaluation.learning import weights_from_ratings, weights_from_votes
from cisbop.evaluation.loading import load_dataset
from cisbop.evaluation.metrics import Metric, named_cue_sets
from cisbop.evaluation.results import Evaluation
from cisbop.indexing.report import OnProgress
from cisbop.vision.arrays import Floats, Ints, Mask
from cisbop.vision.display import LINEARISED, DisplayLike

FITTED = "fitted"
_SPLITS = 20
_LABEL_TRIPLETS = 100_000
_TRIPLETS_A_QUERY = 100
_VOTES_A_QUERY = 20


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
        cuetree.write(self.cues, query_file(path))


class _Problem(NamedTuple):
    """One kind of judgment, as the fit sees it."""

    units: Ints
    """The pictures of each training row, as in `Dataset.units`."""
    learn: Callable[[Mask], Floats]
    """From some of the training rows to weights."""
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
    metric, random = Metric.of(dataset.collection, tree, on_progress), generator(seed)
    if len(metric.terms) < 2:
        raise QueryError(f"{name} is a single cue, and weights need two or more")
    start = np.array([term.weight for term in metric.terms])
    problem = _problem(dataset, metric, start, random)
    weights = problem.learn(np.ones(problem.units.shape[1], dtype=bool))
    if not weights.any():
        raise JudgmentError(
            f"no cue of {name} agrees with these judgments: check that they say which pictures "
            "are more alike, not less"
        )
    unseen = _held_out_weights(problem, dataset, start, random)
    given = np.broadcast_to(start, unseen.shape)
    results = summarise(
        {name: problem.test(given), FITTED: problem.test(unseen)},
        kinds.of_voters(dataset.judgments),
        dataset.units,
        seed=seed,
        resamples=resamples,
        simulated=dataset.simulated,
    )
    leaves = zip(cuetree.flatten(tree), weights.round(3).tolist(), strict=True)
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
            cuetree.read(file)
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
            if (training := seen[problem.units].all(axis=0)).any():
                sums[~seen[units].any(axis=0)] += problem.learn(training)
    totals = sums.sum(axis=1, keepdims=True)
    return np.where(totals > 0, sums / np.maximum(totals, 1), start)


def _problem(
    dataset: Dataset, metric: Metric, start: Floats, random: np.random.Generator
) -> _Problem:
    match dataset.judgments:
        case Labels() as labels:
            units, margins = _triplets_from(labels, metric, random)
            votes = np.full(len(margins), _VOTES_A_QUERY * len(labels.queries) / len(margins))

            def search(weights: Floats) -> Statistics:
                own = dict(zip(labels.queries.tolist(), weights, strict=True))
                return kinds.of_labels(labels, metric, lambda query: metric.weighted(own[query]))

            return _Problem(units, _voted(margins, votes, start), search)
        case Pairs() as pairs:
            z = kinds.both_ways(pairs, metric.z)
            return _Problem(
                dataset.units,
                lambda rows: weights_from_ratings(z[rows], pairs.similarity[rows], start),
                lambda weights: kinds.of_pairs(pairs, (z * weights).sum(axis=1)),
            )
        case Triplets(query, chosen, other, counts):
            nearer, further = np.split(metric.z(np.r_[query, query], np.r_[chosen, other]), 2)
            margins = further - nearer
            return _Problem(
                dataset.units,
                _voted(margins, counts.astype(np.float64), start),
                lambda weights: kinds.of_triplets(counts, (margins * weights).sum(axis=1)),
            )


def _voted(margins: Floats, votes: Floats, start: Floats) -> Callable[[Mask], Floats]:
    return lambda rows: weights_from_votes(margins[rows], votes[rows], start)


def _triplets_from(
    labels: Labels, metric: Metric, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """Triplets that choose the query's class over another, and their margins in each term.

    Precision is lost to the wrong pictures that rank high, so those are drawn most: by 1 / rank.
    """
    count = max(1, min(_TRIPLETS_A_QUERY, _LABEL_TRIPLETS // len(labels.queries)))
    units, margins = [], []
    for query, _ in metric.each_query(labels.queries):
        scorer, same = metric.scorer(query), labels.classes == labels.classes[query]
        right, wrong = np.flatnonzero(same), np.flatnonzero(~same)
        chosen = random.choice(right[right != query], count)
        ranks = ((len(wrong) + 1) ** random.random(count)).astype(np.intp)
        other = wrong[np.argsort(scorer.scores(wrong), kind="stable")[ranks - 1]]
        units.append([np.full(count, query), chosen, other])
        margins.append((scorer.parts(other).z - scorer.parts(chosen).z).T)
    return np.concatenate(units, axis=1), np.concatenate(margins)
