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
# These are marked `hard`, and no library that cisbop uses reads them.
OUT_OF_REACH = {
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-full.avif",
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-full.monochrome.avif",
    "avif-samples/plum-blossom-small.profile0.8bpc.yuv420.alpha-limited.avif",
    "avif-samples/star-8bpc-with-alpha.avifs",
    "jxl-conformance/cmyk_layers.jxl",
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


@pytest.mark.parametrize("name", sorted(OUT_OF_REACH))
def test_a_hard_file_that_cannot_be_got_right_is_refused(data, name):
    assert EXPECTED[name]["hard"]
    with pytest.raises(PictureError, match=r"not supported|CMYK"):
        decode((data / "formats" / "files" / name).read_bytes())
