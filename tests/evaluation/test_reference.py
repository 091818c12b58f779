"""The figures of the method's NumPy prototype, on real photographs and people's judgments."""

import pytest

from cisbop.assessment import evaluate

CUES = ["chroma", "luminance", "fourier", "thesis"]
REFERENCE = {
    "corel1k/labels.csv": (0.461, 0.338, 0.276, 0.514),
    "vegetables/pairs.csv": (0.300, 0.161, 0.113, 0.286),
    "animals/pairs.csv": (0.102, 0.126, 0.040, 0.131),
    "rocks/pairs.csv": (0.233, 0.258, 0.181, 0.330),
    "materials/triplets-test.csv": (0.547, 0.587, 0.653, 0.634),
}


def scored(file, cues):
    return evaluate(file.parent / "pictures", file, cues, resamples=0, workers=0)


@pytest.mark.parametrize("name", REFERENCE)
def test_each_cue_and_the_thesis_agree_with_people_as_published(data, name):
    found = scored(data / name, CUES)
    assert [found[cues].value for cues in CUES] == pytest.approx(REFERENCE[name], abs=0.015)


def test_the_rank_law_and_the_voters_on_materials(data):
    found = scored(data / "materials/triplets-train.csv", "thesis")
    assert found.find("thesis", "rank-law slope").value == pytest.approx(-0.11, abs=0.005)
    assert found.find("voters", "two voters agree").value == pytest.approx(0.72, abs=0.005)
    assert found.find("voters", "majority agrees").value == pytest.approx(0.84, abs=0.005)
