import numpy as np
import pytest

from cisbop.library import search
from cisbop.search import collection
from cisbop.study import analyse, create, power, simulate
from cisbop.study.dataset import study_dataset
from cisbop.study.run.answers import Answers
from cisbop.study.run.simulation import library_ranks
from cisbop.study.run.trials import stored_trials
from tests.photos import write_photos
from tests.study.small import SMALL, take_part


def true_ranks(library, study, cues):
    ranks = []
    for query, pairs in zip(study.plan.queries, study.plan.pairs, strict=True):
        hits = library.search(study.root + study.pictures[query], 1000, cues=cues)
        rank_of = {hit.location.removeprefix(study.root): hit.rank for hit in hits}
        ranks.append([[rank_of[study.pictures[picture]] for picture in pair] for pair in pairs])
    return np.array(ranks)


def test_the_analysis_recovers_the_law(study):
    simulate(study, 600, -0.1)
    fit = analyse(study).fits[0]
    assert fit.b == pytest.approx(-0.1, abs=0.015)
    assert fit.a == pytest.approx(0.5 + 0.1 * np.log(10), abs=0.03)


@pytest.mark.parametrize("cues", ["chroma", "texture"])
def test_a_steep_observer_always_takes_the_better_rank_random_pictures_too(indexed, study, cues):
    simulate(study, 2, -100, cues=cues)
    for trial in stored_trials(study):
        if trial.kind == "main":
            query, *pair = (study.root + n for n in (trial.query, trial.target, trial.distractor))
            target, distractor = (indexed[0].rank(query, each, cues=cues) for each in pair)
            assert trial.chose_target == (target < distractor)


def test_ranks_in_other_cues_are_estimated_without_bias(library, tmp_path, monkeypatch):
    for module in (collection, search):
        monkeypatch.setattr(module, "SAMPLE_SIZE", 80)
    library.index(write_photos(tmp_path / "photos", 240, size=(96, 64)), workers=0)
    study = create(tmp_path / "study", SMALL, library, trials=8, size=16)
    error = np.log(library_ranks(study, "layout") / true_ranks(library, study, "layout"))
    assert error.any()
    assert abs(error.mean()) < 0.1
    assert np.median(np.abs(error)) < 0.15


def test_a_seed_repeats_and_a_new_rehearsal_replaces_the_old(study):
    def rehearse(seed):
        simulate(study, 3, seed=seed)
        return [(trial.query, trial.chose_target) for trial in stored_trials(study)]

    first = rehearse(0)
    assert len(first) == 3 * 26
    assert rehearse(1) != first == rehearse(0)


def test_simulated_answers_are_never_pooled_with_peoples(study):
    simulate(study, 5)
    assert analyse(study).simulated
    assert study_dataset(study).simulated
    with Answers(study) as answers:
        take_part(answers, "simulated-1")
    simulate(study, 4)
    people, rehearsal = analyse(study), analyse(study, simulated=True)
    assert (people.simulated, people.trials) == (False, 24)
    assert (rehearsal.simulated, rehearsal.trials) == (True, 96)
    dataset = study_dataset(study)
    assert (dataset.simulated, dataset.judgments.votes.sum()) == (False, 24)


def test_power_grows_with_the_observers_and_stores_nothing(study):
    few, many = (power(study, count, -0.06, seeds=range(60))["colour: slope"] for count in (5, 120))
    assert few < 0.3 < 0.9 < many
    assert not stored_trials(study)
