"""`evaluate` and `fit`, on a folder of pictures with judgments of them, or on a study."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.errors import JudgmentError, QueryError
from cisbop.evaluation.agreement import evaluate_dataset, sets_to_score
from cisbop.evaluation.fitting import Fit, fit_dataset
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.loading import GivenJudgments, load_dataset
from cisbop.evaluation.outside_metrics import Embeddings, GivenMatrices
from cisbop.evaluation.results import RESAMPLES, Evaluation
from cisbop.query.cue_tree import Cues
from cisbop.stimuli.cue_sets import CueSets
from cisbop.workers.pool import OnProgress

if TYPE_CHECKING:
    from cisbop.study.design.folder import Study


def evaluate(
    pictures: str | os.PathLike[str] | Study,
    judgments: GivenJudgments | None = None,
    cues: CueSets = None,
    *,
    embeddings: Embeddings = (),
    matrix: GivenMatrices = (),
    display: DisplayLike | None = None,
    seed: int = 0,
    resamples: int = RESAMPLES,
    workers: int | None = None,
) -> Evaluation:
    """How well sets of cues, and outside metrics, agree with people's judgments.

    Args:
        pictures: The folder that the judgments' names are relative to, or a study.
        judgments: Labels, rated pairs, triplets or odd ones out: a CSV file, a data frame or rows.
        cues: One set of cues or a list of them. With no outside metric, `look`.
        embeddings: Files with one vector a picture, or ``{title: {picture: vector}}``.
        matrix: Files of dissimilarities, what `matrix` returned, or ``{title: (names, matrix)}``.
        display: The screen that the pictures were seen on: by default linearised, or a study's own.
        seed: Of the bootstrap.
        resamples: The bootstrap's draws. With 0 there are no intervals.
        workers: The processes that describe pictures: by default one a core, and with 0 none.
    """
    sets = sets_to_score(cues, embeddings, matrix)
    dataset = open_dataset(pictures, judgments, sets, display, workers)
    return evaluate_dataset(
        dataset, sets, embeddings=embeddings, matrix=matrix, seed=seed, resamples=resamples
    )


def fit(
    pictures: str | os.PathLike[str] | Study,
    judgments: GivenJudgments | None = None,
    cues: Cues = None,
    *,
    embeddings: Embeddings = (),
    display: DisplayLike | None = None,
    seed: int = 0,
    resamples: int = RESAMPLES,
    workers: int | None = None,
) -> Fit:
    """Learn a metric, or weights, starting from `cues` or from one file of `embeddings`.

    The other arguments are those of `evaluate`.
    """
    dataset = open_dataset(pictures, judgments, sets_to_score(cues, embeddings), display, workers)
    return fit_dataset(dataset, cues, embeddings=embeddings, seed=seed, resamples=resamples)


def open_dataset(
    pictures: str | os.PathLike[str] | Study,
    judgments: GivenJudgments | None,
    cues: CueSets,
    display: DisplayLike | None,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Dataset:
    """The dataset that the arguments of `evaluate` and `fit` name."""
    if judgments is not None and isinstance(pictures, str | os.PathLike):
        screen = display or LINEARISED
        return load_dataset(
            pictures, judgments, cues, display=screen, workers=workers, on_progress=on_progress
        )
    from cisbop.study.dataset import study_dataset
    from cisbop.study.design.folder import is_study

    if judgments is not None:
        raise JudgmentError("a study has its own judgments: name no others")
    if isinstance(pictures, str | os.PathLike) and not is_study(pictures):
        raise JudgmentError(f"{pictures} is no study: name a CSV file of judgments after it")
    dataset = study_dataset(pictures)
    if display and find_display(display) != dataset.display:
        raise QueryError(f"the study's display is {dataset.display.name}: leave out --display")
    return dataset
