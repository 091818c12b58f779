import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cisbop.study.design.creation import create
from cisbop.study.design.folder import open_study
from cisbop.study.run.simulation import simulate


def test_evaluate_lists_main_measures_first_and_draws_the_law(run, pictures, triplets, tmp_path):
    cues = ("--cues", "thesis", "--cues", "chroma")
    outcome = run("evaluate", pictures, triplets, *cues, "--json", "--chart", tmp_path / "law.png")
    assert [(row["cues"], row["measure"]) for row in outcome.json] == [
        ("thesis", "agreement"),
        ("thesis", "rank-law slope"),
        ("chroma", "agreement"),
        ("chroma", "rank-law slope"),
        ("chroma - thesis", "difference in agreement"),
        ("voters", "two voters agree"),
        ("voters", "majority agrees"),
        ("voters", "noise ceiling, lower bound"),
        ("voters", "noise ceiling, upper bound"),
    ]
    assert all(row["low"] <= row["value"] <= row["high"] for row in outcome.json)
    assert [row["value"] for row in outcome.json[-4:]] == [0.5, 0.75, 0.75, 0.75]
    with Image.open(tmp_path / "law.png") as chart:
        assert chart.width > 600
    assert not Path(os.environ["CISBOP_LIBRARY"]).exists()


def test_fit_writes_a_file_that_cues_takes(run, pictures, labels, tmp_path):
    file = tmp_path / "weights.json"
    fitted = run("fit", pictures, labels, "-o", file, "--cues", "thesis", "--json").json
    listed = ",".join(f"{label}={weight}" for label, weight in fitted["weights"].items())
    lines = run("evaluate", pictures, labels, "--cues", file, "--cues", listed).out.splitlines()
    assert lines[-1].split("\t")[1:] == ["difference in mean average precision", *["0.000"] * 3]
    assert fitted["held_out"][2]["cues"] == "fitted"


def test_fit_overwrites_no_other_file(run, pictures, labels, tmp_path):
    (tmp_path / "package.json").write_text('{"name": "mine"}')
    for target in (labels, tmp_path / "package.json"):
        before = target.read_bytes()
        outcome = run("fit", pictures, labels, "-o", target)
        assert (outcome.code, target.read_bytes()) == (1, before)
        assert target.name in outcome.err


def test_wrong_use_is_explained(run, pictures, labels):
    assert "is no study" in run("evaluate", pictures).err
    assert "is not a folder" in run("evaluate", labels, pictures).err
    assert "cannot read" in run("evaluate", pictures, "absent.csv").err
    assert "no cue or preset" in run("evaluate", pictures, labels, "--cues", "chrome").err
    assert "end its name in" in run("evaluate", pictures, labels, "--chart", "law.txt").err


@pytest.fixture(scope="module")
def study(indexed, tmp_path_factory):
    """A study whose simulated observers follow chroma."""
    folder = tmp_path_factory.mktemp("studies") / "study"
    design = {"trials": 30, "practice": 0, "series": [{"ranks": [1, 3, 30], "distractor": 10}]}
    create(folder, design, indexed[0])
    simulate(folder, 60, slope=-0.1)
    return folder


def test_a_study_is_evaluated_and_its_votes_called_simulated(run, study):
    rows = run("evaluate", study, "--cues", "chroma", "--json").json
    assert all(row["measure"].endswith("(simulated votes)") for row in rows)
    assert rows[1]["value"] == pytest.approx(-0.1, abs=0.015)
    assert "leave out --display" in run("evaluate", study, "--display", "srgb").err


def test_a_study_leads_to_weights(run, study, tmp_path):
    outcome = run("fit", study, "--cues", "chroma,fourier=9", "-o", tmp_path / "w.json", "--json")
    assert outcome.json["weights"]["chroma"] > 0.5
    assert "simulated" in outcome.err


def test_an_embedding_of_a_studys_stimuli_gets_no_rank_law(run, study, tmp_path):
    names = open_study(study).pictures
    np.savez(tmp_path / "blind.npz", names=names, vectors=np.ones((len(names), 2)))
    rows = run("evaluate", study, "--embeddings", tmp_path / "blind.npz", "--json").json
    assert [row["value"] for row in rows if row["cues"] != "voters"] == [0.5]
