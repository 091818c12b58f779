"""The private attributes that have no public counterpart. A failure here names the one to mend."""

import io

from PIL import Image
from pillow_heif import open_heif

from tests.decoding.samples import saved
from tests.photos import photo


def test_pillow_wraps_the_same_pixels_in_a_bare_image():
    opened = Image.open(io.BytesIO(saved(photo(0), "PNG")))
    opened.load()
    bare = opened._new(opened.im)
    assert (type(bare), bare.size, bare.im is opened.im) == (Image.Image, opened.size, True)


def test_pillow_tells_whether_an_image_is_loaded():
    opened = Image.open(io.BytesIO(saved(photo(0), "WEBP")))
    assert opened._im is None
    opened.load()
    assert opened._im is not None


def test_pillow_heif_lists_the_borders_of_a_crop():
    # The encoder pads a small picture, and crops it back.
    (primary,) = open_heif(saved(photo(0, (33, 21)), "HEIF"))
    ((kind, left, top, right, bottom, width, height),) = primary._c_image.transformations
    assert (kind, width - left - right, height - top - bottom) == ("clap", 33, 21)
