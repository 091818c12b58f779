"""The files of ../shared/data/formats, each against the result that its notes expect."""

import json

import numpy as np
import pytest
from PIL import Image

from cisbop.decoding.decode import decode
from cisbop.decoding.formats import HEAD_BYTES, is_picture
from cisbop.decoding.resizing import working_picture
from cisbop.errors import PictureError
from tests.conftest import DATA

NOTES = DATA / "formats" / "expected.json"
EXPECTED = json.loads(NOTES.read_text(encoding="utf-8")) if NOTES.exists() else {"absent": {}}
# These are marked `hard`, and no call of Pillow or its plugins gets them right.
OUT_OF_REACH = {
    "avif-samples/kimono.crop.avif",
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-full.avif",
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-full.monochrome.avif",
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-limited.avif",
    "avif-samples/star-8bpc-with-alpha.avifs",
    "generated/cmyk_noprofile.jpg",
    "generated/float_rgb.tif",
    "generated/float_rgb_linear_icc.tif",
    "generated/p3_nclx.avif",
    "jxl-conformance/alpha_premultiplied.jxl",
    "jxl-conformance/cmyk_layers.jxl",
    "libavif/colors_hdr_rec2020.avif",
    "pillow/rgb32bf.bmp",
}


def reduced(image, size):
    return np.asarray(image.resize(size, Image.Resampling.BOX), float)


@pytest.mark.parametrize("name", [name for name in EXPECTED if name not in OUT_OF_REACH])
def test_a_file_gives_its_expected_result(data, name):
    expected, content = EXPECTED[name], (data / "formats" / "files" / name).read_bytes()
    assert is_picture(content[:HEAD_BYTES], name)
    if expected["expect"] == "refused":
        with pytest.raises(PictureError):
            decode(content)
        return

    decoded = decode(content)
    picture = Image.fromarray(working_picture(decoded.image))
    assert (picture.mode, min(picture.size)) == ("RGB", 128)
    if expected["expect"] == "decodes":
        return

    reference = Image.open(data / "formats" / "expected" / expected["expect"]).convert("RGB")
    shape = pytest.approx(reference.width / reference.height, rel=0.06)
    assert picture.width / picture.height == shape
    assert decoded.width / decoded.height == shape
    size = (min(24, reference.width), min(24, reference.height))
    if min(reference.size) < 128:
        reference = reference.resize(picture.size, Image.Resampling.BILINEAR)
    error = np.abs(reduced(picture, size) - reduced(reference, size)).mean()
    assert error <= expected["tolerance"]


def test_only_hard_files_are_left_out(data):
    assert all(EXPECTED[name]["hard"] for name in OUT_OF_REACH)
