import io
import os
import struct
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps, PngImagePlugin

from cisbop.decoding.decode import decode, from_image
from cisbop.decoding.details import read_details
from cisbop.errors import LimitError, MissingExtraError, PictureError
from tests.decoding.samples import bgr_profile, difference, dng, exif, saved, tiff
from tests.photos import photo

KINDS = ["AVIF", "BMP", "GIF", "HEIF", "JPEG", "JXL", "PNG", "TIFF", "WEBP"]
PHOTO = photo(0)
TAKEN = {0x9003: "2009:06:21 14:03:59"}


@cache
def sample(kind):
    return saved(PHOTO, kind)


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_gives_the_picture_and_nothing_else(kind):
    image, width, height = decode(data := sample(kind))
    captured = read_details(data, "", {}).captured
    assert (image.mode, image.info, dict(image.getexif())) == ("RGB", {}, {})
    assert (width, height, captured) == (192, 128, None)
    assert difference(image, PHOTO) < 3


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_off_file_is_refused_without_a_word(kind, capfd):
    with pytest.raises(PictureError):
        decode(sample(kind)[: len(sample(kind)) * 2 // 3])
    assert capfd.readouterr().err == ""


@settings(max_examples=200)
@given(
    st.sampled_from(KINDS), st.dictionaries(st.integers(0, 400), st.integers(0, 255), max_size=4)
)
def test_a_damaged_file_gives_a_picture_or_one_of_our_errors(kind, damage):
    data = bytearray(sample(kind))
    for position, value in damage.items():
        data[position] = value
    with warnings.catch_warnings(record=True) as shown, suppress(PictureError, LimitError):
        assert decode(bytes(data)).image.mode == "RGB"
    assert not shown


@pytest.mark.parametrize("kind", ["EPS", "PDF", "TGA"])
def test_other_formats_never_reach_their_decoders(kind):
    with pytest.raises(PictureError, match="not a picture in a supported format"):
        decode(saved(PHOTO, kind))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["AVIF", "HEIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_orientation_agrees_with_pillow(kind, orientation):
    stored, tags = PHOTO.reduce(2), exif({0x112: orientation})
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(stored, "PNG", exif=tags))))
    decoded = decode(saved(stored, kind, exif=tags))
    assert decoded.image.size == (decoded.width, decoded.height) == upright.size
    assert difference(decoded.image, upright) < 5


@pytest.mark.parametrize("kind", ["AVIF", "HEIF", "JPEG", "JXL", "PNG", "TIFF", "WEBP"])
def test_the_capture_date_is_read(kind):
    assert (
        read_details(saved(PHOTO, kind, exif=exif({}, TAKEN)), "", {}).captured
        == "2009-06-21T14:03:59"
    )


@pytest.mark.parametrize("date", ["0000:00:00 00:00:00", "    :  :     :  :  ", "yesterday"])
def test_an_unset_clock_gives_no_date(date):
    assert (
        read_details(saved(PHOTO, "JPEG", exif=exif({}, {0x9003: date})), "", {}).captured is None
    )


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "block", [b"nonsense", b"MM\0*\0\0\0\x08\xff\xff", b"II*\0\xff\xff\xff\x7f"]
)
def test_damaged_exif_spoils_no_picture(kind, block):
    assert difference(decode(saved(PHOTO, kind, exif=b"Exif\0\0" + block)).image, PHOTO) < 3


@pytest.mark.parametrize(
    ("at_least", "short_side"), [(100, 125), (240, 250), (251, 500), (9999, 1000)]
)
def test_a_jpeg_is_decoded_at_the_smallest_size_that_will_do(at_least, short_side):
    decoded = decode(saved(photo(1, (1600, 1000)), "JPEG", exif=exif({0x112: 6})), at_least)
    assert (decoded.image.width, decoded.width, decoded.height) == (short_side, 1000, 1600)


def test_a_heic_is_decoded_through_its_thumbnail_if_that_will_do():
    data = saved(photo(1, (640, 480)), "HEIF", thumbnails=[320], enc_params={"preset": "ultrafast"})
    assert (decode(data).image.size, decode(data)[1:3]) == ((320, 240), (640, 480))
    assert decode(data, 241).image.size == (640, 480)
    with pytest.raises(PictureError, match="cut off"):
        decode(data[:-10])


@pytest.mark.parametrize("kind", ["GIF", "PNG", "TIFF", "WEBP"])
def test_the_first_frame_stands_for_the_file(kind):
    data = saved(PHOTO, kind, save_all=True, append_images=[photo(1)])
    assert difference(decode(data).image, PHOTO) < 3


def test_a_jpeg_that_lacks_only_its_end_marker_is_whole():
    assert decode(sample("JPEG")[:-2]).image.tobytes() == decode(sample("JPEG")).image.tobytes()


@pytest.mark.parametrize(
    "ending", [b"", b"\xff\xd9", bytes(50_000)], ids=["cut", "closed", "zeros"]
)
@pytest.mark.parametrize("mode", ["CMYK", "L", "RGB"])
def test_a_cut_off_jpeg_is_not_padded(mode, ending):
    data = saved(PHOTO.convert(mode), "JPEG")
    with pytest.raises(PictureError, match="cut off"):
        decode(data[: len(data) // 2] + ending)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("AVIF", {"speed": 10}), ("HEIF", {"enc_params": {"preset": "ultrafast"}})],
)
def test_an_unfinished_download_that_is_filled_with_zeros_is_refused(kind, options):
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    data = saved(Image.fromarray(noise), kind, quality=95, **options)
    assert decode(data).width == 400
    with pytest.raises(PictureError, match="cut off"):
        decode(data[:-70_000] + bytes(70_000))


def test_a_jpeg_on_mid_grey_is_not_taken_for_a_padded_one():
    framed = ImageOps.expand(PHOTO, 32, (128, 128, 128))
    assert difference(decode(saved(framed, "JPEG")).image, framed) < 3


def test_a_png_with_a_long_editing_history_decodes():
    history = PngImagePlugin.PngInfo()
    history.add_text("history", "x" * 3_000_000, zip=True)
    assert decode(saved(PHOTO, "PNG", pnginfo=history)).image.tobytes() == PHOTO.tobytes()


@pytest.mark.parametrize(("orientation", "angle"), [(1, 0), (3, 180), (6, 270), (8, 90)])
def test_a_raw_file_gives_its_preview_if_that_will_do(orientation, angle):
    preview = photo(1, (384, 256))
    decoded = decode(data := dng(photo(0, (768, 512)), preview, orientation))
    assert decoded.image.tobytes() == preview.rotate(angle, expand=True).tobytes()
    assert (decoded.width, decoded.height) == (decoded.image.width * 2, decoded.image.height * 2)
    assert read_details(data, "", {}).captured == "2011-02-03T04:05:06"


@pytest.mark.parametrize(("at_least", "size"), [(240, (256, 384)), (300, (512, 768))])
def test_a_raw_file_with_a_tiny_preview_is_developed(at_least, size):
    scene = photo(0, (768, 512))
    image = decode(dng(scene, photo(1, (96, 64)), orientation=6), at_least).image
    assert image.size == size
    assert difference(image, scene.rotate(270, expand=True)) < 20


@pytest.mark.parametrize("zone", ["PST8", "JST-9"])
def test_a_raw_file_without_a_date_has_none_in_any_time_zone(zone, tmp_path):
    data = dng(photo(0, (768, 512)), photo(1, (384, 256)), date="", compression="jpeg")
    (tmp_path / "a.dng").write_bytes(data)
    script = (
        "import sys; from cisbop.decoding import decode, details;"
        "data = open(sys.argv[1], 'rb').read(); picture = decode.decode(data);"
        "print(picture.image.width, details.read_details(data, '', {}).captured)"
    )
    command, environment = [sys.executable, "-c", script, tmp_path / "a.dng"], {"TZ": zone}
    printed = subprocess.check_output(command, text=True, env=os.environ | environment)
    assert printed.split() == ["384", "None"]


def test_a_bmp_with_its_channels_in_an_odd_order_decodes():
    pixels = np.asarray(PHOTO.convert("RGBX"))[::-1, :, [3, 1, 0, 2]].tobytes()
    header = struct.pack("<IiiHHI20x3I", 40, 192, 128, 1, 32, 3, 0xFF0000, 0xFF00, 0xFF000000)
    data = b"BM" + struct.pack("<I4xI", 66 + len(pixels), 66) + header + pixels
    assert decode(data).image.tobytes() == PHOTO.tobytes()
    with pytest.raises(PictureError, match="cut off"):
        decode(data[:-100])


def test_a_cut_off_raw_file_does_not_pass_as_its_thumbnail():
    with pytest.raises(PictureError, match="damaged"):
        decode(dng(PHOTO, PHOTO.reduce(8))[:30_000])


def test_a_tiff_exported_from_a_raw_file_is_not_taken_for_one():
    grey = np.asarray(PHOTO.convert("L"))
    data = tiff(grey * np.uint16(257), extratags=[(271, "s", 0, "NIKON CORPORATION")])
    assert np.array_equal(np.asarray(decode(data).image)[..., 0], grey)


def test_jpeg_xl_without_its_extra_says_how_to_install_it(monkeypatch):
    data = sample("JXL")
    monkeypatch.setitem(sys.modules, "pillow_jxl", None)
    with pytest.raises(MissingExtraError, match="jxl"):
        decode(data)


@pytest.mark.parametrize("kind", ["GIF", "JPEG", "PNG", "TIFF", "WEBP"])
def test_an_opened_image_gives_what_its_bytes_give_and_stays_usable(kind, tmp_path):
    data = saved(
        photo(2, (800, 600)), kind, exif=exif({0x112: 6}, TAKEN), icc_profile=bgr_profile()
    )
    (tmp_path / "picture").write_bytes(data)
    with Image.open(tmp_path / "picture") as opened:
        ours, expected = from_image(opened), decode(data)
        assert (ours.image.tobytes(), ours[1:]) == (expected.image.tobytes(), expected[1:])
        assert opened.tobytes() == Image.open(io.BytesIO(data)).tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_an_edited_image_gives_its_pixels_and_is_not_altered(kind):
    data = saved(PHOTO, kind, exif=exif({0x112: 6}), icc_profile=bgr_profile())
    edited = Image.open(io.BytesIO(data))
    edited.paste("red", (0, 0, 999, 999))
    before = edited.tobytes(), dict(edited.info)
    image = from_image(edited).image
    assert difference(image, Image.new("RGB", (1, 1), "blue")) < 1
    assert image.size == (128, 192)
    assert (edited.tobytes(), edited.info) == before


def test_the_frame_that_a_user_chose_is_kept():
    frames = Image.open(io.BytesIO(saved(PHOTO, "TIFF", save_all=True, append_images=[photo(1)])))
    frames.seek(1)
    assert from_image(frames).image.tobytes() == photo(1).tobytes()


@pytest.mark.parametrize("mode", Image.MODES)
def test_an_image_in_any_mode_becomes_rgb(mode):
    image = from_image(Image.new(mode, (3, 2))).image
    assert (image.mode, image.size) == ("RGB", (3, 2))


def test_an_image_without_pixels_is_refused():
    with pytest.raises(PictureError, match="no pixels"):
        from_image(Image.new("RGB", (0, 5)))


def test_a_programs_own_settings_neither_apply_nor_change(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert {decoded.width for decoded in pool.map(decode, [sample("PNG")] * 40)} == {192}
    with pytest.raises(PictureError, match="cut off"):
        decode(sample("PNG")[:9999])
    assert (Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES) == (100, True)
    assert warnings.filters == filters


def test_a_local_jpeg_loads_no_heavy_library(tmp_path):
    PHOTO.save(tmp_path / "a.jpg")
    script = (
        "import sys; from cisbop import sources; from cisbop.decoding import decode;"
        "decode.decode(sources.read(sys.argv[1])); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path / "a.jpg"], text=True)
    heavy = {"charset_normalizer", "fsspec", "httpx", "pillow_heif", "pillow_jxl", "rawpy"}
    assert not heavy & set(loaded.split())
