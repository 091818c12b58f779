"""Verdicts on the work of several encoders."""

import io
import os
import shutil
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

import cisbop
from tests.copying import recompressed
from tests.photos import photo

IMAGEMAGICK = Path(__file__).with_name("imagemagick")


def groups_with(name, folder, library, is_stripped):
    """For each of the two as the older file. The original may have lost its EXIF since."""
    for each in ("original.jpg", name):
        shutil.copyfile(IMAGEMAGICK / each, folder / each)
    if is_stripped:
        data = (folder / "original.jpg").read_bytes()
        start = data.index(b"\xff\xe1")
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        (folder / "original.jpg").write_bytes(data[:start] + data[end:])
    library.index(folder, workers=0)
    for age in (1e9, 2e9):
        os.utime(folder / name, (age, age))
        yield library.duplicates()


@pytest.mark.parametrize("name", ["small.png", "small.tif", "coarse.jpg", "lossy.webp"])
def test_its_lesser_copies_are_suggested(folder, library, name):
    for (group,) in groups_with(name, folder, library, is_stripped=False):
        assert (group.spare, group.suggested) == ((), (str(folder / name),))


@pytest.mark.parametrize("is_stripped", [False, True])
@pytest.mark.parametrize(
    ("name", "difference"),
    [
        ("sharpened.jpg", "sharper or softer"),
        ("blurred.jpg", "sharper or softer"),
        ("enlarged.jpg", "larger, with no more detail"),
        ("saturated.jpg", "recoloured"),
        ("brightened.jpg", "lighter or darker"),
        ("squeezed.jpg", "squeezed"),
        ("commented.png", "has a comment: “For the menu”"),
    ],
)
def test_its_edits_are_for_review(folder, library, name, difference, is_stripped):
    for (group,) in groups_with(name, folder, library, is_stripped):
        assert group.verdict == "review"
        assert difference in group.differences[1]


@pytest.mark.parametrize("name", ["smoothed.jpg", "spotted.jpg"])
def test_an_export_with_one_place_changed_stays(folder, library, name):
    for groups in groups_with(name, folder, library, is_stripped=False):
        assert {group.verdict for group in groups} <= {"review"}


def by_pillow(pixels, kind, **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def by_opencv(pixels, suffix, *options):
    return cv2.imencode(suffix, pixels[..., ::-1], options)[1].tobytes()


ENCODERS = {
    "pillow.png": lambda pixels: by_pillow(pixels, "PNG"),
    "pillow.tif": lambda pixels: by_pillow(pixels, "TIFF", compression="tiff_lzw"),
    "pillow.webp": lambda pixels: by_pillow(pixels, "WEBP", lossless=True),
    "pillow.jpg": lambda pixels: by_pillow(pixels, "JPEG", quality=100, subsampling=0),
    "progressive.jpg": lambda p: by_pillow(p, "JPEG", quality=100, subsampling=0, progressive=True),
    "opencv.png": lambda pixels: by_opencv(pixels, ".png"),
    "opencv.bmp": lambda pixels: by_opencv(pixels, ".bmp"),
    "opencv.jpg": lambda pixels: by_opencv(pixels, ".jpg"),
    "deep.png": lambda pixels: imagecodecs.png_encode(pixels * np.uint16(257)),
    "deep.tif": lambda pixels: by_opencv(pixels * np.uint16(257), ".tif"),
    "deeper.png": lambda pixels: imagecodecs.png_encode(pixels * np.uint16(257) ^ 1),
}


def with_one_level(pixels, place):
    changed = pixels.copy()
    changed[place] ^= 1
    return changed


CHANGES = [
    lambda pixels: pixels,
    lambda pixels: with_one_level(pixels, (0, 0, 2)),
    lambda pixels: with_one_level(pixels, (-1, -1, 0)),
    lambda pixels: np.asarray(recompressed(Image.fromarray(pixels), 98)),
    lambda pixels: cv2.resize(pixels, (80, 60)),
    lambda pixels: pixels[:, ::-1].copy(),
]
COPY = st.tuples(st.sampled_from(sorted(ENCODERS)), st.just(0) | st.integers(0, len(CHANGES) - 1))


@settings(max_examples=30)
@given(st.integers(0, 20), st.lists(COPY, min_size=2, max_size=5))
@example(0, [("deep.png", 0), ("deep.tif", 0), ("deeper.png", 0), ("pillow.png", 0)])
@example(0, [("pillow.png", 0), ("opencv.png", 1), ("pillow.jpg", 0), ("progressive.jpg", 0)])
def test_a_spare_files_samples_always_equal_a_kept_files(tmp_path_factory, seed, copies):
    """OpenCV reads them here, so that the product's own decoders prove nothing to themselves."""
    folder, pixels = tmp_path_factory.mktemp("copies").resolve(), np.asarray(photo(seed, (96, 72)))
    for number, (encoder, change) in enumerate(copies):
        (folder / f"{number}-{encoder}").write_bytes(ENCODERS[encoder](CHANGES[change](pixels)))
    with cisbop.Library(tmp_path_factory.mktemp("library")) as library:
        library.index(folder, workers=0)
        groups = library.duplicates()
    spare = {location for group in groups for location in group.spare}
    for group in groups:
        assert group.keep not in spare
        for location in group.spare:
            own, kept = (cv2.imread(at, cv2.IMREAD_UNCHANGED) for at in (location, group.keep))
            assert own.dtype == kept.dtype
            assert np.array_equal(own, kept)
    assert spare or len(set(copies)) == len(copies)
