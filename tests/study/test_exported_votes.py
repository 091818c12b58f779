"""A study's export gives the same results as its folder."""

import csv
import json

import numpy as np
import pytest

from cisbop.assessment import evaluate
from cisbop.errors import JudgmentError
from cisbop.evaluation import evaluate_dataset
from cisbop.study import analyse, create, export, simulate
from cisbop.study.analysis.regression import score_predictions
from cisbop.study.dataset import study_dataset
from cisbop.study.run.answers import Answer, Answers
from tests.study.small import SMALL, TOTAL, drop_column

ODD = {"task": "odd-one-out", "trials": 24, "practice": 2, "catch": 2, "size": 96}
ODD["series"] = [{"name": "Look", "cues": "look"}, {"name": "look", "cues": "chroma"}]


def take_part(answers, name, attentive):
    observer = answers.enrol(name, "secret")
    for trial in range(1, TOTAL + 1):
        shown, chosen = answers.pictures(observer, trial), 1 + trial % 2
        if len(set(shown)) == 2:  # A catch trial, in which the twin or the odd one is right.
            copies = 1 if answers.study.design.is_odd_one_out else 2
            places = [at for at in (1, 2, 0) if (shown.count(shown[at]) == copies) == attentive]
            chosen = places[0]
        answers.record(
            observer, trial, Answer(chosen, reaction_ms=900.0, input="key", focus_lost=0)
        )


@pytest.mark.parametrize("design", [SMALL, ODD], ids=["two choices", "odd one out"])
def test_both_count_the_same_votes(indexed, tmp_path, design):
    study, table = create(tmp_path / "study", design, indexed[0]), tmp_path / "answers.csv"

    def both():
        found = evaluate(indexed[1][0].parent, table, "look", resamples=0, workers=0)
        expected = evaluate_dataset(study_dataset(study), "look", resamples=0)
        assert found["look"].value == pytest.approx(expected["look"].value)
        assert found.simulated == expected.simulated
        return found

    simulate(study, 3)
    export(study, table)
    assert both().simulated
    with Answers(study) as answers:
        for name in ("ann", "bob", "cat"):
            take_part(answers, name, attentive=name != "bob")
    export(study, table)
    with table.open(newline="") as file:
        excluded = {row["participant"] for row in csv.DictReader(file) if row["excluded"] == "1"}
    assert excluded == {each.participant for each in analyse(study).excluded} == {"bob"}
    both()
    drop_column(table, "excluded")
    both()
    assert analyse(table).to_json() == analyse(study).to_json() | {"notes": []}


def test_the_interval_of_a_share_lies_between_0_and_1():
    agrees = np.array([[True, False]] * 4 + [[False, True]] * 3 + [[True, True]])
    found = score_predictions(["a", "b"], np.repeat([0, 1], 4), np.arange(8), agrees, 1 / 3)
    assert [(each.share.low, each.share.high) for each in found.agreements] == [(0, 1)] * 2
    difference = found.differences[0].pairs[0].difference
    assert (difference.low, difference.high) == (-1, 1)


def test_a_fitted_series_has_short_weights_in_its_report(indexed, tmp_path):
    tree = {"children": [{"cue": "chroma"}, {"cue": "tones", "weight": 2}]}
    (weights := tmp_path / "weights.json").write_text(json.dumps(tree))
    series = [{"cues": str(weights), "ranks": [1, 4, 40], "distractor": 10}]
    study = create(tmp_path / "study", SMALL | {"series": series}, indexed[0])
    simulate(study, 3)
    page = analyse(study).report(tmp_path / "report").read_text("utf-8")
    assert "chroma=0.333" in page
    assert "0.3333333" not in page


def test_a_matrix_of_dissimilarities_is_not_taken_for_vectors(indexed, tmp_path):
    names = [path.name for path in indexed[1][:4]]
    (votes := tmp_path / "votes.csv").write_text("query,chosen,other\n" + ",".join(names[:3]))
    places = np.arange(4.0)
    np.savez(tmp_path / "rdm.npz", names=names, vectors=abs(places - places[:, None]))
    with pytest.raises(JudgmentError, match="square matrix"):
        evaluate(indexed[1][0].parent, votes, embeddings=tmp_path / "rdm.npz", workers=0)
