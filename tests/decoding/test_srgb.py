import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from cisbop.colour import rgb_spaces
from cisbop.decoding.decode import decode, from_image
from tests.decoding.samples import bgr_profile, difference, exif, saved, srgb_profile, tiff
from tests.photos import photo

PHOTO = photo(0)
GREY = np.asarray(PHOTO.convert("L"))


def colour_of(data):
    return decode(data).image.getpixel((8, 8))


@pytest.mark.parametrize("kind", ["AVIF", "HEIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_a_profile_is_applied(kind):
    exchanged = Image.merge("RGB", PHOTO.split()[::-1])
    assert difference(exchanged, PHOTO) > 10
    assert difference(decode(saved(exchanged, kind, icc_profile=bgr_profile())).image, PHOTO) < 3


@pytest.mark.parametrize("mode", ["P", "RGBA"])
def test_a_profile_is_applied_to_palettes_and_under_transparency(mode):
    red = Image.new("RGB", (16, 16), "red").convert(mode)
    assert colour_of(saved(red, "PNG", icc_profile=bgr_profile())) == pytest.approx(
        (0, 0, 255), abs=1
    )


@pytest.mark.parametrize(
    ("mode", "profile"),
    [("RGB", srgb_profile()), ("RGB", bgr_profile()[:200]), ("RGB", b"none"), ("L", bgr_profile())],
    ids=["sRGB", "cut", "nonsense", "unfit"],
)
def test_an_srgb_or_unusable_profile_changes_nothing(mode, profile):
    image = PHOTO.convert(mode)
    decoded = decode(saved(image, "PNG", icc_profile=profile))
    assert decoded.image.tobytes() == image.convert("RGB").tobytes()


def test_adobe_rgb_from_a_camera_needs_no_profile():
    # The red of sRGB lies at 219, 0, 0 in Adobe RGB, and its green at 144, 255, 60.
    tags = exif({}, {0xA001: 0xFFFF}, {1: "R03"})
    red = colour_of(saved(Image.new("RGB", (16, 16), (219, 0, 0)), "PNG", exif=tags))
    green = colour_of(saved(Image.new("RGB", (16, 16), (144, 255, 60)), "PNG", exif=tags))
    assert (red, green[1]) == (pytest.approx((255, 0, 0), abs=1), 255)
    assert max(green[0], green[2]) < 20


def with_codes(kind, colour, primaries, curve):
    """A file of one colour, which names its space by the codes of ITU-T H.273."""
    image = Image.new("RGB", (64, 64), colour)
    if kind == "AVIF":
        codes = {"primaries": primaries, "transfer": curve, "numthreads": 1}
        return bytes(imagecodecs.avif_encode(np.asarray(image), 100, **codes))
    if kind == "HEIF":
        nclx = {"color_primaries": primaries, "transfer_characteristics": curve}
        return saved(image, kind, quality=-1, matrix_coefficients=6, **nclx)
    if kind == "JPEG":
        tag = b"cicp" + bytes([0, 0, 0, 0, primaries, curve, 0, 1])
        return saved(image, kind, quality=100, icc_profile=bytes(132) + tag)
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cICP", bytes([primaries, curve, 0, 1]))
    return saved(image, kind, pnginfo=chunks)


CODED_KINDS = pytest.mark.parametrize("kind", ["AVIF", "HEIF", "JPEG", "PNG"])


@CODED_KINDS
@pytest.mark.parametrize(("curve", "grey", "white"), [(16, 0.38, 0.58), (18, 0.38, 0.75)])
def test_hdr_is_tone_mapped(kind, curve, grey, white):
    # The levels of an 18% grey card and of white paper, from table 1 of ITU-R BT.2408.
    levels = [round(255 * level) for level in (0, grey, white, 0.9)]
    shown = [colour_of(with_codes(kind, (level,) * 3, 9, curve))[1] for level in levels]
    assert shown[:2] == pytest.approx([0, 101], abs=4)
    assert 235 < shown[2] < shown[3] - 5


@pytest.mark.parametrize("curve", [16, 18])
def test_an_hdr_gradient_stays_grey_and_without_bands(curve):
    ramp = Image.linear_gradient("L").convert("RGB")
    ramp.info["nclx_profile"] = {"color_primaries": 9, "transfer_characteristics": curve}
    shown = np.asarray(from_image(ramp).image, int)[:, 0]
    assert np.diff(shown, axis=0).min() >= -3
    assert np.ptp(shown, axis=1).max() <= 2


@CODED_KINDS
def test_display_p3_named_by_its_code_needs_no_profile(kind):
    # The red of sRGB lies at 234, 51, 35 in Display P3.
    data = with_codes(kind, (234, 51, 35), 12, 13)
    assert colour_of(data) == pytest.approx((255, 0, 0), abs=8)


@pytest.mark.parametrize(
    "data",
    [
        saved(Image.fromarray(GREY * np.uint16(257)), "PNG"),
        tiff(GREY * np.uint16(257), byteorder=">"),
        tiff(GREY * np.uint16(257), bigtiff=True, compression="zlib", tile=(64, 64)),
        tiff(~(GREY * np.uint16(257)), photometric="miniswhite"),
        tiff(GREY / np.float32(255)),
        tiff(~GREY / np.float32(255), photometric="miniswhite"),
        tiff(GREY.astype(np.int32)),
    ],
    ids=["png", "big-endian", "bigtiff", "inverted", "float", "inverted float", "int32"],
)
def test_deep_grey_is_scaled_not_clipped(data):
    assert np.array_equal(np.asarray(decode(data).image)[..., 1], GREY)


def test_floats_that_are_no_numbers_become_black():
    levels = np.array([[np.nan, np.inf, -1, 0.2, 1]], np.float32)
    assert np.asarray(from_image(Image.fromarray(levels)).image)[0, :, 0].tolist() == [
        0,
        0,
        0,
        51,
        255,
    ]


@pytest.mark.parametrize("mode", ["RGBA", "RGBa", "LA", "La"])
@pytest.mark.parametrize(("alpha", "level"), [(0, 255), (102, 153), (255, 0)])
def test_transparency_lies_over_white(mode, alpha, level):
    black = Image.new(mode, (2, 2), (0,) * (len(mode) - 1) + (alpha,))
    assert from_image(black).image.getpixel((0, 0)) == (level,) * 3


@pytest.mark.parametrize(("mode", "key"), [("P", 0), ("L", 0), ("I;16", 0), ("RGB", (0, 0, 0))])
def test_a_transparent_colour_becomes_white(mode, key):
    assert colour_of(saved(Image.new(mode, (16, 16)), "PNG", transparency=key)) == (255, 255, 255)


def test_lab_comes_back_as_the_picture():
    srgb, lab = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    in_lab = ImageCms.profileToProfile(PHOTO, srgb, lab, outputMode="LAB")
    assert difference(decode(saved(in_lab, "TIFF")).image, PHOTO) < 2


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
@pytest.mark.parametrize(
    ("inks", "colour"),
    [
        ((0, 0, 0, 0), (255, 255, 255)),
        ((255, 0, 0, 0), (0, 174, 239)),
        ((0, 255, 255, 0), (237, 28, 36)),
        ((0, 0, 0, 128), (145, 143, 143)),
    ],
)
def test_cmyk_without_a_profile_looks_as_in_print(kind, inks, colour):
    assert colour_of(saved(Image.new("CMYK", (16, 16), inks), kind)) == pytest.approx(colour, abs=2)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
@pytest.mark.parametrize("planar", [False, True])
def test_float_rgb_is_read_with_its_profile_or_as_srgb(dtype, planar):
    def file(samples, **options):
        samples = np.moveaxis(samples, -1, 0) if planar else samples
        layout = {"photometric": "rgb", "planarconfig": "separate" if planar else "contig"}
        return tiff(samples.astype(dtype), compression="zlib", **layout, **options)

    codes = np.asarray(PHOTO) / 255
    primaries = [0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1]
    linear = imagecodecs.cms_profile(
        "rgb", whitepoint=[0.3127, 0.329, 1], primaries=primaries, gamma=1.0
    )
    assert difference(decode(file(codes)).image, PHOTO) < 0.5
    assert difference(decode(file(rgb_spaces.srgb(codes), iccprofile=linear)).image, PHOTO) < 0.5


@pytest.mark.parametrize(("extra", "level"), [("unassalpha", 0.4), ("assocalpha", 0.2)])
def test_float_rgb_keeps_its_transparency(extra, level):
    samples = np.full((16, 16, 4), [level] * 3 + [0.5], np.float32)
    data = tiff(samples, photometric="rgb", extrasamples=[extra])
    assert colour_of(data) == pytest.approx((178,) * 3, abs=1)
