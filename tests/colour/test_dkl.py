import numpy as np
import pytest

from cisbop.colour.display import LINEARISED, Display, dkl_matrix, find_display, to_dkl
from cisbop.errors import QueryError

SONY = """
red = [0.6165, 0.3502, 14.4499]
green = [0.2824, 0.6095, 39.7539]
blue = [0.1531, 0.0788, 4.3940]
gamma = 2.2
"""


def test_srgb_primaries_give_the_check_values():
    expected = [
        [0.212639, 0.715169, 0.072192],
        [0.827232, -0.591247, -0.235985],
        [0.226838, 0.705020, -0.931858],
    ]
    np.testing.assert_allclose(dkl_matrix(LINEARISED), expected, atol=2e-4)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_measured_crt_gives_the_check_values(tmp_path, encoding):
    (tmp_path / "sony.toml").write_text("# Y in cd/m²" + SONY, encoding, newline="\r\n")
    expected = [
        [0.246595, 0.678420, 0.074986],
        [0.787455, -0.594630, -0.192824],
        [0.268856, 0.661609, -0.930465],
    ]
    display = find_display(tmp_path / "sony.toml")
    np.testing.assert_allclose(dkl_matrix(display), expected, atol=2e-4)
    assert display.gamma == 2.2


def test_saturation_peaks_at_the_published_value():
    corners = np.array(np.meshgrid(*[[0, 255]] * 3), dtype=np.uint8).reshape(3, -1).T
    _, rg, yb = to_dkl(corners, LINEARISED).T
    assert np.hypot(rg, yb).max() == pytest.approx(0.961, abs=1e-3)


@pytest.mark.parametrize(
    ("display", "luminance"),
    [(LINEARISED, 128 / 255), (find_display("srgb"), 0.21586), (Display(gamma=2), 0.25196)],
)
def test_mid_grey_follows_the_transfer_curve_and_has_no_colour(display, luminance):
    grey = np.full((1, 3), 128, np.uint8)
    np.testing.assert_allclose(to_dkl(grey, display), [[luminance, 0, 0]], atol=1e-5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SONY.replace("gamma = 2.2", ""), "needs red, green and blue"),
        (SONY.replace("2.2", "'steep'"), "gamma is a number"),
        (SONY.replace("2.2", "[2.2, 2.1]"), "gamma is a number"),
        (SONY + "black = 0.2", "and no 'black'"),
        (SONY + "distance_cm = 57", "and no 'distance_cm'"),
        (SONY.replace("0.3502", "0"), "red is no colour"),
        (SONY.replace("0.2824, 0.6095", "0.6165, 0.3502"), "one line"),
        ("red = ", "line 1|end of document"),
    ],
)
def test_a_faulty_display_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "display.toml").write_text(text)
    with pytest.raises(QueryError, match=cause):
        find_display(tmp_path / "display.toml")


def test_an_unknown_display_names_the_known_ones():
    with pytest.raises(QueryError, match="linearised, srgb"):
        find_display("plasma")
