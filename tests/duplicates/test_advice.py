"""Which files are spare. Every answer has to hold whichever file is older."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from PIL.PngImagePlugin import PngInfo

from tests.copying import brightened, page, recompressed, scaled, shot, with_noise
from tests.decoding.samples import exif, tiff
from tests.photos import photo

SCENE = scaled(photo(0, (480, 320)), 0.6)
CAMERA = {0x9003: "2020:06:01 10:00:00", 0x927C: b"notes", 0xA002: 288, 0xA003: 192}
XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{}"/>
</rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def original(folder):
    SCENE.save(folder / "original.jpg", quality=85)
    return Image.open(folder / "original.jpg").convert("RGB")


@pytest.fixture
def advice(library, folder):
    """The names of the keepers and of the spare files, which must not depend on the dates."""

    def advice(*more_sources, **options):
        library.index(folder, *more_sources, workers=0)
        paths, answers = sorted(entry.location for entry in library.entries()), []
        for order in (paths, paths[::-1]):
            for age, path in enumerate(order):
                os.utime(path, (1e9 + 99 * age,) * 2)
            found = library.duplicates(**options)
            spare = [location for group in found for location in group.spare]
            assert len(spare) == len(set(spare))
            for group in found:
                assert set(group.locations) & set(spare) == set(group.spare) - {group.keep}
            answers.append((names(group.keep for group in found), names(spare)))
        assert answers[0] == answers[1]
        return answers[0]

    return advice


def names(locations):
    return sorted({Path(location).name for location in locations})


LESSER = {
    "half.jpg": lambda image, path: scaled(image, 0.5).save(path, quality=95),
    "small.png": lambda image, path: scaled(image, 0.7).save(path),
    "coarse.jpg": lambda image, path: image.save(path, quality=20),
    "a little coarser.jpg": lambda image, path: image.save(path, quality=78),
    "wrapped.png": lambda image, path: recompressed(image, 20).save(path),
    "unpacked.png": lambda image, path: image.save(path),
    "unpacked.tif": lambda image, path: image.save(path),
}


@pytest.mark.parametrize("name", LESSER)
def test_a_lesser_copy_is_spare(folder, original, advice, name):
    LESSER[name](original, folder / name)
    assert advice() == (["original.jpg"], [name])


def retouched(image):
    image = image.copy()
    image.paste(image.crop((100, 100, 106, 106)).point(lambda level: level + 25), (100, 100))
    return image


BIGGER_OR_EDITED = {
    "top quality.jpg": lambda image, path: image.save(path, quality=100),
    "brightened.jpg": lambda image, path: brightened(image, 1.08).save(path, quality=100),
    "mirrored.jpg": lambda image, path: image.transpose(0).save(path, quality=100),
    "turned.jpg": lambda image, path: image.rotate(90, expand=True).save(path, quality=50),
    "enlarged.jpg": lambda image, path: scaled(image, 2.5).save(path, quality=60),
    "enlarged.png": lambda image, path: scaled(image, 4).save(path, compress_level=1),
    "blocky.png": lambda image, path: image.resize((576, 384), Image.Resampling.NEAREST).save(path),
    "grainy.png": lambda image, path: with_noise(scaled(image, 2), 0).save(path),
    "finer inside.png": lambda image, path: recompressed(image, 88).save(path),
}


@pytest.mark.parametrize("name", BIGGER_OR_EDITED)
def test_a_bigger_file_or_an_edit_is_left_for_review(folder, original, advice, name):
    BIGGER_OR_EDITED[name](original, folder / name)
    assert advice() == (["original.jpg"], [])


@pytest.mark.parametrize("edit", [retouched, lambda image: image.filter(ImageFilter.SHARPEN)])
def test_a_slight_edit_is_not_spare(folder, library, original, edit):
    edit(original).save(folder / "edited.jpg", quality=80)
    library.index(folder, workers=0)
    assert not any(group.spare for group in library.duplicates())


def test_a_lossless_original_is_kept_over_its_jpeg(folder, advice):
    SCENE.save(folder / "original.png")
    SCENE.save(folder / "copy.jpg", quality=90)
    assert advice() == (["original.png"], ["copy.jpg"])


def test_equal_pixels_in_two_lossless_formats_are_left_for_review(folder, library):
    SCENE.save(folder / "a.png")
    SCENE.save(folder / "a.tif", description="made by a converter")
    library.index(folder, workers=0)
    (group,) = library.duplicates()
    assert not group.spare
    assert "same pixels" in group.differences[1]


def test_a_16_bit_master_is_kept(folder, advice):
    SCENE.save(folder / "a.tif")
    deep = np.asarray(SCENE).astype(np.uint16) * 257
    (folder / "z.tif").write_bytes(tiff(deep, photometric="rgb", compression="zlib"))
    assert advice() == (["z.tif"], [])


def test_a_cameras_file_makes_even_an_unrepeatable_export_spare(folder, advice):
    tags = exif(photo_tags=CAMERA)
    SCENE.save(folder / "camera.jpg", quality=95, exif=tags)
    taken = Image.open(folder / "camera.jpg")
    scaled(taken, 0.6).save(folder / "export.webp", quality=70, exif=tags)
    scaled(taken, 1.5).save(folder / "print.jpg", quality=100, exif=tags)
    assert advice() == (["camera.jpg"], ["export.webp"])


def test_a_copy_that_is_stored_sideways_is_compared_upright(folder, advice):
    SCENE.save(folder / "sideways.jpg", quality=90, exif=exif({0x112: 6}))
    upright = Image.open(folder / "sideways.jpg").transpose(Image.Transpose.ROTATE_270)
    scaled(upright, 0.5).save(folder / "upright.jpg")
    assert advice() == (["sideways.jpg"], ["upright.jpg"])


def with_segment(data, marker, content):
    return data[:2] + bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content + data[2:]


ADDITIONS = {
    "a rating": lambda data: with_segment(
        data, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP.format(5).encode()
    ),
    "a capture date": lambda data: with_segment(data, 0xE1, shot()),
    "a comment": lambda data: with_segment(data, 0xFE, b"Grandmother, 1962"),
    "data of an unknown kind": lambda data: with_segment(data, 0xE9, b"depth"),
    "a video": lambda data: data + b"\0\0\0\x18ftypmp42" + bytes(range(200)),
    "a second picture": lambda data: data + data,
}


@pytest.mark.parametrize("label", ADDITIONS)
def test_what_a_file_holds_besides_its_picture_keeps_it(folder, library, original, advice, label):
    plain = folder / "original.jpg"
    (folder / "more.jpg").write_bytes(ADDITIONS[label](plain.read_bytes()))
    assert advice() == (["more.jpg"], ["original.jpg"])

    scaled(original, 0.5).save(folder / "more.jpg")
    (folder / "more.jpg").write_bytes(ADDITIONS[label]((folder / "more.jpg").read_bytes()))
    assert advice()[1] == []
    assert f"has {label}" in library.duplicates()[0].differences[1]


def test_files_with_different_ratings_are_both_kept(folder, library):
    for rating in (1, 5):
        SCENE.save(folder / f"{rating}.jpg", xmp=XMP.format(rating).encode())
    library.index(folder, workers=0)
    (group,) = library.duplicates()
    assert (group.spare, group.differences[1]) == ((), "has a rating")


def test_text_and_transparency_keep_a_png(folder, original, advice):
    text = PngInfo()
    text.add_text("parameters", "a prompt")
    original.save(folder / "text.png", pnginfo=text)
    cut_out = original.convert("RGBA")
    ImageDraw.Draw(cut_out).point((0, 0), (*original.getpixel((0, 0)), 250))
    cut_out.save(folder / "alpha.png")
    assert advice()[1] == []


@pytest.mark.parametrize("companion", ["b.xmp", "b.jpg.json", "B.MOV", "b.aae", "b.jpg.pp3"])
def test_of_identical_files_the_one_with_a_companion_is_kept(folder, original, advice, companion):
    shutil.copy(folder / "original.jpg", folder / "b.jpg")
    (folder / companion).write_text("{}")
    assert advice() == (["b.jpg"], ["original.jpg"])


def test_identical_files_with_different_sidecars_are_both_kept(folder, library, original):
    shutil.copy(folder / "original.jpg", folder / "b.jpg")
    for rating, name in enumerate(("original.xmp", "b.xmp")):
        (folder / name).write_text(XMP.format(rating))
    library.index(folder, workers=0)
    assert [group.spare for group in library.duplicates()] == [()]


def test_nothing_in_a_photo_managers_package_is_spare(folder, original, advice):
    inside = folder / "Photos.photoslibrary" / "originals"
    inside.mkdir(parents=True)
    shutil.copy(folder / "original.jpg", inside / "A1.jpeg")
    scaled(original, 0.5).save(inside / "A2.jpeg")
    assert advice() == (["A1.jpeg"], ["original.jpg"])


def test_tripod_frames_within_one_second_are_no_copies(folder, advice):
    for seed, scene in enumerate([SCENE.filter(ImageFilter.GaussianBlur(0.8)), SCENE, SCENE]):
        with_noise(scene, seed).save(folder / f"{seed}.jpg", quality=90, exif=shot())
    assert advice() == ([], [])


def test_a_backup_is_spare_only_on_the_side_that_is_not_preferred(
    folder, library, original, advice, other_drive
):
    shutil.copy2(folder / "original.jpg", other_drive / "twin.jpg")
    assert advice(other_drive, prefer=folder) == (["original.jpg"], ["twin.jpg"])
    assert advice(prefer=other_drive) == (["twin.jpg"], ["original.jpg"])
    (group,) = library.duplicates()
    assert (group.spare, group.differences[1]) == ((), "a backup on another drive")
    scaled(original, 0.5).save(other_drive / "twin.jpg")
    assert advice(other_drive) == advice(prefer=other_drive) == (["original.jpg"], [])


@pytest.mark.parametrize(
    ("name", "keep"),
    [("annotated", "tagged.jpg"), ("motion", "moving.jpg"), ("managed", "A1.jpeg")],
)
def test_the_reported_cases(data, folder, advice, name, keep):
    shutil.copytree(data / "reports" / name, folder / name, copy_function=shutil.copyfile)
    keepers, spare = advice()
    assert (keepers, len(spare)) == ([keep], 1)


def test_decisions_outlast_renames_and_checks_and_need_no_writer(folder, library, original, advice):
    shutil.copy(folder / "original.jpg", folder / "twin.jpg")
    scaled(original, 0.5).save(folder / "small.jpg")
    library.index(folder, workers=0)
    with library.store.writing():
        library.choose_keeper(folder / "twin.jpg", [folder / "original.jpg"])
        library.mark_not_copies([folder / "twin.jpg", folder / "small.jpg"])
    (folder / "twin.jpg").rename(folder / "twin copy.jpg")
    (folder / "small.jpg").rename(folder / "tiny.jpg")
    library.check()
    assert advice() == (["twin copy.jpg"], ["original.jpg"])
    assert b".jpg" not in (library.folder / "decisions.sqlite").read_bytes()
    library.clear_decisions()
    assert advice() == (["original.jpg"], ["tiny.jpg", "twin copy.jpg"])


def test_choosing_a_lesser_copy_does_not_make_the_original_spare(folder, library, original, advice):
    scaled(original, 0.5).save(folder / "small.jpg")
    library.index(folder, workers=0)
    library.choose_keeper(folder / "small.jpg")
    assert advice() == (["small.jpg"], [])


def test_an_enlargement_with_the_notes_and_a_new_recorded_size_is_no_camera_file(folder, advice):
    unsized = {tag: value for tag, value in CAMERA.items() if tag < 0xA000}
    SCENE.save(folder / "original.jpg", quality=90, exif=exif(photo_tags=unsized))
    larger = with_noise(scaled(Image.open(folder / "original.jpg"), 2), 0)
    resized = exif(photo_tags=CAMERA | {0xA002: 576, 0xA003: 384})
    larger.save(folder / "larger.jpg", quality=95, exif=resized)
    assert advice()[1] == []


@pytest.mark.parametrize("quality", [55, 70, 85])
def test_a_finer_save_with_a_little_noise_does_not_replace_its_source(folder, library, quality):
    SCENE.save(folder / "original.jpg", quality=35)
    with_noise(Image.open(folder / "original.jpg"), 0).save(folder / "finer.jpg", quality=quality)
    os.utime(folder / "finer.jpg", (1e9, 1e9))
    library.index(folder, workers=0)
    assert [group.spare for group in library.duplicates()] == [()]


def test_empty_paper_is_no_proof_that_a_page_was_made_from_its_enlargement(folder, advice):
    page(0).crop((30, 400, 290, 590)).save(folder / "original.jpg", quality=60)
    larger = Image.open(folder / "original.jpg").resize((442, 323), Image.Resampling.LANCZOS)
    larger.filter(ImageFilter.UnsharpMask(1, 30, 4)).save(folder / "larger.png")
    assert advice()[1] == []
