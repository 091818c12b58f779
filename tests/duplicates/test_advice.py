"""Which files are spare or suggested. Every answer has to hold whichever file is older."""

import os
import shutil
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter
from PIL.PngImagePlugin import PngInfo

from cisbop.duplicates.local_files import write_attributes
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
    """The names of the spare files and of the suggested ones, which must not depend on the dates.

    So must the names of the files that lead groups, if `keep` gives them.
    """

    def advice(*more_sources, keep=None, **options):
        library.index(folder, *more_sources, workers=0)
        paths, answers = sorted(entry.location for entry in library.entries()), []
        for order in (paths, paths[::-1]):
            for age, path in enumerate(order):
                os.utime(path, (1e9 + 99 * age,) * 2)
            found = library.duplicates(**options)
            spare = [location for group in found for location in group.spare]
            suggested = [location for group in found for location in group.suggested]
            assert len(spare + suggested) == len({*spare, *suggested})
            for group in found:
                assert (*group.spare, *group.suggested) in ((), group.locations[1:])
                assert group.keep not in spare
            assert keep is None or names(group.keep for group in found) == [keep]
            answers.append((names(spare), names(suggested)))
        assert answers[0] == answers[1]
        return answers[0]

    return advice


def names(locations):
    return sorted({Path(location).name for location in locations})


LESSER = {
    "half.jpg": lambda image, path: scaled(image, 0.5).save(path, quality=95),
    "small.png": lambda image, path: scaled(image, 0.7).save(path),
    "small.avif": lambda image, path: scaled(image, 0.7).save(path),
    "coarse.jpg": lambda image, path: image.save(path, quality=40),
    "a little coarser.jpg": lambda image, path: image.save(path, quality=72),
    "top quality.jpg": lambda image, path: image.save(path, quality=100),
    "lossy.webp": lambda image, path: image.save(path),
    "converted.heic": lambda image, path: pillow_heif.from_pillow(image).save(path, quality=70),
    "by OpenCV.jpg": lambda image, path: cv2.imwrite(
        path, cv2.resize(np.asarray(image)[..., ::-1], (180, 120), interpolation=cv2.INTER_AREA)
    ),
}


@pytest.mark.parametrize("name", LESSER)
def test_a_lesser_copy_is_suggested_and_never_spare(folder, original, advice, name):
    LESSER[name](original, folder / name)
    assert advice(keep="original.jpg") == ([], [name])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_equal_samples_are_proof(folder, original, advice, suffix):
    original.save(folder / f"unpacked.{suffix}")
    assert advice(keep="original.jpg") == ([f"unpacked.{suffix}"], [])


def test_each_suggestion_has_a_plain_reason(folder, library, original):
    scaled(original, 0.5).save(folder / "half.jpg")
    original.save(folder / "web.webp")
    library.index(folder, workers=0)
    (group,) = library.duplicates()
    assert group.differences[1:] == (
        "same size, saved again as WEBP",
        "144 px copy of a 288 px file",
    )
    assert group.reasons == (None, "saved again", "smaller")


def test_the_twin_of_a_suggested_file_is_spare_by_itself(folder, original, advice):
    scaled(original, 0.5).save(folder / "small.jpg")
    shutil.copy(folder / "small.jpg", folder / "small copy.jpg")
    assert advice() == (["small copy.jpg"], ["small.jpg"])


def retouched(image):
    image = image.copy()
    image.paste(image.crop((100, 100, 106, 106)).point(lambda level: level + 25), (100, 100))
    return image


def smoothed_area(image):
    image = image.copy()
    image.paste(image.crop((90, 60, 150, 120)).filter(ImageFilter.GaussianBlur(1.2)), (90, 60))
    return image


ENLARGED = {
    "enlarged.jpg": lambda image, path: scaled(image, 2).save(path, quality=92),
    "enlarged.png": lambda image, path: scaled(image, 4).save(path, compress_level=1),
    "blocky.png": lambda image, path: image.resize((576, 384), Image.Resampling.NEAREST).save(path),
    "grainy.png": lambda image, path: with_noise(scaled(image, 2), 0).save(path),
}


@pytest.mark.parametrize("name", ENLARGED)
def test_an_enlargement_does_not_lead(folder, original, advice, name):
    ENLARGED[name](original, folder / name)
    assert advice(keep="original.jpg") == ([], [])


EDITS = {
    "lighter or darker": lambda image: brightened(image, 1.08),
    "turned or mirrored": lambda image: image.rotate(90, expand=True),
    "recoloured": lambda image: ImageEnhance.Color(image).enhance(1.08),
    "sharper or softer": lambda image: image.filter(ImageFilter.GaussianBlur(1.8)),
    "squeezed": lambda image: image.resize((image.height,) * 2),
}


@pytest.mark.parametrize("factor", [1, 0.7])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_for_review_with_what_differs(folder, library, original, advice, edit, factor):
    scaled(EDITS[edit](original), factor).save(folder / "edited.jpg", quality=90)
    assert advice() == ([], [])
    (group,) = library.duplicates()
    assert edit in group.differences[1]


@pytest.mark.parametrize(
    "edit", [retouched, smoothed_area, lambda i: i.filter(ImageFilter.SHARPEN)]
)
def test_a_slight_edit_is_neither_spare_nor_suggested(folder, original, advice, edit):
    edit(original).save(folder / "edited.jpg", quality=80)
    assert advice() == ([], [])


@pytest.mark.parametrize("quality", [20, 88])
def test_a_png_of_another_jpeg_does_not_replace_the_original(folder, original, advice, quality):
    recompressed(original, quality).save(folder / "wrapped.png")
    assert advice() == ([], [])


def test_the_only_colour_version_stays_beside_a_larger_grey_one(folder, advice):
    faded = ImageEnhance.Color(SCENE).enhance(0.06)
    faded.convert("L").save(folder / "grey.jpg", quality=95)
    scaled(faded, 0.6).save(folder / "colour.jpg", quality=95)
    assert advice() == ([], [])


@pytest.mark.parametrize(("quality", "suggested"), [(85, ["420.jpg"]), (95, [])])
def test_full_colour_resolution_stays_beside_halved(folder, advice, quality, suggested):
    SCENE.save(folder / "444.jpg", quality=85, subsampling="4:4:4")
    SCENE.save(folder / "420.jpg", quality=quality, subsampling="4:2:0")
    assert advice() == ([], suggested)


def test_a_lossless_original_is_kept_over_its_jpeg(folder, advice):
    SCENE.save(folder / "original.png")
    SCENE.save(folder / "copy.jpg", quality=90)
    assert advice(keep="original.png") == ([], ["copy.jpg"])


def test_of_equal_samples_the_file_that_holds_more_is_kept(folder, advice):
    SCENE.save(folder / "a.png")
    SCENE.save(folder / "a.tif", description="Grandmother")
    assert advice(keep="a.tif") == (["a.png"], [])


def test_samples_are_compared_at_their_full_depth(folder, advice):
    deep = np.asarray(SCENE).astype(np.uint16) * 257
    SCENE.save(folder / "a.tif")
    (folder / "master.tif").write_bytes(tiff(deep, photometric="rgb", description="Master"))
    assert advice(keep="master.tif") == ([], ["a.tif"])
    (folder / "a.tif").unlink()
    (folder / "same.png").write_bytes(imagecodecs.png_encode(deep))
    assert advice(keep="master.tif") == (["same.png"], [])
    (folder / "same.png").write_bytes(imagecodecs.png_encode(deep ^ 1))
    assert advice()[0] == []


def test_a_profile_counts_by_what_it_does_and_not_by_its_name(folder, library, advice):
    srgb = imagecodecs.cms_profile("srgb")
    grey = SCENE.convert("L").convert("RGB")  # It looks the same in a wider space.
    grey.save(folder / "a.png", icc_profile=srgb)
    grey.save(folder / "b.png")
    library.index(folder, workers=0)
    assert [group.reasons[1] for group in library.duplicates()] == ["same pixels"]
    red, green = (srgb.index(name) for name in (b"rXYZ", b"gXYZ"))
    swapped = bytearray(srgb)
    swapped[red], swapped[green] = b"gr"
    assert b"sRGB" in swapped.replace(b"\0", b"")
    grey.save(folder / "a.png", icc_profile=bytes(swapped))
    library.index(folder, workers=0)
    assert [group.spare for group in library.duplicates()] == [()]


@pytest.mark.parametrize("keeps", [True, False])
def test_a_jpeg_from_a_phones_heic_is_suggested_with_or_without_its_profile(folder, advice, keeps):
    notes = {"exif": exif(photo_tags=CAMERA), "icc_profile": imagecodecs.cms_profile("adobergb")}
    pillow_heif.from_pillow(SCENE).save(folder / "phone.heic", quality=60, **notes)
    taken = pillow_heif.open_heif(folder / "phone.heic").to_pillow()
    bare = Image.fromarray(np.asarray(taken))
    bare.save(folder / "sent.jpg", quality=92, **(notes if keeps else {}))
    assert advice(keep="phone.heic") == ([], ["sent.jpg"])


def test_a_copy_that_is_stored_sideways_is_compared_upright(folder, advice):
    SCENE.save(folder / "sideways.jpg", quality=90, exif=exif({0x112: 6}))
    upright = Image.open(folder / "sideways.jpg").transpose(Image.Transpose.ROTATE_270)
    scaled(upright, 0.5).save(folder / "small.jpg")
    upright.save(folder / "upright.png")
    assert advice(keep="sideways.jpg") == (["upright.png"], ["small.jpg"])


def with_segment(data, marker, content):
    return data[:2] + bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content + data[2:]


def with_place():
    tags = Image.Exif()
    tags.get_ifd(0x8825).update({1: "N", 2: (51.0, 30.0, 0.0)})
    return tags.tobytes()


ADDITIONS = {
    "a rating": lambda data: with_segment(
        data, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + XMP.format(5).encode()
    ),
    "a date: “2020-06-01”": lambda data: with_segment(data, 0xE1, shot()),
    "a date: “1999-12-31”": lambda data: with_segment(
        data, 0xE1, exif({0x132: "1999:12:31 23:00:00"})
    ),
    "a place": lambda data: with_segment(data, 0xE1, with_place()),
    "keywords: “parrots”": lambda data: with_segment(
        data, 0xED, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x0c\x1c\2\x19\0\7parrots"
    ),
    "a comment: “Grandmother, 1962”": lambda data: with_segment(data, 0xFE, b"Grandmother, 1962"),
    "data of an unknown kind": lambda data: with_segment(data, 0xE9, b"depth"),
    "damaged metadata": lambda data: with_segment(data, 0xE1, b"Exif\0\0" + bytes(range(40))),
    "a date: “1968-07-20”": lambda data: with_segment(
        data, 0xED, b"Photoshop 3.0\08BIM\4\4\0\0\0\0\0\x0d\x1c\2\x37\0\x0819680720\0"
    ),
    "a video": lambda data: data + b"\0\0\0\x18ftypmp42" + bytes(range(200)),
    "a second picture": lambda data: data + data,
}


@pytest.mark.parametrize("label", ADDITIONS)
def test_what_a_file_holds_besides_its_picture_keeps_it(folder, library, original, advice, label):
    plain = folder / "original.jpg"
    (folder / "more.jpg").write_bytes(ADDITIONS[label](plain.read_bytes()))
    assert advice(keep="more.jpg") == (["original.jpg"], [])

    scaled(original, 0.5).save(folder / "more.jpg")
    (folder / "more.jpg").write_bytes(ADDITIONS[label]((folder / "more.jpg").read_bytes()))
    assert advice() == ([], [])
    assert f"has {label}" in library.duplicates()[0].differences[1]


def png_with(*texts):
    info = PngInfo()
    for text in texts:
        info.add_text(*text)
    return {"format": "PNG", "pnginfo": info}


def faces(*names):
    items = "".join(f'<rdf:li r:Name="{name}" r:x="{x}"/>' for x, name in enumerate(names))
    regions = (
        f'><r:Regions xmlns:r="regions"><rdf:Bag>{items}</rdf:Bag></r:Regions></rdf:Description>'
    )
    return {"format": "JPEG", "xmp": XMP.format(0).replace("/>", regions).encode()}


IPTC_IN_PNG = "Raw profile type iptc", "\niptc\n8\n" + b"\x1c\2\x19\0\3cat".hex()
ONE_HAS_MORE = {
    "has a comment: “first”": (
        png_with(("Comment", "first"), ("Comment", "b")),
        png_with(("Comment", "b")),
    ),
    "has keywords: “cat”": (png_with(IPTC_IN_PNG), png_with()),
    "has other metadata: “Regions: Anna 0”": (faces("Anna", "Bob"), faces("Bob", "Anna")),
}


@pytest.mark.parametrize("note", ONE_HAS_MORE)
def test_no_entry_hides_behind_another(folder, library, note):
    for name, options in zip(("more.png", "other.png"), ONE_HAS_MORE[note], strict=True):
        SCENE.save(folder / name, **options)
    library.index(folder, workers=0)
    library.choose_keeper(folder / "other.png")
    (group,) = library.duplicates()
    assert (group.verdict, note in group.differences[1]) == ("review", True)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "webp"])
def test_a_video_behind_any_format_keeps_its_file(folder, advice, suffix):
    SCENE.save(folder / f"a.{suffix}", lossless=True)
    video = ADDITIONS["a video"]((folder / f"a.{suffix}").read_bytes())
    (folder / f"video.{suffix}").write_bytes(video)
    assert advice(keep=f"video.{suffix}") == ([f"a.{suffix}"], [])


def test_a_cameras_file_is_not_suggested_beside_a_grainy_edit(folder, advice):
    SCENE.save(folder / "camera.jpg", quality=85, exif=exif(photo_tags=CAMERA))
    data = (folder / "camera.jpg").read_bytes()
    grainy = with_noise(with_noise(Image.open(folder / "camera.jpg"), 0), 1)
    grainy.save(folder / "grainy.jpg", quality=98, exif=exif(photo_tags=CAMERA))
    (folder / "camera.jpg").write_bytes(data[:2] + data[20:])  # Cameras write no JFIF segment.
    assert advice() == ([], [])


def test_a_programs_bookkeeping_is_nothing_that_a_person_added(folder, advice):
    SCENE.save(folder / "camera.jpg", quality=95, exif=exif({0x10F: "Maker"}, photo_tags=CAMERA))
    written = {0x10F: "MAKER", 0x131: "Editor 7", 0x132: "2024:01:01 09:00:00", 0x13C: "Laptop"}
    tags = exif(written, photo_tags={0x9003: CAMERA[0x9003]})
    small = scaled(Image.open(folder / "camera.jpg"), 0.5)
    small.save(folder / "web.jpg", exif=tags, xmp=XMP.format(0).encode(), comment="Lavc59.37.100")
    assert advice(keep="camera.jpg") == ([], ["web.jpg"])


def test_files_with_different_ratings_are_both_kept(folder, library):
    for rating in (1, 5):
        SCENE.save(folder / f"{rating}.jpg", xmp=XMP.format(rating).encode())
    library.index(folder, workers=0)
    (group,) = library.duplicates()
    assert (group.verdict, group.differences[1]) == ("review", "has a rating: “5”")


def test_text_and_transparency_keep_a_png(folder, original, advice):
    text = PngInfo()
    text.add_text("parameters", "a prompt")
    original.save(folder / "text.png", pnginfo=text)
    cut_out = original.convert("RGBA")
    ImageDraw.Draw(cut_out).point((0, 0), (*original.getpixel((0, 0)), 250))
    cut_out.save(folder / "alpha.png")
    assert advice() == ([], [])


@pytest.mark.parametrize(
    ("picture", "companion"),
    [
        *(("b.jpg", name) for name in ("b.xmp", "b.jpg.json", "B.MOV", "b.jpg.pp3", "._b.jpg")),
        ("IMG_1.JPG", "IMG_1_HEVC.MOV"),
        ("IMG_2.JPG", "IMG_2_01.JPG.xmp"),
        ("IMG_1234.JPG", "IMG_O1234.AAE"),
        ("IMG_E1234.JPG", "IMG_O1234.AAE"),
        ("PXL_1.RAW-01.COVER.jpg", "PXL_1.RAW-02.ORIGINAL.dng"),
        ("WP_001_Pro.jpg", "WP_001_Pro__highres.dng"),
        ("20200101_HDR.jpg", "20200101_RAW.dng"),
        ("IMG_5678.JPG", "IMG_E5678.MOV"),
        ("Caf\u00e9.jpg", "Cafe\u0301.xmp"),
        ("beach.jpg", "beachnotes.txt"),
    ],
)
def test_of_identical_files_the_one_with_a_companion_is_kept(
    folder, original, advice, picture, companion
):
    shutil.copy(folder / "original.jpg", folder / picture)
    (folder / companion).write_text("{}")
    assert advice(keep=picture) == (["original.jpg"], [])


@pytest.mark.parametrize("other", ["IMG_12.MOV", "IMG_1.png.xmp", "IMG_1 b.xmp"])
def test_another_pictures_companion_keeps_nothing(folder, original, advice, other):
    (folder / "copy").mkdir()
    shutil.copy(folder / "original.jpg", folder / "copy" / "IMG_1.jpg")
    for seed, name in enumerate(("IMG_1.png", "IMG_1 b.jpg"), 1):
        photo(seed).save(folder / "copy" / name)
    (folder / "copy" / other).write_text("{}")
    assert advice(keep="original.jpg") == (["IMG_1.jpg"], [])


def test_a_raw_file_belongs_to_the_picture_that_is_named_most_like_it(folder, original, advice):
    (folder / "original.jpg").rename(folder / "IMG_123 (1).jpg")
    shutil.copy(folder / "IMG_123 (1).jpg", folder / "IMG_123.jpg")
    (folder / "IMG_123.dng").write_text("raw")
    assert advice(keep="IMG_123.jpg") == (["IMG_123 (1).jpg"], [])


def test_a_versions_sidecar_counts_though_its_export_lies_beside_it(folder, original, advice):
    shutil.copy(folder / "original.jpg", folder / "IMG_2.JPG")
    photo(1).save(folder / "IMG_2_01.jpg")
    (folder / "IMG_2_01.JPG.xmp").write_text("{}")
    assert advice(keep="IMG_2.JPG") == (["original.jpg"], [])


def test_tags_in_the_file_system_keep_a_file(folder, original, advice):
    shutil.copy(folder / "original.jpg", folder / "tagged copy.jpg")
    if not write_attributes(folder / "tagged copy.jpg", {"user.xdg.tags": b"holiday"}):
        pytest.skip("this file system has no tags")
    assert advice() == ([], [])


@pytest.mark.parametrize(
    ("name", "why"), [("microscopy", "the oldest"), ("PhotoBackup", "not named as a copy")]
)
def test_only_whole_words_name_a_copy(folder, library, original, name, why):
    shutil.copy(folder / "original.jpg", folder / f"{name}.jpg")
    os.utime(folder / f"{name}.jpg", (1e9, 1e9))
    library.index(folder, workers=0)
    assert [group.why for group in library.duplicates()] == [why]


def test_identical_files_with_different_sidecars_are_both_kept(folder, library, original):
    shutil.copy(folder / "original.jpg", folder / "b.jpg")
    for rating, name in enumerate(("original.xmp", "b.xmp")):
        (folder / name).write_text(XMP.format(rating))
    library.index(folder, workers=0)
    assert [group.spare for group in library.duplicates()] == [()]


def test_a_photo_managers_package_is_a_backup(folder, original, advice):
    inside = folder / "Photos.photoslibrary" / "originals"
    inside.mkdir(parents=True)
    shutil.copy(folder / "original.jpg", inside / "A1.jpeg")
    scaled(original, 0.5).save(inside / "A2.jpeg")
    assert advice(keep="original.jpg") == advice(prefer=inside) == ([], [])


def test_tripod_frames_within_one_second_are_no_copies(folder, library, advice):
    for seed, scene in enumerate([SCENE.filter(ImageFilter.GaussianBlur(0.8)), SCENE, SCENE]):
        with_noise(scene, seed).save(folder / f"{seed}.jpg", quality=90, exif=shot())
    assert (advice(), library.duplicates()) == (([], []), [])


def test_a_backup_is_spare_only_on_the_side_that_is_not_preferred(
    folder, library, original, advice, other_drive
):
    shutil.copy2(folder / "original.jpg", other_drive / "twin.jpg")
    assert advice(other_drive, prefer=folder) == (["twin.jpg"], [])
    assert advice(prefer=other_drive) == (["original.jpg"], [])
    (group,) = library.duplicates()
    assert (group.spare, group.differences[1]) == ((), "a backup on another drive")
    scaled(original, 0.5).save(other_drive / "twin.jpg")
    assert advice(other_drive) == advice(prefer=other_drive) == ([], [])


@pytest.mark.parametrize(
    ("name", "keep", "verdicts"),
    [
        ("annotated", "tagged.jpg", (["plain.jpg"], [])),
        ("motion", "moving.jpg", (["still.jpg"], [])),
        ("managed", "hats.jpg", ([], [])),
        ("dark-copy", "sky.jpg", ([], ["sky_small.jpg"])),
    ],
)
def test_the_reported_cases(data, folder, advice, name, keep, verdicts):
    shutil.copytree(data / "reports" / name, folder / name, copy_function=shutil.copyfile)
    assert advice(keep=keep) == verdicts


def test_the_reported_still_stays_with_its_video(data, folder, library):
    shutil.copytree(data / "reports" / "companion", folder / "x", copy_function=shutil.copyfile)
    library.index(folder, workers=0)
    assert [Path(group.keep).parent.name for group in library.duplicates()] == ["phone"]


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
    assert advice(keep="twin copy.jpg") == (["original.jpg"], [])
    assert b".jpg" not in (library.folder / "decisions.sqlite").read_bytes()
    library.clear_decisions()
    assert advice(keep="original.jpg") == (["twin copy.jpg"], ["tiny.jpg"])


def test_choosing_a_lesser_copy_does_not_make_the_original_spare(folder, library, original, advice):
    scaled(original, 0.5).save(folder / "small.jpg")
    library.index(folder, workers=0)
    library.choose_keeper(folder / "small.jpg")
    assert advice(keep="small.jpg") == ([], [])


def test_an_enlargement_with_the_notes_and_a_new_recorded_size_is_no_camera_file(folder, advice):
    unsized = {tag: value for tag, value in CAMERA.items() if tag < 0xA000}
    SCENE.save(folder / "original.jpg", quality=90, exif=exif(photo_tags=unsized))
    larger = with_noise(scaled(Image.open(folder / "original.jpg"), 2), 0)
    resized = exif(photo_tags=CAMERA | {0xA002: 576, 0xA003: 384})
    larger.save(folder / "larger.jpg", quality=95, exif=resized)
    assert advice() == ([], [])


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
    assert advice() == ([], [])
