import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cisbop.errors import StudyError
from cisbop.study.run.answers import Answer, Answers
from cisbop.study.run.trials import stored_trials
from tests.study.small import take_part


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), max_size=25))
def test_whatever_is_sent_the_first_answer_to_the_next_trial_stands(study, sent):
    expected = []
    with Answers(study) as answers:
        participant = f"p{len(answers.progress())}"
        observer = answers.enrol(participant, "secret")
        for trial, chose_left in sent:
            answers.record(observer, trial, Answer(2 - chose_left))
            if trial == len(expected) + 1:
                expected.append("left" if chose_left else "right")
    assert [t.chosen_side for t in stored_trials(study) if t.participant == participant] == expected


def test_stores_opened_side_by_side_count_an_answer_once(study):
    def race(_):
        with Answers(study) as answers:
            take_part(answers, "same")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(race, range(4)))
    assert [trial.trial for trial in stored_trials(study)] == list(range(1, 29))


def test_the_table_says_what_was_on_the_screen(study):
    with Answers(study) as answers:
        observer = take_part(answers, "p")
        for trial in stored_trials(study):
            top, *sides = (study.pictures[at] for at in answers.pictures(observer, trial.trial))
            shown = dict(zip(("left", "right"), sides, strict=True))
            assert (top, shown[trial.target_side]) == (trial.query, trial.target)
            assert trial.chose_target == (shown[trial.chosen_side] == trial.target)
            assert (trial.kind == "catch") == (trial.query == trial.target)


def test_a_newer_store_is_refused(study):
    Answers(study).close()
    with closing(sqlite3.connect(study.folder / "answers.sqlite")) as db:
        db.execute("PRAGMA user_version = 3")
    with pytest.raises(StudyError, match="format 3: upgrade"):
        Answers(study)
