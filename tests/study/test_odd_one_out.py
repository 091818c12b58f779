import shutil
from collections import Counter

import numpy as np
import pytest

from cisbop.assessment import evaluate
from cisbop.errors import StudyError
from cisbop.evaluation import evaluate_dataset, fit_dataset
from cisbop.study import analyse, create, export, open_study, power, simulate
from cisbop.study.analysis.rates import agreement_rates
from cisbop.study.dataset import study_dataset
from cisbop.study.run.trials import stored_trials

DESIGN = {
    "task": "odd-one-out",
    "trials": 60,
    "queries": 900,
    "catch": 6,
    "series": [{"cues": "look"}, {"name": "Farbe; δ", "cues": "chroma"}],
}


@pytest.fixture(scope="module")
def created(indexed, tmp_path_factory):
    return create(tmp_path_factory.mktemp("odd") / "study", DESIGN, indexed[0])


@pytest.fixture
def odd(created, tmp_path):
    return open_study(shutil.copytree(created.folder, tmp_path / "odd"))


def test_triplets_are_distinct_and_every_place_is_as_often_the_odd_one(odd):
    simulate(odd, 10, -100)
    trials = stored_trials(odd)
    main = [trial for trial in trials if trial.kind == "main"]
    assert (
        len({(t.observer, frozenset(t.pictures)) for t in main if len({*t.pictures}) == 3}) == 600
    )
    assert all(trial.odd == trial.predicted["look"] for trial in main)
    assert min(Counter(trial.chosen_side for trial in main).values()) > 160
    catches = [trial for trial in trials if trial.kind == "catch"]
    assert Counter(t.chosen_side for t in catches if t.passed) == {
        "top": 20,
        "left": 20,
        "right": 20,
    }


def test_fit_recovers_the_weights_of_simulated_observers(odd):
    simulate(odd, 60, -0.06, cues="chroma=3,layout")
    fitted = fit_dataset(study_dataset(odd), "chroma,layout,texture,lines", resamples=200)
    assert list(fitted.weights.values()) == pytest.approx([0.75, 0.25, 0, 0], abs=0.06)


def test_the_analysis_its_export_and_an_evaluation_agree(odd, tmp_path):
    simulate(odd, 20, cues="chroma")
    found = analyse(odd)
    scores = evaluate_dataset(study_dataset(odd), ["look", "chroma"], resamples=0)
    assert [each.share.value for each in found.agreements] == pytest.approx(
        [scores["look"].value, scores["chroma"].value],
        abs=0.002,  # Only an evaluation shares out ties.
    )
    assert found.between_observers == pytest.approx(scores["voters"].value)
    assert found.differences[0].pairs[0].difference.low > 0
    export(odd, tmp_path / "answers.csv")
    assert analyse(tmp_path / "answers.csv") == found
    from_file = evaluate(odd.root, tmp_path / "answers.csv", "chroma", resamples=0, workers=0)
    assert from_file["chroma"].value == pytest.approx(scores["chroma"].value, abs=0.01)
    assert "three pictures in a triangle" in found.report(tmp_path).read_text("utf-8")


def test_guessing_observers_pass_each_test_about_one_time_in_twenty(odd):
    shares = power(odd, 12, 0, seeds=range(300))
    assert len(shares) == 3
    assert all(0.015 <= share <= 0.09 for share in shares.values())


def test_intervals_are_those_of_a_t_test_over_observers():
    agrees = np.random.default_rng(0).random((8, 50, 2)) < 0.6
    rates = agreement_rates(np.repeat(np.arange(8), 50), np.arange(400), agrees.reshape(400, 2))
    differences = agrees.mean(axis=1) @ [1, -1]
    assert rates.estimate(np.array([1, -1])).se == pytest.approx(differences.std(ddof=1) / 8**0.5)


def test_too_few_pictures_are_refused(indexed, tmp_path):
    with pytest.raises(StudyError, match="60 different pictures make 34,220"):
        create(tmp_path / "study", "odd-one-out", indexed[0], trials=40_000)
