"""Simulated observers, to try the analysis and to see how many real ones it needs."""

import math
import os
from collections.abc import Iterator

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Ints
from cisbop.errors import StudyError
from cisbop.evaluation.scores import Similarity
from cisbop.query.cue_tree import Cues
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.sampling import choice_scores
from cisbop.study.design.specification import cue_weights
from cisbop.study.run.answers import Answers
from cisbop.study.run.schedule import (
    ARRANGEMENTS,
    DISTRACTOR,
    TARGET,
    Kind,
    Schedule,
    draw_schedule,
)

_MOST_TRIALS = 2_000_000
# With this factor, the default slope gives observers who find the odd one about half the time.
_SHARPNESS = 50


def simulate(
    study: Study | str | os.PathLike[str],
    observers: int,
    slope: float = -0.03,
    *,
    cues: Cues = None,
    seed: int = 0,
) -> None:
    """Store the answers of simulated observers, in place of any earlier simulated ones.

    Each prefers the target with probability 0.5 + `slope` · ln(target rank / distractor rank),
    clipped, where `cues` rank both pictures: by default, ``chroma``. In the other tasks, each keeps
    a pair together with a probability proportional to exp(50 · `slope` · its score): by default, in
    the first series. They skip the practice and pass every catch trial.
    """
    study = open_study(study)
    answered = simulated_observers(study, choice_probabilities(study, slope, cues), observers, seed)
    names = "+".join(cue_weights(study.design.cue_sets[0] if cues is None else cues))
    how = f"slope {slope:g}, ranked by {names}, seed {seed}"
    place_of = np.argsort(ARRANGEMENTS, axis=1)
    with Answers(study) as answers:
        answers.replace_simulated(
            ((schedule, place_of[schedule.arrangement, roles]) for schedule, roles in answered), how
        )


def library_ranks(study: Study, cues: Cues) -> Floats:
    """The rank of every target and distractor, shaped (queries, conditions, 2).

    Those in the design's own cues were recorded. For others, the stimuli are counted, and the
    reference sample stands for the rest of the library.
    """
    plan = study.plan
    if cue_weights(cues) in study.cue_sets:
        return np.asarray(plan.ranks[study.cue_sets.index(cue_weights(cues))], dtype=np.float64)
    metric, shown = Similarity.of_terms(study.collection, study.terms(cues)), len(study.pictures)
    stands_for = plan.ranked.astype(np.float64)
    stands_for[shown:] *= (study.library_size - shown) / max(stands_for[shown:].sum(), 1)
    ranks = np.empty(plan.pairs.shape)
    for at, query in enumerate(plan.queries.tolist()):
        scores = metric.scorer(query).scores()
        scores[query] = np.inf
        ranks[at] = 1 + (scores < scores[plan.pairs[at]][..., None]) @ stands_for
    return ranks


def choice_probabilities(study: Study, slope: float, cues: Cues) -> Floats:
    """Of choosing the query, the target and the distractor, shaped (queries, conditions, 3)."""
    if not math.isfinite(slope):
        raise StudyError(f"the slope is a number such as -0.03, not {slope}")
    cues = study.design.cue_sets[0] if cues is None else cues
    if not study.design.is_ranked:
        metric, plan = Similarity.of_terms(study.collection, study.terms(cues)), study.plan
        scores = choice_scores(study.design, metric, np.array([plan.queries, *plan.pairs[:, 0].T]))
        is_option = np.isfinite(scores)
        logits = np.multiply(_SHARPNESS * slope, scores, out=-scores, where=is_option).T[:, None]
        odds: Floats = np.exp(logits - logits.max(axis=2, keepdims=True))
        return np.asarray(odds / odds.sum(axis=2, keepdims=True))
    ranks = library_ranks(study, cues)
    target = np.clip(0.5 + slope * np.log(ranks[..., 0] / ranks[..., 1]), 0, 1)
    return np.stack([np.zeros_like(target), target, 1 - target], axis=2)


def simulated_observers(
    study: Study, probabilities: Floats, count: int, seed: int
) -> Iterator[tuple[Schedule, Ints]]:
    """Each one's trials, and the role of the picture that they chose in each."""
    if count < 1 or seed < 0:
        raise StudyError("a simulation needs 1 observer or more, and a seed from 0 up")
    limits.check(count * study.design.trials, _MOST_TRIALS, "simulated trials")
    random = np.random.default_rng([study.design.seed, 2, seed])
    right_in_catch = DISTRACTOR if study.design.is_odd_one_out else TARGET
    bounds = probabilities.cumsum(axis=2)[..., :2]
    for _ in range(count):
        drawn = draw_schedule(study.design, probabilities.shape[1], random)
        schedule = Schedule._make(column[study.design.practice :] for column in drawn)
        draws = random.random((len(schedule.kind), 1))
        roles = (draws >= bounds[schedule.query, schedule.condition]).sum(axis=1)
        yield schedule, np.where(schedule.kind == Kind.CATCH, right_in_catch, roles)
