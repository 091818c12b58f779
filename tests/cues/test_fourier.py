import numpy as np
import pytest
from PIL import Image

import cisbop
from cisbop.cues.fourier import RING_START, central_squares, fourier_bins
from cisbop.search.terms import resolve
from tests.photos import photo

Y, X = np.mgrid[:64, :64]


def grating(across, up, contrast=0.3):
    return 0.5 + contrast * np.cos(2 * np.pi * (across * X - up * Y) / 64 + 0.4)


def view(label, bins):
    return resolve(label)[0].view(bins)


def apart(label, a, b):
    return resolve(label)[0].distances(fourier_bins(a), fourier_bins(b))


@pytest.fixture
def scene():
    return np.asarray(photo(0, (64, 64)).convert("L")) / 255


def bins_by_definition(luminance):
    disc = np.hypot(X - 31.5, Y - 31.5) <= 32
    energy = np.abs(np.fft.fft2((luminance - luminance[disc].mean()) * disc) / disc.sum()) ** 2
    across, down = np.meshgrid(*[np.fft.fftfreq(64, 1 / 64)] * 2)
    radius, angle = np.hypot(across, down), np.arctan2(-down, across)
    bins = []
    for ring in range(6):
        inside, sectors = (radius > (2**ring) // 2) & (radius <= 2**ring), 2 ** (ring + 1)
        sector = np.floor(angle / np.pi * sectors + 0.5) % sectors
        bins += [np.log(energy[inside & (sector == s)].mean() + 1e-9) for s in range(sectors)]
    return bins


def test_bins_follow_their_definition_on_the_full_spectrum(scene):
    np.testing.assert_allclose(fourier_bins(scene), bins_by_definition(scene), atol=1e-4)


@pytest.mark.parametrize(
    ("across", "up", "ring", "sector"),
    [(3, 0, 2, 0), (0, 6, 3, 8), (8, 8, 4, 8), (-8, 8, 4, 24), (24, 0, 5, 0), (0, 24, 5, 32)],
)
def test_a_grating_lands_in_its_frequency_and_orientation(across, up, ring, sector):
    assert fourier_bins(grating(across, up)).argmax() == RING_START[ring] + sector


def test_a_brightness_offset_changes_nothing():
    dark = np.asarray(photo(1)) // 2
    a, b = (cisbop.describe(pixels, "fourier")["fourier"] for pixels in (dark, dark + 90))
    np.testing.assert_allclose(a, b, atol=2e-3)


def test_a_flat_picture_lies_on_the_floor():
    bins = cisbop.describe(np.full((128, 200, 3), 77, np.uint8), "fourier")["fourier"]
    np.testing.assert_allclose(bins, np.log(1e-9), atol=1e-3)


@pytest.mark.parametrize("size", [(192, 128), (128, 171), (1024, 128), (128, 128)])
def test_the_central_square_is_pillows_crop_and_resize(size):
    picture = photo(2, size)
    left, top = (size[0] - 128) // 2, (size[1] - 128) // 2
    expected = picture.crop((left, top, left + 128, top + 128)).resize((64, 64), Image.BILINEAR)
    np.testing.assert_array_equal(central_squares([np.asarray(picture)])[0], expected)


def test_filters_have_their_lengths(scene):
    lengths = {"": 124, ":all": 126, ":orientation": 64, ":frequency": 5, ":low": 12}
    lengths |= {":high": 112, ":energy": 124}
    assert {name: len(view(f"fourier{name}", fourier_bins(scene))) for name in lengths} == lengths


def test_frequency_survives_a_quarter_turn_and_sees_scale(scene):
    assert apart("fourier:frequency", scene, np.rot90(scene)) < 1e-4
    assert apart("fourier", scene, np.rot90(scene)) > 3
    assert apart("fourier:frequency", grating(3, 0), grating(24, 0)) > 3


def test_orientation_ignores_contrast_and_turns_with_the_picture(scene):
    assert apart("fourier:orientation", scene, scene * 3) < 0.01
    upright, turned = (
        view("fourier:orientation", fourier_bins(s)) for s in (scene, np.rot90(scene))
    )
    np.testing.assert_allclose(np.roll(upright, 32), turned, atol=1e-4)
    assert np.ptp(upright) > 0.5


def test_low_and_high_split_at_four_cycles(scene):
    coarse, fine = scene + grating(3, 0, 0.2), scene + grating(20, 0, 0.2)
    assert apart("fourier:low", scene, fine) < 0.1 * apart("fourier:high", scene, fine)
    assert apart("fourier:low", scene, coarse) > 10 * apart("fourier:low", scene, fine)
    whole = np.concatenate(
        [view(f"fourier:{half}", fourier_bins(scene)) for half in ("low", "high")]
    )
    np.testing.assert_array_equal(whole, view("fourier", fourier_bins(scene)))


def test_energy_grows_with_the_square_of_contrast():
    weak, strong = (view("fourier:energy", fourier_bins(grating(6, 0, c))) for c in (0.1, 0.3))
    assert strong.max() / weak.max() == pytest.approx(9, rel=1e-3)
