import json
import shutil
import sqlite3
import struct
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, replace

import httpx
import pytest
from starlette.testclient import TestClient

from cisbop.study.run.answers import Answers
from cisbop.study.run.trials import stored_trials
from cisbop.web.observers.routes import create_app
from tests.browser import PATIENCE, Server
from tests.study.small import TOTAL

SEEN = {
    "reaction_ms": 812.5,
    "input": "key",
    "viewport_width": 1280,
    "viewport_height": 720,
    "pixel_ratio": 1.5,
    "shown_px": 96,
    "focus_lost": 0,
}


def consent(client, participant, **more):
    client.params = {"participant": participant}
    return client.post("/api/consent", json={"participant": participant, **more})


def answer(client, trial, side="left", **changes):
    return client.post("/api/answers", json={"trial": trial, "side": side, **SEEN, **changes})


@pytest.fixture
def new_browser(study):
    design = study.design.model_copy(update={"completion_code": "C0DE"})
    app = create_app(replace(study, design=design), domain="study.example")
    with TestClient(app):
        yield lambda url="http://127.0.0.1": TestClient(app, url)


def test_the_code_comes_only_once_everything_is_saved(new_browser, study):
    ann = new_browser()
    replies = [ann.get("/api/study"), consent(ann, "ann"), answer(ann, TOTAL)]
    assert replies[-1].status_code == 409
    replies += [answer(ann, trial) for trial in range(1, TOTAL)]
    replies.append(ann.get("/api/session"))
    assert not any("C0DE" in reply.text for reply in replies)
    assert answer(ann, TOTAL).json()["completion_code"] == "C0DE"
    assert ann.get("/api/session").json()["completion_code"] == "C0DE"
    assert len(stored_trials(study)) == TOTAL


def test_an_answer_sent_twice_counts_once(new_browser, study):
    ann = new_browser()
    consent(ann, "ann")
    assert answer(ann, 1, "left").json() == answer(ann, 1, "right").json() == {"answered": 1}
    (stored,) = stored_trials(study)
    assert asdict(stored).items() >= {"chosen_side": "left", **SEEN}.items()


def test_nothing_that_is_sent_tells_the_target(new_browser, study):
    ann = new_browser()
    told = ann.get("/api/study").text + consent(ann, "ann").text
    assert not any(word in told for word in ("series", "rank", "seed", "catch", "target", ".jpg"))
    replies = [ann.get(f"/api/trials/3/{place}") for place in ("top", "left", "right")]
    with Answers(study) as answers:
        stimuli = [study.stimulus(picture).read_bytes() for picture in answers.pictures(1, 3)]
    assert [reply.content for reply in replies] == stimuli
    for reply in replies:
        del reply.headers["content-length"]
        assert reply.headers == replies[0].headers
        assert reply.headers["cache-control"] == "no-store"


def test_an_id_belongs_to_the_browser_that_consented_until_it_is_reset(new_browser, study):
    ann, other = new_browser(), new_browser()
    cookie = consent(ann, "ann").headers["set-cookie"]
    assert "HttpOnly" in cookie
    answer(ann, 1)
    consent(other, "bob")
    assert consent(other, "ann").status_code == 403
    assert other.get("/api/session").json() is None
    assert other.get("/api/trials/1/top").status_code == answer(other, 2).status_code == 403
    with Answers(study) as answers:
        answers.reset("ann")
    assert answer(ann, 2).status_code == 403
    assert consent(other, "ann").json() == {"answered": 1}
    assert consent(ann, "ann").status_code == 403


def test_consent_can_be_repeated_when_its_reply_was_lost(new_browser):
    consent(new_browser(), "ann", secret="ab" * 32)
    ann = new_browser()
    consent(ann, "ann", secret="ab" * 32)
    assert answer(ann, 1).status_code == 200


def test_observers_can_take_turns_at_one_browser(new_browser):
    laboratory = new_browser()
    consent(laboratory, "ann")
    answer(laboratory, 1)
    assert consent(laboratory, "bob").json() == {"answered": 0}
    assert laboratory.get("/api/session", params={"participant": "ann"}).json() == {"answered": 1}


def test_nothing_else_can_be_reached(new_browser):
    ann = new_browser()
    consent(ann, "ann")
    files = ["study.json", "answers.sqlite", "stimuli/00000.jpg", "%2e%2e/app.py", "openapi.json"]
    trials = [f"api/trials/{trial}/top" for trial in (0, 4, 10**30)]
    assert {ann.get(f"/{path}").status_code for path in [*files, *trials, "api/status"]} == {404}


def test_bad_input_is_refused_and_stores_nothing(new_browser, study):
    ann = new_browser()
    for participant in ("", " ", "a\nb", "x" * 201):
        assert consent(ann, participant).status_code == 422
    foreign = {"sec-fetch-site": "cross-site"}
    assert ann.post("/api/consent", json={"participant": "a"}, headers=foreign).status_code == 403
    assert consent(ann, "ann", study_id="x" * 5000).status_code == 413
    consent(ann, "ann")
    for wrong in ({"side": "top"}, {"reaction_ms": -1}, {"shown_px": 10**30}, {"input": "=1"}):
        assert answer(ann, 1, **wrong).status_code == 422
    body = json.dumps({"trial": 1, "side": "left", **SEEN, "reaction_ms": float("nan")})
    as_json = {"content-type": "application/json"}
    assert ann.post("/api/answers", content=body, headers=as_json).status_code == 422
    assert not stored_trials(study)


def test_behind_a_proxy_it_answers_to_its_domain_with_a_secure_cookie(new_browser):
    assert "--domain other.example" in consent(new_browser("http://other.example"), "a").text
    proxied = new_browser("http://study.example")
    proxied.headers["x-forwarded-proto"] = "https"
    assert "Secure" in consent(proxied, "ann").headers["set-cookie"]


@pytest.mark.parametrize("host", ["", "[", "other.example:x"])
def test_a_malformed_host_is_refused(study, host):
    with TestClient(create_app(study), "http://127.0.0.1") as client:
        assert client.get("/api/study", headers={"host": host}).status_code == 403


def test_with_a_domain_the_link_for_observers_is_the_public_one(study):
    with Server("study", "serve", study.folder, "--domain", "study.example") as server:
        assert "https://study.example/?participant=ID" in server.output


def test_an_answer_that_the_disk_refuses_is_not_acknowledged(new_browser, study):
    ann = new_browser()
    consent(ann, "ann")
    with closing(sqlite3.connect(study.folder / "answers.sqlite")) as db:
        db.execute(
            "CREATE TRIGGER full BEFORE UPDATE ON trials BEGIN SELECT raise(FAIL, 'full'); END"
        )
        assert answer(ann, 1).status_code == 503
        db.execute("DROP TRIGGER full")
    assert answer(ann, 1).json() == {"answered": 1}


def test_fifty_observers_at_once_lose_no_answer(study):
    def side(number, trial):
        return "left" if number >> trial % 6 & 1 else "right"

    def take_part(number):
        headers = {"x-forwarded-for": "203.0.113.7"}
        options = {"timeout": PATIENCE, "trust_env": False, "verify": False, "headers": headers}
        with httpx.Client(base_url=server.url, **options) as client:
            consent(client, f"p{number}").raise_for_status()
            for trial in range(1, TOTAL + 1):
                answer(client, trial, side(number, trial)).raise_for_status()

    with Server("study", "serve", study.folder) as server, ThreadPoolExecutor(50) as threads:
        list(threads.map(take_part, range(50)))
        server.kill()
        kept = b"".join(path.read_bytes() for path in study.folder.glob("answers.sqlite*"))
        assert b"203.0.113.7" not in kept + server.output.encode()
        assert b"127.0.0.1" not in kept
    assert sorted((t.participant, t.trial, t.chosen_side) for t in stored_trials(study)) == sorted(
        (f"p{number}", trial, side(number, trial))
        for number in range(50)
        for trial in range(1, TOTAL + 1)
    )


def test_a_withdrawal_leaves_no_trace_while_the_server_runs(new_browser, study, run):
    ann, bob = new_browser(), new_browser()
    consent(bob, "bob")
    consent(ann, "ann-7f3", session_id="session-9c1")
    for trial in range(1, 9):
        answer(ann, trial, reaction_ms=4321.125)
        answer(bob, trial)
    first = [trial.query for trial in stored_trials(study) if trial.observer == 2]
    run("study", "analyse", study.folder, "--min-catch", 0)
    assert "8 answers" in run("study", "withdraw", study.folder, "ann-7f3").err
    kept = b"".join(path.read_bytes() for path in study.folder.rglob("*") if path.is_file())
    for trace in (b"ann-7f3", b"session-9c1", struct.pack(">d", 4321.125)):
        assert trace not in kept
    assert answer(ann, 9).status_code == 403
    assert answer(bob, 9).json() == {"answered": 9}
    assert "no participant" in run("study", "withdraw", study.folder, "ann-7f3").err
    consent(ann, "cat")
    for trial in range(1, 9):
        answer(ann, trial)
    assert [trial.query for trial in stored_trials(study) if trial.observer == 3] not in ([], first)


def test_only_a_browser_that_could_carry_on_may_erase(new_browser, study):
    ann, other = new_browser(), new_browser()
    consent(ann, "ann\u200b")
    answer(ann, 1)
    other.params = {"participant": "ann"}
    assert other.get("/api/earlier").json() == {"kept": True, "erasable": False}
    assert other.post("/api/withdrawal").status_code == 403
    assert len(stored_trials(study)) == 1
    assert [ann.post("/api/withdrawal").status_code for _ in range(2)] == [200, 200]
    assert not stored_trials(study)


def test_an_erasure_that_a_reader_holds_up_is_neither_claimed_nor_forgotten(
    new_browser, study, run
):
    for name in ("ann-7f3", "bob"):
        consent(browser := new_browser(), name)
        for trial in range(1, 9):
            answer(browser, trial)
    run("study", "analyse", study.folder, "--min-catch", 0)
    assert len(list((study.folder / "report").iterdir())) == 3
    ann = new_browser()
    run("study", "reset", study.folder, "ann-7f3")
    ann.params = {"participant": "ann-7f3"}
    with closing(sqlite3.connect(study.folder / "answers.sqlite")) as reader:
        reader.execute("BEGIN").execute("SELECT count(*) FROM observers").fetchall()
        assert [ann.post("/api/withdrawal").status_code for _ in range(2)] == [503, 503]
        assert ann.get("/api/earlier").json() == {"kept": True, "erasable": True}
    assert "8 answers" in run("study", "withdraw", study.folder, "ann-7f3").err
    assert not list((study.folder / "report").iterdir())
    assert not any(b"ann-7f3" in path.read_bytes() for path in study.folder.glob("answers*"))
    assert ann.get("/api/earlier").json()["kept"] is False


def test_a_report_that_only_has_the_id_as_a_figure_stays(new_browser, study, run):
    consent(ann := new_browser(), "ann")
    for trial in range(1, 9):
        answer(ann, trial)
    run("study", "analyse", study.folder, "--min-catch", 0)
    assert ">0<" in (study.folder / "report" / "report.html").read_text("utf-8")
    consent(new_browser(), "0")
    assert run("study", "withdraw", study.folder, "0").code == 0
    assert len(list((study.folder / "report").iterdir())) == 3


@pytest.mark.parametrize("unfilled", ["{{%PROLIFIC_PID%}}", "${e://Field/id}", "%SURVEY_CODE%"])
def test_a_template_is_no_id(new_browser, unfilled):
    assert consent(new_browser(), unfilled).status_code == 422


def test_two_copies_of_a_study_do_not_share_a_cookie(study, tmp_path):
    copy = replace(study, folder=shutil.copytree(study.folder, tmp_path / "copy"))
    with (
        TestClient(create_app(study), "http://127.0.0.1:1") as one,
        TestClient(create_app(copy), "http://127.0.0.1:2") as other,
    ):
        other.cookies.jar = one.cookies.jar
        for client in (one, other):
            consent(client, "ann")
        assert [answer(client, 1).status_code for client in (one, other)] == [200, 200]
