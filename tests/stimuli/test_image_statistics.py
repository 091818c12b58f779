import csv

import numpy as np
import pytest
from PIL import Image

import cisbop
from cisbop.colour.display import LINEARISED, find_display
from cisbop.stimuli.descriptions import describe_all
from cisbop.stimuli.statistics import STATISTICS, image_statistics, spectral_slope
from tests.photos import photo, write_photos


@pytest.mark.parametrize("exponent", [0, -1, -1.5])
def test_the_slope_of_synthetic_noise_is_recovered(exponent):
    cycles = np.hypot(*np.meshgrid(*[np.fft.fftfreq(256, 1 / 256)] * 2)).clip(1)
    noises = np.random.default_rng(0).normal(size=(8, 256, 256))
    slopes = [spectral_slope(np.fft.ifft2(np.fft.fft2(n) * cycles**exponent).real) for n in noises]
    assert np.mean(slopes) == pytest.approx(exponent, abs=0.06)


def test_fine_noise_keeps_its_contrast_and_follows_the_display(tmp_path):
    grey = np.random.default_rng(0).normal(128, 20, (1100, 1200)).clip(0, 255).astype(np.uint8)
    Image.fromarray(grey).save(tmp_path / "noise.png", compress_level=0)
    for display, light in (
        ("linearised", grey / 255),
        ("srgb", find_display("srgb").light()[grey]),
    ):
        found = describe_all(tmp_path, display=display).statistics
        values = [found[name][0] for name in STATISTICS[:3]]
        assert values == pytest.approx([light.mean(), light.std(), 0], abs=1e-5)


def test_a_plain_colour_has_its_saturation_and_no_slope():
    red = np.tile(np.uint8([255, 0, 0]), (40, 60, 1))
    expected = [0.212639, 0, np.hypot(0.827232, 0.226838), np.nan]
    np.testing.assert_allclose(image_statistics(red, LINEARISED), expected, atol=2e-4)


def test_a_folder_gives_a_table_that_keeps_names_as_text(run, tmp_path):
    folder, table = tmp_path / "photos", tmp_path / "table.csv"
    (first,) = write_photos(folder / "sub", 1)
    photo(1).save(folder / "=猫.png")
    Image.new("RGB", (1, 1)).save(folder / "dot.png")
    for name in ("broken.jpg", "notes.txt", "._hidden.jpg"):
        (folder / name).write_text("no picture")
    done = run("describe", folder, "-o", table, "--cues", "fourier:low")
    assert "left out broken.jpg" in done.err
    assert "hidden" not in done.err
    header, *rows = csv.reader(table.read_text("utf-8").splitlines())
    assert header[:5] == ["picture", *STATISTICS]
    assert [row[0] for row in rows] == ["'=猫.png", "dot.png", "sub/000.jpg"]
    assert rows[1][4] == ""
    low = cisbop.describe(first, "fourier")["fourier"][2:14]
    assert [*map(float, rows[2][5:])] == pytest.approx(low, rel=1e-3)
    records = run("describe", first, folder / "dot.png", "--json").json
    assert records[0]["contrast"] == pytest.approx(float(rows[2][2]))
    assert records[1]["spectral-slope"] is None
    assert "broken.jpg: " in run("describe", first, folder / "broken.jpg").err


def test_one_picture_gives_vectors_with_the_filters_that_are_named(run, tmp_path):
    (path,) = write_photos(tmp_path, 1)
    found = run("describe", path, "--cues", "fourier,fourier:low,chroma:hue", "--json").json
    assert {name: len(each) for name, each in found.items()} == {
        "fourier": 126,
        "fourier:low": 12,
        "chroma:hue": 65,
    }
    assert found["fourier:low"] == found["fourier"][2:14]


def test_a_table_replaces_only_another_such_table(run, tmp_path):
    (path,), labels = write_photos(tmp_path, 1), tmp_path / "labels.csv"
    labels.write_text("picture,label\n")
    assert "holds something else" in run("describe", path, "-o", labels).err
    assert [run("describe", path, "-o", tmp_path / "t.csv").code for _ in range(2)] == [0, 0]
