import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from cisbop.study import create
from cisbop.study.design.creation import encode_stimulus
from tests.photos import photo


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tagged(orientation):
    exif = Image.Exif()
    exif.update({0x0112: orientation, 0x013B: "private"})
    return {"exif": exif, "comment": "private"}


@pytest.mark.parametrize(
    ("kind", "options", "suffix"),
    [
        ("JPEG", tagged(1), ".jpg"),
        ("JPEG", {"progressive": True}, ".jpg"),
        ("JPEG", tagged(6), ".png"),
        ("PNG", tagged(1), ".png"),
        ("TIFF", {}, ".png"),
        ("WEBP", {"lossless": True}, ".png"),
    ],
)
def test_a_picture_that_fits_keeps_every_pixel_and_nothing_else(kind, options, suffix):
    data = saved(photo(0, (600, 400)), kind, **options)
    content, *rest = encode_stimulus(data + b"a private video" * (kind == "JPEG"), 1024)
    assert rest == [suffix, 600]
    original = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(Image.open(io.BytesIO(content)), original)
    assert b"private" not in content


@pytest.mark.parametrize(("kind", "suffix"), [("JPEG", ".jpg"), ("BMP", ".png")])
def test_a_lossless_picture_stays_lossless_when_it_is_reduced(kind, suffix):
    assert encode_stimulus(saved(photo(0, (600, 400)), kind), 150)[1:] == (suffix, 150)


def test_by_default_noise_is_shown_as_it_was_made(library, tmp_path):
    (tmp_path / "noise").mkdir()
    noises = np.random.default_rng(0).normal(128, 20, (4, 256, 256)).astype(np.uint8)
    for number, noise in enumerate(noises):
        Image.fromarray(noise).save(tmp_path / "noise" / f"{number}.png")
    library.index(tmp_path / "noise", workers=0)
    study = create(tmp_path / "study", "odd-one-out", library, trials=4, practice=0)
    assert (study.long_side, study.reduced) == (256, 0)
    for number, name in enumerate(study.pictures):
        shown = Image.open(study.stimulus(number)).convert("L")
        np.testing.assert_array_equal(shown, noises[int(name[0])])
