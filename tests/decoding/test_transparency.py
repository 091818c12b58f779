import numpy as np
import pytest
from PIL import Image, ImageDraw

import cisbop
from cisbop.decoding.decode import decode
from tests.decoding.samples import saved
from tests.photos import photo


def ring(colour, side=200, **options):
    image = Image.new("RGBA", (side, side))
    options = {"outline": colour, "width": 12} | options
    ImageDraw.Draw(image).ellipse((20, 20, side - 20, side - 20), **options)
    return image


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
@pytest.mark.parametrize("colour", ["white", "#f4f4f0"])
@pytest.mark.parametrize("side", [200, 1500])
def test_a_white_shape_is_laid_over_a_ground_that_shows_it(kind, colour, side):
    pixels = np.asarray(decode(saved(ring(colour, side), kind)).image)
    assert pixels[0, 0].max() < 80 < 230 < pixels[26, side // 2].min()


def cut_out_with_round_corners():
    image, mask = Image.new("RGB", (300, 300), "white"), Image.new("L", (300, 300))
    image.paste(photo(1), (50, 80))
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, 299, 299), 30, 255)
    image.putalpha(mask)
    return image


@pytest.mark.parametrize(
    "image",
    [ring("black"), ring("yellow"), ring("black", fill="white"), cut_out_with_round_corners()],
)
def test_what_shows_on_white_is_laid_over_white(image):
    assert decode(saved(image, "PNG")).image.getpixel((0, 0)) == (255, 255, 255)


def test_two_white_shapes_do_not_look_alike():
    bars = Image.new("RGBA", (200, 200))
    for left in (20, 90, 160):
        bars.paste("white", (left, 20, left + 20, 180))
    assert min(cisbop.compare(ring("white"), bars, "texture,lines").values()) > 0.1
