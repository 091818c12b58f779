from cisbop.query import cue_tree
from cisbop.study.design.specification import cue_weights
from cisbop.study.run.answers import Answers
from tests.study.small import take_part

DESIGN = """
size = 32
[[series]]
ranks = [1, 4, 40, "random"]
distractor = 10
"""


def test_from_a_design_to_a_report_and_to_weights_for_a_search(run, indexed, tmp_path):
    library, folder, csv = indexed[0].folder, tmp_path / "study", tmp_path / "answers.csv"
    (tmp_path / "d.toml").write_text(DESIGN)
    design = ("--design", tmp_path / "d.toml", "--trials", 48)
    assert (
        "48 trials in 4 conditions"
        in run("study", "create", folder, *design, "--library", library).err
    )
    assert (
        run(
            "study", "simulate", folder, "--observers", 30, "--slope", -0.3, "--cues", "fourier"
        ).code
        == 0
    )

    analysed = run("study", "analyse", folder, "--json")
    assert analysed.json["simulated"]
    assert "replicate no human result" in analysed.err
    assert {"series", "b", "a", "r"} <= analysed.json["fits"][0].keys()
    assert (folder / "report-simulated" / "report.html").exists()
    csv.write_text(run("study", "export", folder).out)
    assert run("study", "analyse", csv, "--json").json == analysed.json

    scores = run("evaluate", folder, "--cues", "fourier", "--cues", "chroma", "--json").json
    assert scores[0]["cues"] == "fourier"
    assert scores[0]["value"] > 0.7
    fitted = tmp_path / "weights.json"
    assert run("fit", folder, "--cues", "thesis", "-o", fitted).code == 0
    assert cue_weights(cue_tree.read(fitted))["fourier"] > 0.6
    assert run("search", indexed[1][0], "--cues", fitted, "--library", library).code == 0


def test_status_and_reset(run, study):
    with Answers(study) as answers:
        take_part(answers, "ann", trials=5)
        assert run("study", "status", study.folder).out.startswith("ann\t5\t28\t")
        assert run("study", "reset", study.folder, "ann").code == 0
        assert answers.find("ann", "secret") is None
    assert "no participant 'bob'" in run("study", "reset", study.folder, "bob").err


def test_power_names_every_test(run, study):
    shares = run("study", "simulate", study.folder, "--power", 3, "--json").json
    assert {"colour: r", "all: logistic slope", "series differ in level"} <= shares.keys()


def test_expected_failures_are_one_line(run, study, tmp_path):
    study.stimulus(3).unlink()
    for arguments, cause in [
        (("create", tmp_path / "new", "--design", "exp9"), "no design 'exp9'"),
        (("create", tmp_path / "new", "--design", "exp1"), "no library"),
        (("serve", tmp_path), "is no study"),
        (("serve", study.folder, "--port", 0), "00003.jpg is missing"),
        (("analyse", tmp_path / "absent.csv"), "cannot read"),
        (("simulate", study.folder, "--slope", "nan"), "the slope is a number"),
        (("export", study.folder, "--simulated"), "no simulated answers"),
    ]:
        outcome = run("study", *arguments)
        assert (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1)
        assert cause in outcome.err
