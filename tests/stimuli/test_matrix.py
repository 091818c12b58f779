import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import cisbop
from cisbop.charts.matrices import classical_scaling
from cisbop.search.collection import Collection
from cisbop.search.terms import resolve
from cisbop.spreadsheets import read_table
from cisbop.stimuli.matrices import dissimilarities, matrix
from tests.photos import write_photos

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "matrix_in_rsatoolbox.py"


@given(st.sampled_from([2, 3, 50, 400]), st.integers(0, 9), st.floats(1e-3, 1e3))
def test_a_matrix_is_symmetric_and_copies_lie_at_zero(size, seed, unit):
    random = np.random.default_rng(seed)
    x, y = random.normal(100, 1, (2, size + 1, 5))
    x[-1], y[-1] = x[0], y[0]

    def of(cues, scale=1):
        collection = Collection({"lines": x * scale, "tones": y}, np.arange(size))
        return dissimilarities(collection, resolve(cues))

    np.testing.assert_allclose(of("lines"), squareform(pdist(x)), rtol=1e-5)
    both = of("lines,tones=2")
    assert (both == both.T).all()
    assert both.diagonal().max() == both[0, -1] == 0 < both[0, 1]
    np.testing.assert_allclose(of("lines,tones=2", unit), both, rtol=1e-3)


def test_the_file_has_the_names_and_each_matrix_and_opens_in_rsatoolbox(run, tmp_path):
    paths, file = write_photos(tmp_path / "photos", 9), tmp_path / "m.npz"
    shutil.copy(paths[0], tmp_path / "photos" / "copy.jpg")
    sets = ["look", "chroma", "fourier:low", "chroma=2,lines"]
    charts = ("--heat-map", tmp_path / "heat.png", "--map", tmp_path / "map.png")
    options = [f"--cues={cues}" for cues in sets]
    assert run("matrix", tmp_path / "photos", "-o", file, *options, *charts).code == 0
    found = dict(np.load(file))
    assert list(found) == ["names", *sets]
    assert found["names"].tolist() == [*(path.name for path in paths), "copy.jpg"]
    for cues in sets[1:3]:
        assert found[cues][1, 4] == pytest.approx(
            cisbop.compare(*paths[1:5:3], cues)[cues], rel=1e-5
        )
    assert found["look"][0, 9] == 0
    assert Path(charts[1]).stat().st_size and Path(charts[3]).stat().st_size  # noqa: PT018

    lines = subprocess.check_output([sys.executable, EXAMPLE, file], text=True).splitlines()
    expected = spearmanr(squareform(found["look"]), squareform(found["chroma"])).statistic
    assert lines[:2] == ["4 matrices of 10 pictures", f"look\tchroma\t{expected:.3f}"]


def test_what_cannot_be_done_is_refused_before_anything_is_written(run, tmp_path, monkeypatch):
    write_photos(tmp_path / "photos", 3)
    np.savez(tmp_path / "mine.npz", vectors=np.eye(3))
    for arguments, cause in [
        (("photos", "-o", "mine.npz"), "holds something else"),
        (("photos", "-o", "m.csv"), "end its name in .npz"),
        (("photos", "-o", "m.npz", "--map", "photos/000.jpg"), "cannot write"),
        (("fotos", "-o", "m.npz"), "fotos"),
        (("photos/000.jpg", "-o", "m.npz"), "two different pictures"),
    ]:
        monkeypatch.chdir(tmp_path)
        assert cause in run("matrix", *arguments).err
    monkeypatch.setattr("cisbop.limits.MATRIX_PICTURES", 2)
    assert "limit of 2 pictures" in run("matrix", "photos", "-o", "m.npz").err
    assert not (tmp_path / "m.npz").exists()


def test_the_map_gives_back_points_that_lie_on_a_plane():
    distances = squareform(pdist(np.random.default_rng(0).normal(size=(20, 2))))
    points, share = classical_scaling(distances)
    np.testing.assert_allclose(squareform(pdist(points)), distances, atol=1e-9)
    assert share == pytest.approx(1)


def test_look_follows_the_ratings_of_vegetables(data):
    found = matrix(data / "vegetables" / "pictures", workers=0)
    ratings = read_table(next((data / "vegetables").glob("*.csv")), ("a", "b", "similarity"))
    a, b = ([found.names.index(name) for name in ratings.texts(column)] for column in "ab")
    assert spearmanr(-found["look"][a, b], ratings.numbers("similarity")).statistic >= 0.40
