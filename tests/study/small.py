"""A study small enough for the 60 photographs of the `indexed` fixture."""

import csv
import shutil

import pytest

import cisbop.study
from cisbop.study.run.answers import Answer

SMALL = {
    "trials": 24,
    "practice": 2,
    "catch": 2,
    "size": 96,
    "gap_ms": 0,
    "series": [
        {"name": "colour", "ranks": [1, 4, 10, 40, "random"], "distractor": 10},
        {"name": "all", "cues": "thesis", "ranks": [1, 4, 40, "random"], "distractor": 10},
    ],
}
TOTAL = 28


@pytest.fixture(scope="session")
def pristine(indexed, tmp_path_factory):
    return cisbop.study.create(tmp_path_factory.mktemp("study") / "small", SMALL, indexed[0])


@pytest.fixture
def study(pristine, tmp_path):
    """A study of one's own, without answers."""
    return cisbop.study.open_study(shutil.copytree(pristine.folder, tmp_path / "small"))


def take_part(answers, participant, trials=TOTAL, attentive=True):
    """Choose the left picture in every third trial, and pass all catch trials or none."""
    observer = answers.enrol(participant, "secret")
    for trial in range(1, trials + 1):
        top, left, right = answers.pictures(observer, trial)
        chose_left = (left == top) == attentive if top in (left, right) else trial % 3 == 0
        answers.record(
            observer,
            trial,
            Answer(2 - chose_left, reaction_ms=800.5 + 40 * trial, input="key", focus_lost=0),
        )
    return observer


def drop_column(path, name):
    with path.open(newline="") as file:
        rows = list(csv.reader(file))
    at = rows[0].index(name)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(row[:at] + row[at + 1 :] for row in rows)
