import json
from dataclasses import asdict

import numpy as np
import pytest

import cisbop
from cisbop.colour.display import LINEARISED, Display, dkl_matrix, find_display, to_dkl
from cisbop.errors import QueryError
from tests.photos import write_photos

PRIMARIES = "red = [0.64, 0.33, 21]\ngreen = [0.3, 0.6, 72]\nblue = [0.15, 0.06, 7]\n"
EXPONENTS = [1.8, 2.2, 2.6]
LEVELS = [0, 16, 32, 64, 96, 128, 160, 192, 224, 255]
TABLE = f"[gamma]\nlevels = {LEVELS}\n" + "".join(
    f"{name} = {[0.3 + 40 * (level / 255) ** exponent for level in LEVELS]}\n"
    for name, exponent in zip(("red", "green", "blue"), EXPONENTS, strict=True)
)


@pytest.fixture
def read(tmp_path):
    def read(gamma):
        (tmp_path / "screen.toml").write_text(PRIMARIES + gamma)
        return find_display(tmp_path / "screen.toml")

    return read


@pytest.mark.parametrize("gamma", [f"gamma = {EXPONENTS}", TABLE])
def test_each_channel_follows_its_own_curve(read, gamma):
    display = read(gamma)
    codes = np.random.default_rng(0).integers(20, 256, (500, 3), dtype=np.uint8)
    light = (codes / 255) ** EXPONENTS
    np.testing.assert_allclose(to_dkl(codes, display), light @ dkl_matrix(display).T, atol=2e-3)
    np.testing.assert_allclose(display.code_values(light), codes, atol=1.5)


@pytest.mark.parametrize("gamma", [f"gamma = {EXPONENTS}", TABLE])
def test_a_library_keeps_such_a_display(read, gamma, tmp_path):
    display, paths = read(gamma), write_photos(tmp_path / "photos", 3)
    with cisbop.Library(tmp_path / "library", display) as library:
        library.index(paths, workers=0)
    with cisbop.Library(tmp_path / "library") as library:
        assert library.display == display != read("gamma = 2.2")
        (hit,) = library.search(paths[0].read_bytes(), 1, cues="chroma", exclude=[1])
    assert hit.cues["chroma"].distance == pytest.approx(
        cisbop.compare(paths[0], hit.location, "chroma", display)["chroma"]
    )


def test_a_display_is_stored_as_version_0_1_stored_it():
    stored = (
        '{"red": [0.64, 0.33, 0.212639], "green": [0.3, 0.6, 0.715169], '
        '"blue": [0.15, 0.06, 0.072192], "gamma": 1.0, "name": "linearised"}'
    )
    assert json.dumps(asdict(LINEARISED)) == stored
    assert Display.from_dict(json.loads(stored)) == LINEARISED == Display(gamma=(1, 1, 1))


def test_a_table_without_levels_is_evenly_spaced_and_may_be_noisy(read):
    display = read("[gamma]\nred = [0, 1, 2]\ngreen = [0.1, 0.09, 9]\nblue = [0, 1, 4]")
    np.testing.assert_allclose(display.light(0), np.linspace(0, 1, 256))
    assert display.light(1)[:128].max() == 0


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (TABLE + "grey = [0, 1]", "and no 'grey'"),
        (TABLE.replace("[0, 16", "[1, 16"), "rise from 0 to 255"),
        (TABLE.replace("red = [0.3, ", "red = ["), "10 numbers for red"),
        (TABLE.replace("blue = [0.3", "blue = [20"), "blue does not rise"),
        ("[gamma]\nred = 2.2", "a list of numbers"),
    ],
)
def test_a_faulty_table_is_refused(read, table, cause):
    with pytest.raises(QueryError, match=cause):
        read(table)
