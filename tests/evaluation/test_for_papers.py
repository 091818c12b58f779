"""Pairwise metrics, judgments in memory, and what a notebook and a figure show."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import cisbop
from cisbop.errors import JudgmentError, SpreadsheetError

NAMES = [f"{n:03}.jpg" for n in range(28)]


@pytest.fixture(scope="module")
def tones(pictures):
    return cisbop.matrix(pictures, "tones")["tones"]


@pytest.fixture
def pairs(write, tones):
    rows = [(NAMES[a], NAMES[b], -tones[a, b]) for a, b in combinations(range(28), 2)]
    return write("a,b,similarity", rows, "pairs.csv")


@pytest.fixture
def odd_ones(write):
    rows = [[NAMES[n % 28] for n in (q, q + 7, q + k, q + k)] for q in range(28) for k in (1, 2)]
    return write("a,b,c,odd", rows * 2, "odd.csv")


@pytest.mark.parametrize("kind", ["labels", "pairs", "triplets", "odd_ones"])
def test_a_matrix_scores_as_its_cue_does_and_both_are_drawn(request, run, pictures, tmp_path, kind):
    matrix, chart = tmp_path / "m.npz", tmp_path / "chart.png"
    run("matrix", pictures, "--cues", "tones", "--cues", "lines", "-o", matrix)
    options = ("--cues", "tones", "--matrix", matrix, "--chart", chart, "--json")
    rows = run("evaluate", pictures, request.getfixturevalue(kind), *options).json
    main = {row["cues"]: row["value"] for row in rows if row["measure"] == rows[0]["measure"]}
    assert list(main) == ["tones", f"{matrix}:tones", f"{matrix}:lines"]
    assert main[f"{matrix}:tones"] == pytest.approx(main["tones"], abs=1e-5)
    assert Image.open(chart).width > 600


def test_the_plain_numbers_of_a_matrix_are_scored_too(pictures, pairs, tones):
    order = np.random.default_rng(0).permutation(28)
    shuffled = np.array(NAMES)[order], tones[np.ix_(order, order)]
    found = cisbop.evaluate(pictures, pairs, matrix={"mine": shuffled}, resamples=0)
    assert found.find("mine", "spearman correlation of the plain numbers").value == pytest.approx(1)
    assert {result.cues for result in found} == {"mine"}
    frame = pd.DataFrame(tones, NAMES, NAMES).iloc[order]
    assert cisbop.evaluate(pictures, pairs, matrix={"mine": frame}, resamples=0) == found
    for untitled in ({"matrix": shuffled}, {"matrix": frame}, {"embeddings": tones}):
        with pytest.raises(JudgmentError, match="has a title"):
            cisbop.evaluate(pictures, pairs, **untitled)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: (NAMES, 1 - m / m.max()), "as of similarities"),
        (lambda m: (NAMES, np.where(np.tri(28, k=-1), np.nan, m)), "NaN"),
        (lambda m: (NAMES, np.triu(m)), "one half of it is all zeros"),
        (lambda m: m, "give .names, matrix."),
        (lambda m: (NAMES, m[:, :5]), "square"),
        (lambda m: (NAMES[1:], m[1:, 1:]), "no rows for 000.jpg"),
    ],
)
def test_a_matrix_that_cannot_be_scored_is_refused(pictures, labels, tones, change, cause):
    with pytest.raises(JudgmentError, match=f"mine: .*{cause}"):
        cisbop.evaluate(pictures, labels, matrix={"mine": change(tones)})


@pytest.mark.parametrize(
    "form",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes().set_index(frame.index[::-1]),
        lambda frame: frame.to_dict("records"),
        lambda frame: frame.to_dict("list"),
        lambda frame: frame.itertuples(),
        lambda frame: [frame.columns, *frame.to_numpy()],
    ],
)
def test_rows_in_memory_count_as_their_file_does(pictures, pairs, form):
    ours, theirs = (
        cisbop.evaluate(pictures, given, "lines", resamples=20)
        for given in (form(pd.read_csv(pairs)), pairs)
    )
    assert ours == theirs


def test_messages_about_rows_in_memory_name_the_row(pictures, pairs):
    frame = pd.read_csv(pairs).convert_dtypes()
    frame.loc[3, "similarity"] = pd.NA
    (note,) = cisbop.evaluate(pictures, frame, "lines", resamples=0).notes
    assert note == "the judgments: left out row 3, as it has no value for similarity"
    frame.loc[5, "a"] = "gone.jpg"
    with pytest.raises(SpreadsheetError, match="the judgments, row 5: there is no picture"):
        cisbop.evaluate(pictures, frame)
    for wrong, cause in [([NAMES[:3]], "needs the columns"), (7, "a data frame"), ([], "is empty")]:
        with pytest.raises(SpreadsheetError, match=cause):
            cisbop.evaluate(pictures, wrong)


def test_a_notebook_gets_a_table_and_the_chart_the_ceiling(pictures, triplets, tones):
    found = cisbop.evaluate(pictures, triplets, "tones", matrix={"<b>": (NAMES, tones)})
    html = found._repr_html_()
    assert (html.count("<tr>"), "<b>" in html, "&lt;b&gt;" in html) == (
        1 + len(found.results),
        False,
        True,
    )
    assert [*pd.DataFrame(found).columns] == ["cues", "measure", "value", "low", "high"]
    _, axes = found.chart().axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["tones", "<b>"]
    assert axes.patches[0].get_x() == found.noise_ceiling[0] == 0.75
