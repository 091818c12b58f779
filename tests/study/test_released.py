"""The study that version 0.1.0 wrote."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from cisbop.study import analyse, export, open_study, status, withdraw
from cisbop.study.run.answers import Answers
from cisbop.web.observers.routes import create_app
from tests.web.observers.test_routes import answer, consent

RELEASED = Path(__file__).resolve().parents[1] / "released" / "0.1.0"
KILLED_IN_AN_UPGRADE = """
import os, sys
from cisbop.study import status
from cisbop.study.run import answer_database, answer_schema

def upgrade(db):
    db.execute("PRAGMA cache_size = 1")
    answer_schema.upgrade(db)
    os._exit(9)

answer_database.upgrade = upgrade
status(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED / "study", tmp_path / "study")


def assert_whole(study, tmp_path):
    export(study, tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_text() == (RELEASED / "answers.csv").read_text()


def test_the_folder_and_its_export_give_the_recorded_results(old, tmp_path):
    recorded = json.loads((RELEASED / "recorded.json").read_bytes())["fits"]
    for source in (old, RELEASED / "answers.csv"):
        assert [[f.series, round(f.b, 6), round(f.a, 6)] for f in analyse(source).fits] == recorded
    assert_whole(old, tmp_path)


def test_a_kill_during_the_upgrade_loses_nothing(old, tmp_path):
    assert subprocess.call([sys.executable, "-c", KILLED_IN_AN_UPGRADE, old]) == 9
    with closing(sqlite3.connect(old / "answers.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)
    assert_whole(old, tmp_path)


def test_an_observer_carries_on_with_the_same_pictures(old):
    study = open_study(old)
    with TestClient(create_app(study), "http://127.0.0.1") as client:
        client.cookies[f"cisbop-study-{study.id}"] = "secret"
        assert consent(client, "S04").json() == {"answered": 6}
        with Answers(study) as answers:
            top = answers.pictures(4, 7)[0]
        assert (
            client.get("/api/trials/7/top").content == (old / f"stimuli/{top:05}.jpg").read_bytes()
        )
        assert answer(client, 7).json() == {"answered": 7}
    assert withdraw(old, "S02") == 15
    assert [each.participant for each in status(old)] == ["S01", "S03", "S04"]
    assert b"S02" not in (old / "answers.sqlite").read_bytes()


def test_its_vectors_serve_whatever_version_the_cues_have_now(run, old, tmp_path):
    sets = ("--cues", "look", "--cues", "thesis", "--cues", "look,subject")
    scores = {
        each["cues"]: each["value"] for each in run("evaluate", old, *sets, "--json").json[:6:2]
    }
    assert scores == pytest.approx(
        {"look": 0.448276, "thesis": 0.551724, "look,subject": 0.482759}, abs=1e-6
    )  # As in 0.1.0.
    assert run("fit", old, "-o", tmp_path / "weights.json").code == 0
    assert run("study", "simulate", old, "--cues", "look").code == 0
