"""The studies that released versions wrote."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict

import pytest
from starlette.testclient import TestClient

from cisbop.study import analyse, export, open_study, status, withdraw
from cisbop.study.run.answers import Answers
from cisbop.web.observers.routes import create_app
from tests.store.released import RECORDED, RECORDED_0_2, RELEASED, RELEASED_0_2
from tests.study.small import drop_column
from tests.web.observers.test_routes import answer, consent

KILLED_IN_AN_UPGRADE = """
import os, sys
from cisbop.study import status
from cisbop.study.run import answers

real_upgrade = answers.upgrade

def upgrade(db):
    db.execute("PRAGMA cache_size = 1")
    real_upgrade(db)
    os._exit(9)

answers.upgrade = upgrade
status(sys.argv[1])
"""


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED / "study", tmp_path / "study")


def assert_whole(study, tmp_path, release=RELEASED):
    export(study, tmp_path / "again.csv")
    drop_column(tmp_path / "again.csv", "excluded")
    assert (tmp_path / "again.csv").read_text() == (release / "answers.csv").read_text()


def test_the_folder_and_its_export_give_the_recorded_results(old, tmp_path):
    recorded = RECORDED["fits"]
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


def test_the_odd_one_out_study_and_its_export_give_the_recorded_results(tmp_path):
    study = shutil.copytree(RELEASED_0_2 / "study", tmp_path / "study")
    recorded = RECORDED_0_2["study"]
    for source in (study, RELEASED_0_2 / "answers.csv"):
        found = analyse(source)
        assert (found.task, found.simulated, found.trials) == ("odd-one-out", True, 80)
        assert found.between_observers == pytest.approx(recorded["between_observers"])
        for now, then in zip(found.agreements, recorded["agreements"], strict=True):
            assert (now.series, now.p) == (then["series"], pytest.approx(then["p"]))
            assert asdict(now.share) == pytest.approx(then["share"])
    assert_whole(study, tmp_path, RELEASED_0_2)


def test_the_odd_one_out_study_keeps_its_vectors(run, tmp_path):
    study = shutil.copytree(RELEASED_0_2 / "study", tmp_path / "study")
    scores = run("evaluate", study, "--cues", "look", "--cues", "neural", "--json").json
    found = {each["cues"]: each["value"] for each in reversed(scores)}
    for then in RECORDED_0_2["study"]["agreements"]:
        assert found[then["series"]] == pytest.approx(then["share"]["value"])
