import csv
import io
import json
import re

import pytest

import cisbop.study
from cisbop.errors import CisbopError, StudyError
from cisbop.study import analyse, export, simulate
from cisbop.study.run.answers import Answers
from tests.study.small import take_part

PEOPLE = ["=1+1", "Zoë, <b>M</b>", "007", "7"]


@pytest.fixture
def answered(study):
    with Answers(study) as answers:
        for participant in PEOPLE:
            take_part(answers, participant)
        take_part(answers, "stopped", trials=10)
        take_part(answers, "careless", attentive=False)
        answers.enrol("never began", "secret")
    return study


def exported(study, **options):
    text = io.StringIO()
    export(study, text, **options)
    return list(csv.reader(io.StringIO(text.getvalue())))


def save(rows, path, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def test_the_unfinished_count_and_the_careless_are_listed(answered):
    analysis = analyse(answered)
    *_, stopped, careless = analysis.observers
    assert analysis.excluded == [careless]
    assert (careless.participant, careless.catch_passed, careless.catch_trials) == (
        "careless",
        0,
        2,
    )
    assert (stopped.finished, stopped.excluded) == (False, False)
    assert analysis.trials == 4 * 24 + stopped.trials > 4 * 24
    assert analyse(answered, min_catch=0).trials == analysis.trials + 24
    assert analysis.equal_at == {"colour": 10}


def test_the_export_has_a_row_a_trial_and_no_formula(answered):
    header, *rows = exported(answered)
    assert len(rows) == 5 * 28 + 10
    assert {len(row) for row in rows} == {len(header)}
    assert rows[0][0] == "'=1+1"


def test_the_export_gives_the_same_analysis(answered, tmp_path):
    export(answered, tmp_path / "answers.csv")
    assert analyse(tmp_path / "answers.csv") == analyse(answered)
    assert [each.participant for each in analyse(answered).observers[:4]] == PEOPLE


def test_so_it_does_after_a_german_spreadsheet_has_sorted_and_saved_it(answered, tmp_path):
    header, *rows = exported(answered)
    cells = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in rows]
    for row in cells:
        row[0] = row[0].replace("007", "7")
        row[4] = row[4].replace("40", "40,00")
        row[header.index("library_size")] = "4.999"
        row[5] = "WAHR" if row[5] == "1" else "FALSCH"
    cells.sort(key=lambda row: row[12])
    path = save([header, *cells], tmp_path / "saved.csv", "utf-8-sig", delimiter=";")
    saved, original = analyse(path), analyse(answered)
    assert [o.median_ms for o in saved.observers] == [o.median_ms for o in original.observers]
    assert saved.library_size == 4999
    for fit, expected in zip(saved.fits, original.fits, strict=True):
        assert (fit.b, fit.slope.se) == pytest.approx((expected.b, expected.slope.se))


def test_six_columns_are_enough(answered, tmp_path):
    path = save([row[:6] for row in exported(answered)], tmp_path / "six.csv")
    slopes = {fit.series: fit.b for fit in analyse(answered).fits}
    assert {fit.series: fit.b for fit in analyse(path).fits} == pytest.approx(slopes)


def test_a_file_that_joins_people_and_a_rehearsal_is_not_pooled(answered, tmp_path):
    simulate(answered, 3)
    people, rehearsal = exported(answered), exported(answered, simulated=True)
    assert {row[1] for row in people[1:]} == {"0"}
    assert {row[1] for row in rehearsal[1:]} == {"1"}
    assert analyse(save(people + rehearsal, tmp_path / "both.csv")) == analyse(answered)


@pytest.mark.parametrize(
    ("column", "cell", "cause"),
    [
        ("chose_target", "maybe", "line 6: chose_target 'maybe'"),
        ("target_rank", "2.5", "line 6: target_rank '2.5' is no rank"),
        ("kind", "other", "line 6: kind is main"),
        ("trial", "1", "line 6: trial 1 of =1.1 is there twice"),
        ("distractor_rank", "3", "different cues or distractors"),
    ],
)
def test_a_wrong_cell_is_named(answered, tmp_path, column, cell, cause):
    rows = exported(answered)
    assert rows[5][2] == "main"
    rows[5][rows[0].index(column)] = cell
    with pytest.raises(CisbopError, match=cause):
        analyse(save(rows, tmp_path / "wrong.csv"))


def test_an_export_cannot_overwrite_the_answers(answered):
    with pytest.raises(StudyError, match=r"end its name in \.csv"):
        export(answered, answered.folder / "answers.sqlite")
    assert analyse(answered).trials


def test_an_export_replaces_only_an_earlier_one_of_its_own_study(answered, tmp_path):
    export(answered, path := tmp_path / "answers.csv")
    earlier = path.read_text("utf-8")
    cisbop.study.withdraw(answered, "careless")
    export(answered, path)
    assert "careless" in earlier
    assert "careless" not in path.read_text("utf-8")
    of_another_study = earlier.replace(".jpg", ".png")
    for other in (of_another_study, "query,chosen,other\na.jpg,b.jpg,c.jpg\n"):
        path.write_text(other, "utf-8")
        with pytest.raises(StudyError, match="choose another name"):
            export(answered, path)
        assert path.read_text("utf-8") == other


def test_a_rehearsal_or_no_answer_never_replaces_peoples_exported_answers(answered, tmp_path):
    export(answered, path := tmp_path / "answers.csv")
    kept = path.read_bytes()
    (answered.folder / "answers.sqlite").unlink()
    with pytest.raises(StudyError, match="may hold people's answers"):
        export(answered, path)
    simulate(answered, 2)
    with pytest.raises(StudyError, match="may hold people's answers"):
        export(answered, path)
    assert path.read_bytes() == kept
    path.write_bytes(kept + b"mean,,,,,0.61\n")
    with pytest.raises(StudyError, match="may hold people"):
        export(answered, path)
    for _ in range(2):
        assert export(answered, tmp_path / "rehearsal.csv") == ["These answers are simulated."]


def test_trying_the_practice_leaves_a_rehearsal_to_be_analysed(study):
    with Answers(study) as answers:
        take_part(answers, "researcher", study.design.practice)
    assert len(exported(study)) == 1 + study.design.practice
    simulate(study, 3)
    assert analyse(study).simulated


@pytest.mark.parametrize("trials", [3, 4, 9])
def test_the_first_few_answers_can_be_analysed_and_reported(study, tmp_path, trials):
    with pytest.raises(StudyError, match="no main trial has been answered"):
        analyse(study)
    with Answers(study) as answers:
        take_part(answers, "first", trials)
    analysis = analyse(study)
    assert not json.loads(json.dumps(analysis.to_json(), allow_nan=False))["over_observers"]
    assert "say nothing about other observers" in analysis.report(tmp_path).read_text("utf-8")


def test_the_report_stands_alone_and_keeps_text_as_text(answered, tmp_path):
    page = analyse(answered).report(tmp_path / "out").read_text("utf-8")
    assert "Zoë, &lt;b&gt;M&lt;/b&gt;" in page
    assert "<li>careless: 0 of 2</li>" in page
    assert "simulated" not in page
    assert "Beside the thesis" not in page
    assert re.findall(r'(?:src|href)="(.{5})', page) == ["data:"]
    assert (tmp_path / "out" / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert b"/Type3" not in (tmp_path / "out" / "figure.pdf").read_bytes()
    assert b"<svg" in (tmp_path / "out" / "figure.svg").read_bytes()
