"""Only a channel that is marked as transparency is taken for it."""

import struct

import numpy as np
import pytest

from cisbop.decoding.decode import decode
from tests.decoding.samples import tiff
from tests.photos import photo

RGB = np.asarray(photo(0).reduce(4))
GREY = RGB[..., 1:2]
INKS = np.dstack([255 - RGB, np.zeros_like(GREY)])
MASK = np.zeros_like(GREY)


def pixels(data):
    return np.asarray(decode(data, keep_alpha=True).image)


def psd(samples, mode, bits=8, is_transparent=False):
    height, width, channels = samples.shape
    header = b"8BPS" + struct.pack(">H6xHIIHH8x", 1, channels, height, width, bits, mode)
    layers = bytes(8) + b"8BIMMtrn" + bytes(4) if is_transparent else b""
    planes = np.moveaxis(samples, -1, 0).repeat(bits // 8, axis=-1).tobytes()
    return header + len(layers).to_bytes(4) + layers + bytes(2) + planes


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("selections", [0, 1, 3])
@pytest.mark.parametrize(("mode", "colours"), [(1, GREY), (3, RGB)], ids=["grey", "RGB"])
def test_a_photoshop_file_with_saved_selections(mode, colours, selections, bits):
    data = psd(np.dstack([colours, *[MASK] * selections]), mode, bits)
    np.testing.assert_array_equal(pixels(data), np.broadcast_to(colours, RGB.shape))


def test_a_photoshop_file_in_inks_equals_a_tiff():
    expected = pixels(tiff(INKS, photometric="separated"))
    np.testing.assert_array_equal(pixels(psd(np.dstack([255 - INKS, MASK]), 4)), expected)


def test_a_photoshop_file_keeps_the_transparency_that_it_is_marked_with():
    data = psd(np.dstack([RGB, GREY, MASK]), 3, is_transparent=True)
    np.testing.assert_array_equal(pixels(data), np.dstack([RGB, GREY]))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("extras", [[0], [0] * 4])
@pytest.mark.parametrize(
    ("kind", "colours"),
    [("minisblack", GREY), ("rgb", RGB), ("separated", INKS)],
    ids=["grey", "RGB", "CMYK"],
)
def test_a_tiff_with_selections_or_infrared(kind, colours, extras, dtype, planar):
    samples = np.dstack([colours, *[MASK] * len(extras)]) * dtype(np.iinfo(dtype).max // 255)
    layout = {"planarconfig": "separate" if planar else "contig", "extrasamples": extras}
    data = tiff(np.moveaxis(samples, -1, 0) if planar else samples, photometric=kind, **layout)
    np.testing.assert_array_equal(pixels(data), pixels(tiff(colours.squeeze(), photometric=kind)))


def test_a_tiff_keeps_its_transparency_among_its_selections():
    data = tiff(np.dstack([RGB, GREY, MASK]), photometric="rgb", extrasamples=[2, 0])
    np.testing.assert_array_equal(pixels(data), np.dstack([RGB, GREY]))


def test_a_tiff_of_twelve_bits_with_infrared():
    samples = np.rint(np.dstack([RGB, MASK]) * (4095 / 255)).astype(np.uint16)
    data = tiff(samples, photometric="rgb", extrasamples=[0], bitspersample=12)
    np.testing.assert_array_equal(pixels(data), RGB)
