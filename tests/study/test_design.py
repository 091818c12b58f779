import pytest

from cisbop.errors import StudyError
from cisbop.query import cue_tree
from cisbop.study.design.design_files import find_design
from cisbop.study.design.specification import cue_weights

TOML = """trials = 30
[[series]]
cues = "fourier"
ranks = [1, "20", "Random"]
[texts]
title = "¿Qué año?"
"""


def pairs(design):
    return [(c.target_cues, c.target_rank, c.distractor_rank) for c in design.conditions]


def test_the_designs_of_the_thesis_have_its_conditions():
    ranks = [1, 2, 20, 200, 2000, "random"]
    assert pairs(find_design("poster")) == [("chroma", rank, 1) for rank in ranks[1:]]
    assert pairs(find_design("exp1")) == [
        ("chroma", rank, other) for other in (1, 200, "random") for rank in ranks if rank != other
    ]
    for name, sets in {
        "exp2": ["chroma", "luminance", "fourier"],
        "exp3": ["chroma", "chroma,fourier", "chroma,fourier,luminance"],
    }.items():
        design = find_design(name)
        assert pairs(design) == [(cues, r, 200) for cues in sets for r in ranks if r != 200]
        assert {condition.distractor_cues for condition in design.conditions} == {"chroma"}
        assert (design.trials, design.size) == (900, None)


def test_one_rank_is_left_out_only_where_it_is_one_picture():
    def ranks(cues, other):
        series = {"cues": cues, "distractor_cues": other, "ranks": [1, 5], "distractor": 5}
        return [rank for _, rank, _ in pairs(find_design({"series": [series]}))]

    assert ranks("thesis", "fourier,luminance,chroma") == [1]
    assert ranks("thesis", "chroma") == [1, 5]


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")],
)
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding, newline):
    (tmp_path / "d.toml").write_text(TOML, encoding, newline=newline)
    design = find_design(tmp_path / "d.toml", trials=None, seed=7)
    assert pairs(design) == [("fourier", rank, 200) for rank in (1, 20, "random")]
    assert (design.trials, design.seed, design.texts.title) == (30, 7, "¿Qué año?")


def test_fitted_weights_are_read_from_beside_the_file_and_kept(tmp_path):
    cue_tree.write(cue_tree.parse("chroma=2,fourier:low"), tmp_path / "fitted.json")
    (tmp_path / "d.toml").write_text('[[series]]\ncues = "fitted.json"')
    (series,) = find_design(tmp_path / "d.toml").series
    (tmp_path / "fitted.json").unlink()
    assert (series.label, cue_weights(series.cues)) == (
        "fitted",
        cue_weights("chroma=2,fourier:low"),
    )


def test_only_a_design_with_the_thesis_series_is_compared_with_it():
    assert find_design({"base": "exp2", "trials": 150}).base == "exp2"
    assert find_design({"base": "exp2", "series": [{}]}).base == "custom"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"needs a \[\[series\]\]"),
        ("trials = ", "is not TOML"),
        ('base = "exp4"', "base is one of poster"),
        ('base = "exp1"\ntrails = 90', "trails: no such setting: did you mean trials"),
        ('base = "exp1"\ntrials = 14', "15 conditions need"),
        ('base = "exp1"\nqueries = 10', "900 trials need"),
        ('base = "exp1"\ncompletion_url = "javascript:alert(1)"', "completion_url"),
        ("[[series]]\ntrials = 90", "belongs at the top"),
        ("[series]\ndistractor = 1", r"write \[\[series\]\]"),
        ("[[series]]\nranks = [1, 0]", "series 1 ranks 2: a rank is a whole number"),
        ("[[series]]\nranks = 5", "write a list"),
        ("[[series]]\nranks = [200]", "a rank other than its distractor's"),
        ('[[series]]\ncues = "chroma=x"', "not a number"),
        ('[[series]]\nembeddings = "net.npz"', 'write cues = "FILE.npz"'),
        ('task = "odd-one-out"\nbase = "exp1"\nmouse_buttons = true', "remove"),
        ('task = "odd-one-out"\n[[series]]\nranks = [1]', "shows no ranks: remove ranks"),
        ("[[series]]\n[[series]]", "two series are called 'chroma'"),
    ],
)
def test_a_wrong_design_is_refused_in_one_line(tmp_path, text, cause):
    (tmp_path / "d.toml").write_text(text)
    with pytest.raises(StudyError, match=cause) as refused:
        find_design(tmp_path / "d.toml")
    assert "\n" not in str(refused.value)
