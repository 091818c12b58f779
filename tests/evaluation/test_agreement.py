import shutil
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from cisbop.assessment import evaluate
from cisbop.errors import CisbopError
from cisbop.evaluation import load_dataset
from cisbop.evaluation.results import resample

QUICK = {"workers": 0, "resamples": 200}


@pytest.fixture
def searched(library, pictures):
    """A real library's hits, by the query's name and then the match's."""
    library.index(pictures, workers=0)
    return {
        path.name: {hit.location[-7:]: hit for hit in library.search(path, n=27, cues="look")}
        for path in sorted(pictures.iterdir())
    }


def test_every_kind_is_scored_as_a_library_searches(pictures, searched, labels, triplets, write):
    precisions = []
    for query, hits in searched.items():
        ranks = [hit.rank for name, hit in hits.items() if int(name[:3]) % 7 == int(query[:3]) % 7]
        precisions.append(np.mean(np.arange(1, 4) / ranks))
    assert evaluate(pictures, labels, **QUICK)["look"].value == pytest.approx(np.mean(precisions))

    rows = [(a, b, at % 11) for at, (a, b) in enumerate(combinations(searched, 2))]
    scores = [searched[a][b].score + searched[b][a].score for a, b, _ in rows]
    expected = -stats.spearmanr(scores, [row[2] for row in rows]).statistic
    found = evaluate(pictures, write("a,b,similarity", rows), **QUICK)
    assert found["look"].value == pytest.approx(expected)

    votes = [line.split(",") for line in triplets.read_text().split()[1:]]
    x = np.log([searched[q][c].rank / searched[q][o].rank for q, c, o, _ in votes])
    x = x.repeat([int(vote[3]) for vote in votes])
    found = evaluate(pictures, triplets, **QUICK)
    assert found["look"].value == pytest.approx(np.mean(x < 0))
    assert found.find("look", "rank-law slope").value == pytest.approx(x.sum() / (2 * x @ x))


def test_differences_are_paired(pictures, labels):
    found = evaluate(pictures, labels, ["chroma", "chroma=2", "fourier"], **QUICK)
    assert found["chroma"].low < found["chroma"].value < found["chroma"].high
    assert found["chroma=2 - chroma"][2:] == (0, 0, 0)
    difference = found["fourier"].value - found["chroma"].value
    assert found["fourier - chroma"].value == pytest.approx(difference)


def test_intervals_follow_the_seed_and_not_the_order_of_rows(pictures, triplets, write):
    header, *rows = triplets.read_text().split()
    backwards = write(header, [[row] for row in reversed(rows)])
    first, again, other = (
        evaluate(pictures, file, "fourier", seed=seed, **QUICK)["fourier"]
        for file, seed in ((triplets, 1), (backwards, 1), (triplets, 2))
    )
    assert first == again
    assert first.value == other.value
    assert first.low != other.low


def test_intervals_allow_for_judgments_that_share_a_picture():
    units = np.array(list(combinations(range(40), 2))).T
    random, covered = np.random.default_rng(0), 0
    for seed in range(100):
        values = random.normal(size=40)[units].sum(axis=0)
        (draws,) = resample([lambda w, v=values: v @ w / w.sum()], units, seed, 200)
        covered += np.percentile(draws, 2.5) < 0 < np.percentile(draws, 97.5)
    assert 88 <= covered <= 99


def test_one_vote_has_a_value_but_no_interval(pictures, write):
    file = write("query,chosen,other", [("000.jpg", "007.jpg", "005.jpg")])
    assert evaluate(pictures, file, "chroma", **QUICK)["chroma"][2:] == (1, None, None)


def test_raters_are_compared_only_if_they_are_independent(pictures, write):
    rows = [(f"{n:03}.jpg", f"{n + 1:03}.jpg", n) for n in range(20)]
    mirrored = write("a,b,similarity", rows + [(b, a, n) for a, b, n in rows], "mirrored.csv")
    assert [result.cues for result in evaluate(pictures, mirrored, "chroma", **QUICK)] == ["chroma"]
    opposed = write("a,b,similarity", rows + [(b, a, 19 - n) for a, b, n in rows])
    assert evaluate(pictures, opposed, "chroma", **QUICK)["voters"].value == pytest.approx(-1)


def test_only_the_named_pictures_are_read(pictures, labels, tmp_path):
    folder = shutil.copytree(pictures, tmp_path / "copy")
    (folder / "unnamed.jpg").write_bytes(b"\xff\xd8\xff")
    assert len(load_dataset(folder, labels, "chroma", workers=0).names) == 28
    (folder / "003.jpg").write_text("no picture")
    with pytest.raises(CisbopError, match=r"line 5: 003\.jpg: not a picture"):
        load_dataset(folder, labels, "chroma", workers=0)
