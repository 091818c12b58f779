import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from cisbop.decoding.decode import decode
from cisbop.decoding.margins import content_box, file_without_margins, without_margins
from tests.decoding.samples import saved
from tests.photos import photo

PHOTO = photo(1)
WIDTHS = st.integers(1, 90)


def recompressed(image, quality):
    return Image.open(io.BytesIO(saved(image, "JPEG", quality=quality)))


def test_a_photograph_is_left_as_it_is():
    assert all(without_margins(image) is image for image in map(photo, range(28)))


@settings(max_examples=40)
@given(st.tuples(WIDTHS, WIDTHS, WIDTHS, WIDTHS), st.sampled_from(["white", "blue", "#0f0"]))
def test_a_frame_of_any_colour_and_widths_comes_off_exactly(widths, colour):
    framed = ImageOps.expand(PHOTO, widths, colour)
    assert without_margins(framed).tobytes() == PHOTO.tobytes()


@pytest.mark.parametrize("widths", [(0, 37, 0, 37), (21, 0, 21, 0), (0, 0, 30, 19)])
@pytest.mark.parametrize("quality", [50, 90])
def test_bars_come_off_in_spite_of_compression(widths, quality):
    left, top = widths[:2]
    found = content_box(recompressed(ImageOps.expand(PHOTO, widths, "black"), quality))
    assert found == pytest.approx((left, top, left + 192, top + 128), abs=2)


def test_a_frame_within_a_frame_comes_off_too():
    framed = ImageOps.expand(ImageOps.expand(PHOTO, 9, "blue"), 20, "white")
    assert content_box(framed) == (29, 29, 221, 157)


def test_a_product_is_cut_to_its_outline_even_where_it_touches_an_edge():
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).ellipse((100, 250, 299, 399), "red")
    assert content_box(image) == (100, 250, 300, 400)


def test_a_huge_picture_is_cut_as_closely_as_its_size_needs():
    framed = ImageOps.expand(PHOTO.resize((1800, 1200)), 301, "white")
    assert content_box(framed) == pytest.approx((301, 301, 2101, 1501), abs=2)


@pytest.mark.parametrize(
    ("ground", "patch", "box"),
    [
        pytest.param("white", PHOTO, (0, 72), id="a plain sky"),
        pytest.param("red", "white", (0, 70, 192, 130), id="a flag"),
        pytest.param("white", PHOTO.resize((6, 6)), (90, 90), id="a speck"),
        pytest.param("grey", "grey", (0, 0, 1, 1), id="one colour"),
    ],
)
def test_what_is_the_picture_itself_is_no_margin(ground, patch, box):
    image = Image.new("RGB", (192, 200), ground)
    image.paste(patch, box)
    assert without_margins(image) is image


def test_a_small_product_in_a_large_file_is_decoded_with_enough_pixels():
    product = photo(2, (600, 400))
    data = saved(ImageOps.expand(product, 800, "white"), "JPEG", quality=95)
    decoded = decode(data)
    assert without_margins(decoded.image).height < 60
    sharp = file_without_margins(data, decoded)
    assert sharp.size == product.size
    assert np.abs(np.subtract(sharp, product, dtype=float)).mean() < 3
