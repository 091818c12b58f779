from pathlib import Path

import numpy as np
import pytest

import cisbop
from cisbop.charts.choices import draw_preferences
from cisbop.study import analyse
from cisbop.study.analysis.report import curves
from cisbop.study.design.design_files import find_design
from cisbop.study.run.answers import Answers
from cisbop.study.run.trials import Trial, write_csv
from tests.study.small import take_part

PUBLISHED = {
    "exp1": (9, [(0.49, -0.022), (0.68, -0.032), (0.80, -0.027)], [1, 200, "random"]),
    "exp2": (10, [(0.66, -0.034), (0.52, -0.025), (0.47, -0.019)], [200, None, None]),
    "exp3": (11, [(0.60, -0.021), (0.65, -0.028), (0.69, -0.031)], [200, None, None]),
}


def rehearsed(design, folder):
    """The analysis of coin tosses in one of the thesis's designs."""
    random = np.random.default_rng(0)
    common = {"simulated": True, "kind": "main", "design": design, "display": "srgb"}
    with (folder / "answers.csv").open("w") as file:
        trials = (
            Trial(
                participant=f"s{n % 5}",
                chose_target=random.random() < 0.5,
                **common,
                **each._asdict(),
            )
            for n in range(40)
            for each in find_design(design).conditions
        )
        write_csv(trials, file, find_design("exp1"))
    return analyse(folder / "answers.csv")


@pytest.mark.parametrize("design", PUBLISHED)
def test_each_experiment_has_its_figure_and_published_lines(tmp_path, design):
    number, lines, equal_at = PUBLISHED[design]
    analysis = rehearsed(design, tmp_path)
    assert [curve.published for curve in curves(analysis)] == lines
    assert [curve.equal_at for curve in curves(analysis)] == equal_at
    page = analysis.report(tmp_path).read_text("utf-8")
    for words in ("These answers are simulated", "log energy", "display model “srgb”"):
        assert words in page
    assert "5 simulated observers" in (tmp_path / f"figure-{number}.svg").read_text("utf-8")
    assert (tmp_path / f"figure-{number}.pdf").exists()


def test_the_poster_is_compared_in_words(tmp_path):
    assert "14% of the trials" in rehearsed("poster", tmp_path).report(tmp_path).read_text("utf-8")


def test_the_figure_draws_the_data_and_keeps_random_apart(tmp_path):
    analysis = rehearsed("exp1", tmp_path)
    axes, apart = draw_preferences(curves(analysis), "title").axes

    def marks(on):
        return [line.get_ydata()[0] for line in on.lines if line.get_marker() in list("sD^")]

    assert marks(axes) == [c.rate for c in analysis.conditions if c.rank != "random"]
    assert marks(apart) == [c.rate for c in analysis.conditions if c.rank == "random"]
    fit = analysis.fits[0]
    ends = pytest.approx(fit.a + fit.b * np.log([2, 2000]))
    assert any(line.get_ydata() == ends for line in axes.lines)


def test_the_report_names_the_distractor_and_accounts_for_every_observer(study, tmp_path):
    with Answers(study) as answers:
        take_part(answers, "whole")
        take_part(answers, "stopped", trials=12)
        take_part(answers, "practised", trials=1)
        take_part(answers, "careless", attentive=False)
    analysis = analyse(study)
    page = analysis.report(tmp_path).read_text("utf-8")
    assert "2 of 4 observers" in page
    assert analysis.methods.startswith(
        "4 observers took part: 2 included (of whom 1 did not finish), 1 excluded for passing less "
        "than 75% of the catch trials and 1 who stopped before the main trials."
    )
    for state in ("finished", "unfinished", "no main trials", "excluded"):
        assert page.count(f"<td>{state}</td>") == 1
    assert "<td>the picture at rank 10 by chroma</td>" in page
    assert "rank 1, 4 or 40 by the metric thesis, or a random picture; the" in analysis.methods
    assert f"cisbop {cisbop.__version__}" in page


def test_the_citation_names_this_version():
    text = (Path(__file__).resolve().parents[2] / "CITATION.cff").read_text("utf-8")
    assert f"\nversion: {cisbop.__version__}\n" in text
