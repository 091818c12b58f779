import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from cisbop.decoding.decode import from_image
from cisbop.decoding.resizing import preview, working_picture
from tests.decoding.samples import bgr_profile, difference, dng, exif, saved
from tests.photos import photo


@pytest.mark.parametrize(
    ("size", "shape"),
    [
        ((384, 256), (128, 192)),
        ((3, 4), (171, 128)),
        ((3000, 100), (128, 1024)),
        ((1, 999), (1024, 128)),
    ],
)
def test_the_short_side_is_128_and_the_long_one_at_most_1024(size, shape):
    pixels = working_picture(Image.new("RGB", size))
    assert (pixels.shape, pixels.dtype) == ((*shape, 3), np.uint8)


@given(st.tuples(st.integers(1, 700), st.integers(1, 700)), st.sampled_from([64, 128, 224]))
def test_a_working_picture_is_its_own_working_picture(size, short_side):
    once = working_picture(photo(3, size), short_side)
    twice = working_picture(from_image(Image.fromarray(once)).image, short_side)
    assert min(once.shape[:2]) == short_side
    assert np.array_equal(once, twice)


def test_a_preview_is_upright_srgb_and_without_metadata():
    original = photo(0, (900, 600))
    stored = Image.merge("RGB", original.split()[::-1])
    tags = exif({0x112: 6, 0x13B: "the author"})
    data = preview(
        saved(stored, "JPEG", exif=tags, icc_profile=bgr_profile(), comment="private"), 300
    )
    image = Image.open(io.BytesIO(data))
    assert (image.format, image.size, list(image.app)) == ("JPEG", (200, 300), ["APP0"])
    assert b"private" not in data
    assert difference(image, original.rotate(270, expand=True)) < 3


def test_a_preview_is_never_enlarged():
    assert Image.open(io.BytesIO(preview(saved(photo(0), "PNG"), 600))).size == (192, 128)


def test_an_embedded_picture_that_spans_the_preview_is_used():
    embedded = photo(1, (300, 200))
    data = preview(dng(photo(0, (768, 512)), embedded), 300)
    assert difference(Image.open(io.BytesIO(data)), embedded) < 3
