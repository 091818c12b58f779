import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageEnhance
from scipy import stats
from scipy.spatial.distance import cdist

from cisbop.errors import StimulusError
from cisbop.stimuli.matching import choose_pairs, equivalence, match, standardised_differences
from tests.photos import photo


@pytest.fixture(scope="module")
def pools(tmp_path_factory):
    """Two folders of 30 photographs, of which the second is darker."""
    folder, random = tmp_path_factory.mktemp("pools"), np.random.default_rng(0)
    for first, (name, least) in enumerate([("light", 0.7), ("dark", 0.45)]):
        (folder / name).mkdir()
        for seed in range(100 * first, 100 * first + 30):
            image = ImageEnhance.Brightness(photo(seed, (48, 32)))
            image.enhance(random.uniform(least, least + 0.5)).save(folder / name / f"{seed}.png")
    return folder / "light", folder / "dark"


@given(st.integers(0, 1000), st.integers(1, 3))
def test_overlapping_pools_are_balanced_by_distinct_close_pairs(seed, variables):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(80, variables)), random.normal(0.7, 1, (100, variables))
    cost = cdist(a, b, "sqeuclidean")
    first, second = choose_pairs(cost, a, b, 20, 0.025)
    assert len(set(first)) == len(set(second)) == 20
    assert np.abs(standardised_differences(a[first], b[second])).max() < 0.05
    assert cost[first, second].mean() < cost.mean() / 10


@pytest.mark.parametrize("paired", [False, True])
def test_equivalence_is_the_weaker_of_two_one_sided_tests(paired):
    a, b = np.random.default_rng(0).normal([[0], [0.1]], [[1], [2]], (2, 25))
    test = stats.ttest_rel if paired else lambda *x, **k: stats.ttest_ind(*x, equal_var=False, **k)
    sides = test(a + 0.9, b, alternative="greater"), test(a - 0.9, b, alternative="less")
    assert equivalence(a, b, 0.9, paired=paired) == pytest.approx(max(s.pvalue for s in sides))


def test_the_pairs_are_matched_in_their_own_pixels(run, pools, tmp_path):
    done = run("match", *pools, "-n", 12, "-o", tmp_path / "pairs.csv", "--json")
    header, *pairs = csv.reader((tmp_path / "pairs.csv").read_text().splitlines())
    assert (header, pairs) == (["a", "b"], done.json["pairs"])
    greys = [
        np.array([Image.open(pool / name) for name in names]) @ [0.2126, 0.7152, 0.0722]
        for pool, names in zip(pools, zip(*pairs, strict=True), strict=True)
    ]
    rows = list(csv.DictReader((tmp_path / "pairs-balance.csv").read_text().splitlines()))
    for statistic, before, after in zip((np.mean, np.std), rows[::2], rows[1::2], strict=True):
        a, b = (statistic(each, axis=(1, 2)) for each in greys)
        d = (a.mean() - b.mean()) / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
        assert float(after["difference"]) == pytest.approx(d, abs=0.01)
        assert abs(d) < 0.1 < float(before["difference"])
        assert float(after["p_equivalence"]) < 0.05 < float(before["p_equivalence"])
    assert Image.open(tmp_path / "pairs-sheet.png").width > 1000


def test_pools_that_allow_no_match_say_how_many_pairs_they_do(run, pools, tmp_path):
    done = run("match", *pools, "-n", 30, "-o", tmp_path / "pairs.csv")
    assert (done.code, list(tmp_path.iterdir())) == (1, [])
    most = int(
        re.search(r"do not allow 30 .* in mean-luminance.* ask for (\d+) pairs", done.err)[1]
    )
    assert len(match(*pools, most, workers=0).pairs) == most >= 12


def test_cues_and_statistics_combine(pools):
    rows = match(*pools, 8, ["contrast,chroma", "texture"], workers=0).balance
    assert [row.on for row in rows[::2]] == ["contrast", "chroma", "texture"]
    for before, after in zip(rows[::2], rows[1::2], strict=True):
        assert abs(after.difference) < 0.1
        assert after.pair_difference < 0.75 * before.pair_difference


def test_one_folder_is_split_into_two_sets(pools):
    found = match(pools[0], pools[0], 6, workers=0)
    assert len({name for pair in found.pairs for name in pair}) == 12
    with pytest.raises(StimulusError, match="the pools have 15 and 15"):
        match(pools[0], pools[0], 16, workers=0)


def test_a_mistyped_statistic_lists_the_right_ones(run, pools, tmp_path):
    done = run("match", *pools, "-n", 5, "--on", "mean_luminance", "-o", tmp_path / "p.csv")
    assert "the statistics are mean-luminance, contrast" in done.err
