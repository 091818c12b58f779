"""Fitting cue weights to judgments, and testing them on pictures that the fit has not seen."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import LINEARISED, DisplayLike
from cisbop.errors import JudgmentError, QueryError
from cisbop.evaluation import scores
from cisbop.evaluation.bootstrap import RESAMPLES, generator, summarise
from cisbop.evaluation.fit_problems import FitProblem, fit_problem
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.loading import load_dataset
from cisbop.evaluation.results import Evaluation, Result
from cisbop.evaluation.similarity import Similarity
from cisbop.files import output_path
from cisbop.query import cue_tree
from cisbop.query.cue_tree import Cues, Node, Tree
from cisbop.stimuli.cue_sets import named_cue_sets
from cisbop.workers.pool import OnProgress

FITTED = "fitted"
_SPLITS = 20
_GRADED = (
    "on held-out votes the fitted weights agree at least as often, and raise the correlation of "
    "scores with choices by {0.value:.3f} ({0.low:.3f} to {0.high:.3f})"
)
_UNSUPPORTED = (
    "kept the starting weights, since fitted ones are not clearly better on held-out judgments"
)
# The fewest draws that can tell whether the fitted weights are better.
_ENOUGH_RESAMPLES = 200


@dataclass(frozen=True)
class Fit:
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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a query file, which `--cues` takes."""
        cue_tree.write(self.cues, query_file(path))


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
    metric, random = Similarity.of(dataset, tree, on_progress), generator(seed)
    if len(metric.terms) < 2:
        raise QueryError(f"{name} is a single cue, and weights need two or more")
    start = np.array([term.weight for term in metric.terms])
    problem = fit_problem(dataset, metric, start, random)
    learned = problem.learn(np.ones(_unit_count(dataset), dtype=bool))
    unseen = _held_out_weights(problem, dataset, start, random)
    candidates = {name: np.broadcast_to(start, unseen.shape), FITTED: unseen}
    tested = {title: problem.test(weights) for title, weights in candidates.items()}
    summarised = partial(summarise, units=dataset.units, seed=seed, simulated=dataset.simulated)
    results = summarised(tested, scores.of_voters(dataset.judgments), resamples=resamples)
    decide = partial(summarised, voters={}, resamples=max(resamples, _ENOUGH_RESAMPLES))
    main = Evaluation(results if resamples >= _ENOUGH_RESAMPLES else decide(tested))
    if not learned.any() and (high := main[name].high) is not None and high < problem.chance:
        raise JudgmentError(
            f"no cue of {name} agrees with these judgments: check that they say which pictures "
            "are more alike, not less"
        )
    gain, notes = main[f"{FITTED} - {name}"], [*dataset.notes]
    supported = bool(learned.any()) and _is_clear(gain)
    if learned.any() and not supported and gain.value >= 0 and problem.graded:
        graded = {title: {"": problem.graded(weights)} for title, weights in candidates.items()}
        if supported := _is_clear(gain := decide(graded)[-1]):
            notes.append(_GRADED.format(gain))
    notes += [] if supported else [_UNSUPPORTED]
    return Fit(
        _weighted(tree, learned if supported else start),
        Evaluation(results, notes, simulated=dataset.simulated),
        _weighted(tree, learned if learned.any() else start),
        supported,
    )


def query_file(path: str | os.PathLike[str]) -> Path:
    """`path`, if weights can be saved there and read back, at the cost of no other file."""
    return output_path(path, [".json"], _is_query_file, QueryError, "is no query file")


def _is_query_file(path: Path) -> bool:
    with suppress(QueryError):
        return bool(cue_tree.read(path))
    return False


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
