"""Simulated observers, to try the analysis and to see how many real ones it needs."""

import math
import os
from collections.abc import Iterator

import numpy as np

from cisbop import limits
from cisbop.arrays import Floats, Mask
from cisbop.errors import StudyError
from cisbop.query.cue_tree import Cues
from cisbop.search.scoring import Scorer
from cisbop.search.terms import resolve
from cisbop.study.design.folder import Study, open_study
from cisbop.study.design.sampling import DEFAULT_CUES
from cisbop.study.design.specification import weights
from cisbop.study.run.answers import Answers
from cisbop.study.run.schedule import Kind, Schedule, draw_schedule

_MOST_TRIALS = 2_000_000


def simulate(
    study: Study | str | os.PathLike[str],
    observers: int,
    slope: float = -0.03,
    *,
    cues: Cues = DEFAULT_CUES,
    seed: int = 0,
) -> None:
    """Store the answers of simulated observers, in place of any earlier simulated ones.

    Each prefers the target with probability 0.5 + `slope` · ln(target rank / distractor rank),
    clipped, where `cues` rank both pictures. They skip the practice and pass every catch trial.
    """
    study = open_study(study)
    answered = simulated_observers(study, choice_probabilities(study, slope, cues), observers, seed)
    how = f"slope {slope:g}, ranked by {'+'.join(weights(cues))}, seed {seed}"
    with Answers(study) as answers:
        answers.replace_simulated(
            ((schedule, chose == schedule.target_left) for schedule, chose in answered), how
        )


def library_ranks(study: Study, cues: Cues) -> Floats:
    """The rank of every target and distractor, shaped (queries, conditions, 2).

    Those in the design's own cues were recorded. For others, the stimuli are counted, and the
    reference sample stands for the rest of the library.
    """
    plan, terms = study.plan, resolve(cues)
    if weights(cues) in study.cue_sets:
        return np.asarray(plan.ranks[study.cue_sets.index(weights(cues))], dtype=np.float64)
    collection, shown = study.collection([term.cue for term in terms]), len(study.pictures)
    stands_for = plan.ranked.astype(np.float64)
    stands_for[shown:] *= (study.library_size - shown) / max(stands_for[shown:].sum(), 1)
    ranks = np.empty(plan.pairs.shape)
    for at, query in enumerate(plan.queries.tolist()):
        scores = Scorer.of_example(collection, terms, collection.exemplar(query)).scores()
        scores[query] = np.inf
        ranks[at] = 1 + (scores < scores[plan.pairs[at]][..., None]) @ stands_for
    return ranks


def choice_probabilities(study: Study, slope: float, cues: Cues) -> Floats:
    """The probability of choosing the target, shaped (queries, conditions)."""
    if not math.isfinite(slope):
        raise StudyError(f"the slope is a number such as -0.03, not {slope}")
    ranks = library_ranks(study, cues)
    return np.clip(0.5 + slope * np.log(ranks[..., 0] / ranks[..., 1]), 0, 1)


def simulated_observers(
    study: Study, preferences: Floats, count: int, seed: int
) -> Iterator[tuple[Schedule, Mask]]:
    """Each one's trials, and where they chose the target."""
    if count < 1 or seed < 0:
        raise StudyError("a simulation needs 1 observer or more, and a seed from 0 up")
    limits.check(count * study.design.trials, _MOST_TRIALS, "simulated trials")
    random = np.random.default_rng([study.design.seed, 2, seed])
    for _ in range(count):
        drawn = draw_schedule(study.design, preferences.shape[1], random)
        schedule = Schedule._make(column[study.design.practice :] for column in drawn)
        chance = preferences[schedule.query, schedule.condition]
        yield schedule, (random.random(len(chance)) < chance) | (schedule.kind == Kind.CATCH)
