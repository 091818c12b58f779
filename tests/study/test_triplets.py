"""Two choices on random or listed triplets, for a small fixed set of pictures."""

from collections import Counter

import pytest

import cisbop
from cisbop.errors import CisbopError, StudyError
from cisbop.study import analyse, create, export, power, simulate
from cisbop.study.run.answers import Answers
from cisbop.study.run.trials import stored_trials
from tests.photos import write_photos
from tests.study.small import take_part


def main_questions(study):
    by_observer = {}
    for trial in stored_trials(study):
        if trial.kind == "main":
            by_observer.setdefault(trial.observer, []).append(trial.question)
    return [*by_observer.values()]


def test_300_trials_need_few_pictures_and_share_a_block(indexed, tmp_path, run):
    folder, library = tmp_path / "study", ("--library", indexed[0].folder)
    made = run("study", "create", folder, "--design", "triplets", "--catch", 4, *library)
    assert "300 trials of triplets, showing 60 of 60" in made.err
    simulate(study := cisbop.study.open_study(folder), 8, -1e7)
    asked = main_questions(study)
    assert {len(set(own)) for own in asked} == {300}
    shared = set.intersection(*map(set, asked))
    assert len(shared) == 30
    assert 100 < sum(asked[0].index(question) for question in shared) / 30 < 200
    main = [trial for trial in stored_trials(study) if trial.kind == "main"]
    assert all(trial.chosen == trial.predicted["look"] for trial in main)
    assert min(Counter(trial.chosen_side for trial in main).values()) > 1100


def test_the_analysis_its_export_and_an_evaluation_agree(indexed, tmp_path):
    design = {
        "task": "triplets",
        "trials": 40,
        "catch": 2,
        "series": [{"cues": "lines"}, {"cues": "tones"}],
    }
    study = create(tmp_path / "study", design, indexed[0])
    simulate(study, 15)
    export(study, table := tmp_path / "answers.csv")
    found = analyse(study)
    assert analyse(table).agreements == found.agreements
    assert (found.task, "chance is 1/2" in found.methods) == ("triplets", True)
    assert "p against 1/2" in found.report(tmp_path / "report").read_text()
    for given in ([study], [indexed[1][0].parent, table]):
        scored = cisbop.evaluate(*given, cues="lines", resamples=0)
        assert scored["lines"].value == pytest.approx(found.agreements[0].share.value)
        assert scored.noise_ceiling
    assert power(study, 10, 0, seeds=range(40))["lines: agreement"] < 0.2


def test_an_observer_who_fails_the_catch_trials_is_left_out(indexed, tmp_path):
    study = create(tmp_path / "study", "triplets", indexed[0], trials=21, catch=4)
    with Answers(study) as answers:
        take_part(answers, "good")
        take_part(answers, "bad", attentive=False)
    assert [observer.participant for observer in analyse(study).excluded] == ["bad"]


@pytest.mark.parametrize(("task", "header"), [("triplets", "Query;A;B"), ("odd-one-out", "a;b;c")])
def test_ones_own_list_is_asked(indexed, tmp_path, task, header):
    rows = [(f"{n:03}", f"{n + 1:03}.JPG", f"{n + 9:03}.jpg") for n in range(10)]
    (tmp_path / "list.csv").write_text("\r\n".join([header, *map(";".join, rows)]), "utf-8-sig")
    listed = {frozenset(f"{name[:3]}.jpg" for name in row) for row in rows}
    for settings, asked, shared in [("", 10, 10), ("trials = 5\nshared = 2", 5, 2)]:
        (tmp_path / "d.toml").write_text(f'task = "{task}"\ntriplets = "list.csv"\n{settings}')
        simulate(study := create(tmp_path / f"study{asked}", tmp_path / "d.toml", indexed[0]), 30)
        seen = Counter(frozenset(t.pictures) for t in stored_trials(study))
        assert (seen.keys(), seen.total(), len(study.pictures)) == (listed, 30 * asked, 19)
        assert sum(count == 30 for count in seen.values()) == shared


@pytest.mark.parametrize(
    ("settings", "row", "cause"),
    [
        ({"task": "triplet"}, "", "task is one of 2afc, triplets, odd-one-out, not 'triplet'"),
        ({"trials": 2}, "001,002,003", "2 trials need at least as many triplets in the list"),
        ({"queries": 2}, "001,002,003", "remove queries"),
        ({"shared": 2}, "001,002,003", "more than all 1"),
        ({}, "001,002,099", "line 2: the library has no picture '099'"),
        ({}, "001,002,001.jpg", "line 2: it shows one picture twice"),
        ({"task": "2afc", "base": "exp1"}, "", 'needs task = "triplets"'),
    ],
)
def test_a_wrong_design_is_refused(indexed, tmp_path, settings, row, cause):
    (tmp_path / "list.csv").write_text(f"query,a,b\n{row}")
    design = {"task": "triplets", "triplets": str(tmp_path / "list.csv")} | settings
    with pytest.raises(CisbopError, match=cause):
        create(tmp_path / "study", design, indexed[0])


def test_a_ranked_design_that_is_too_long_points_to_triplets(indexed, tmp_path):
    design = {"trials": 300, "series": [{"ranks": [1], "distractor": 9}]}
    with pytest.raises(StudyError, match="use the design triplets"):
        create(tmp_path / "study", design, indexed[0])


def test_the_pool_is_no_larger_than_a_dozen_pictures_allow(library, tmp_path):
    library.index(write_photos(tmp_path / "photos", 12), workers=0)
    assert create(tmp_path / "study", "triplets", library, trials=100).design.pool == 660 - 3
