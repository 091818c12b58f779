"""Folding, and taking pictures out of a library: as copies, as an archive and as links."""

import io
import os
import shutil
import tracemalloc
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import cisbop
from cisbop.library import picture_files
from cisbop.library.picture_files import File, Taken
from tests.copying import scaled, shot, with_noise
from tests.decoding.samples import exif
from tests.photos import photo, write_photos

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege on Windows")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def cards(library, tmp_path):
    """Two folders that each have an IMG_1.jpg, with sidecars."""
    paths = [tmp_path.resolve() / "photos" / card / "IMG_1.jpg" for card in "ab"]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        photo(seed, (600, 400)).save(path, exif=exif({0x112: 6, 0x110: "A camera"}))
        path.with_suffix(".xmp").write_text(f"<edits of='{seed}'/>")
    paths[0].with_name("IMG_1.jpg.pp3").write_text("RawTherapee's")
    paths[0].with_name("IMG_12.xmp").write_text("another picture's")
    paths[0].with_name("IMG_1 notes.json").write_text("no sidecar")
    library.index(tmp_path / "photos", workers=0)
    return paths


def test_the_best_file_takes_the_place_of_its_copies(library, tmp_path):
    paths = write_photos(folder := tmp_path.resolve() / "photos", 12, size=(288, 192))
    for path in paths:
        scaled(Image.open(path), 0.6).save(folder / f"0 small {path.name}")
    library.index(folder, workers=0)
    hits = library.search(photo(40), 8, fold=True)
    plain = [hit.location[-7:] for hit in library.search(photo(40), 24)]
    assert [hit.location for hit in hits] == [str(folder / name) for name in dict.fromkeys(plain)][
        :8
    ]
    assert [hit.rank for hit in hits] == [*range(1, 9)]
    assert [entry.location for entry in library.list(fold=True)] == [*map(str, paths)]
    assert library.list(fold=True, n=2, offset=3) == library.list(fold=True)[3:5]


def test_frames_and_screenshots_that_differ_are_no_copies(library, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for second in range(3):
        frame = with_noise(photo(4, (600, 400)), second)
        frame.save(folder / f"frame {second}.jpg", quality=90, exif=shot(f"10:00:0{second}"))
    for name, total in (("before", "12.50"), ("after", "72.80")):
        screen = Image.new("RGB", (1200, 800), "white")
        screen.paste(photo(5, (600, 400)), (40, 40))
        ImageDraw.Draw(screen).text((700, 300), f"Total: {total}", "black")
        screen.save(folder / f"{name}.png")
    shutil.copy(folder / "after.png", folder / "after again.png")
    library.index(folder, workers=0)
    assert sorted(map(len, library.fold(library.list()))) == [1, 1, 1, 1, 2]


def test_copies_keep_their_own_sidecars_and_overwrite_nothing(library, cards, tmp_path):
    (out := tmp_path / "out").mkdir()
    (out / "img_1.XMP").write_text("someone else's")
    expected = {
        "img_1.XMP": b"someone else's",
        "IMG_1 (2).jpg": cards[0].read_bytes(),
        "IMG_1 (2).xmp": b"<edits of='0'/>",
        "IMG_1 (2).jpg.pp3": b"RawTherapee's",
        "IMG_1 (3).jpg": cards[1].read_bytes(),
        "IMG_1 (3).xmp": b"<edits of='1'/>",
    }
    for _ in range(2):
        copied = library.copy_to(out, cards)
        assert copied == ([out / "IMG_1 (2).jpg", out / "IMG_1 (3).jpg"], [])
        assert contents(out) == expected
    assert copied.files[0].stat().st_mtime == pytest.approx(cards[0].stat().st_mtime, abs=1)


@pytest.mark.parametrize("order", [1, -1])
def test_a_versions_sidecar_never_lands_beside_another_picture(library, cards, tmp_path, order):
    cards[0].with_name("IMG_1_01.jpg.xmp").write_text("a second version")
    other = cards[1].rename(cards[1].with_name("IMG_1_01.jpg"))
    other.with_name("IMG_1_01.jpg.xmp").write_text("the other's")
    library.index(workers=0)
    one, two = library.copy_to(tmp_path / "out", [cards[0], other][::order]).files[::order]
    assert one.with_name(f"{one.stem}_01.jpg.xmp").read_text() == "a second version"
    assert two.with_name(f"{two.name}.xmp").read_text() == "the other's"


def test_new_edits_are_copied_beside_the_old_ones(library, cards, tmp_path):
    library.copy_to(tmp_path / "out", cards[:1])
    cards[0].with_suffix(".xmp").write_text("later")
    (copy,) = library.copy_to(tmp_path / "out", cards[:1]).files
    assert (copy.name, copy.with_suffix(".xmp").read_text()) == ("IMG_1 (2).jpg", "later")


def test_the_file_with_edits_leads_its_twin_and_an_enlargement(library, tmp_path):
    (path,) = write_photos(folder := tmp_path.resolve() / "photos", 1, 4, size=(288, 192))
    photo(4, (288, 192)).save(path, quality=98)
    scaled(Image.open(path), 1.5).save(folder / "0 large.jpg", quality=60)
    shutil.copy(path, folder / "work.jpg")
    (folder / "work.jpg.pp3").touch()
    os.utime(path, (0, 0))
    library.index(folder, workers=0)
    assert [entry.location for entry in library.list(fold=True)] == [str(folder / "work.jpg")]
    # Were the large file the oldest, the others would be its exports.
    os.utime(path)
    os.utime(folder / "0 large.jpg", (0, 0))
    assert [entry.location for entry in library.list(fold=True)] == [str(folder / "0 large.jpg")]


@needs_links
def test_an_album_keeps_edits_and_sidecars_through_a_move_and_back(library, tmp_path):
    (kept,), (spare,) = (write_photos(tmp_path.resolve() / "photos" / at, 1) for at in "ab")
    for path in (kept, spare):
        path.with_name("000.jpg.pp3").write_text("the same")
    library.index(tmp_path / "photos", workers=0)
    cisbop.link_to(album := tmp_path / "album", [str(spare)])
    (album / "001-000.xmp").write_text("made here")
    library.move_spares(library.duplicates(prefer=kept.parent), tmp_path / "aside")
    for path in (kept, spare):
        assert (album / "001-000.jpg.pp3").readlink() == path.with_name("000.jpg.pp3")
        assert (album / "001-000.xmp").read_text() == "made here"
        library.restore(tmp_path / "aside")


def test_two_files_of_one_shot_stay_a_pair(library, cards, tmp_path):
    photo(0).save(other := cards[0].with_suffix(".tif"))
    library.index(workers=0)
    library.copy_to(tmp_path / "out", [cards[1], cards[0], other])
    names = {name for name in contents(tmp_path / "out") if "(" in name}
    assert names == {f"IMG_1 (2).{end}" for end in ("jpg", "tif", "xmp", "jpg.pp3")}


def test_jpegs_are_upright_and_bare(library, cards, tmp_path):
    library.put("sku/1.red", photo(9))
    copied = library.copy_to(tmp_path / "out", [*cards, "item:sku/1.red"], size=300)
    assert set(contents(tmp_path / "out")) == {"IMG_1.jpg", "IMG_1 (2).jpg", "sku_1.red.jpg"}
    with Image.open(copied.files[0]) as image:
        assert (image.size, dict(image.getexif())) == ((200, 300), {})


@pytest.mark.parametrize("size", [None, 100])
def test_what_is_away_or_changed_is_named(run, library, cards, tmp_path, size):
    photo(3).save(kept := cards[0].with_name("kept.jpg"))
    library.index(workers=0)
    cards[0].unlink()
    photo(7).save(cards[1])
    options = ["--library", library.folder, *(["--size", size] if size else [])]
    outcome = run("list", "--copy-to", tmp_path / "out", *options)
    assert (outcome.code, [*contents(tmp_path / "out")]) == (1, [kept.name])
    assert f"left out {cards[0]}: it is offline" in outcome.err
    assert f"left out {cards[1]}: has changed" in outcome.err


def test_an_archive_holds_the_same_files_and_names_what_it_lacks(library, cards, tmp_path):
    library.copy_to(tmp_path / "out", cards[:1])
    cards[1].unlink()
    taken = picture_files.take([*map(library.entry, cards)], None, library.folder)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(picture_files.zipped(taken))))
    found = {name: archive.read(name) for name in archive.namelist()}
    assert found.pop("NOT INCLUDED.txt").decode().startswith(f"{cards[1]}: it is offline")
    assert found == contents(tmp_path / "out")


@given(st.lists(st.text("aA.é/\\ (2)\udcff", max_size=5), max_size=8))
def test_any_names_give_each_picture_a_plain_name_of_its_own(names):
    parts = map(picture_files.stem_and_suffix, names)
    taken = (
        Taken(stem, at, [File(suffix, b"%d" % at, 0)]) for at, (stem, suffix) in enumerate(parts)
    )
    archive = zipfile.ZipFile(io.BytesIO(b"".join(picture_files.zipped(taken))))
    given = archive.namelist()
    assert [archive.read(name) for name in given] == [b"%d" % at for at in range(len(names))]
    assert len({name.casefold() for name in given}) == len(names)
    assert not any(name.startswith(".") or {"/", "\\"} & set(name) for name in given)


def test_an_archive_is_never_held_whole():
    taken = (Taken("a", at, [File(".jpg", bytes(1_000_000), 0)]) for at in range(100))
    tracemalloc.start()
    size = sum(map(len, picture_files.zipped(taken)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert size > 100_000_000 > 15 * peak


@needs_links
def test_edits_in_an_album_stay_with_their_picture(cards, tmp_path):
    album, (first, second) = tmp_path / "album", map(str, cards)
    cisbop.link_to(album, [first])
    assert (album / "001-IMG_1.xmp").readlink() == cards[0].with_suffix(".xmp")
    (album / "001-IMG_1.jpg.xmp").write_text("darktable's")
    (album / "001-IMG_1.xmp").unlink()
    (album / "001-IMG_1.xmp").write_text("saved in place of the link")
    cisbop.link_to(album, [second])
    assert set(contents(album)) == {".cisbop-links", "001-IMG_1.jpg", "001-IMG_1.xmp"}
    assert (album / "001-IMG_1.xmp").read_text() == "<edits of='1'/>"
    cisbop.link_to(album, [second, first])
    assert (album / "002-IMG_1.jpg.xmp").read_text() == "darktable's"
    assert (album / "002-IMG_1.xmp").read_text() == "saved in place of the link"
    assert all(path.is_file() for path in album.iterdir())


def test_an_unplugged_drive_shows_pictures_that_were_never_looked_at(library, cards, tmp_path):
    (tmp_path / "photos").rename(tmp_path / "away")
    assert Image.open(io.BytesIO(library.preview(cards[1]))).size == (200, 300)
    assert Image.open(io.BytesIO(library.preview(cards[1], 90))).size == (60, 90)


def test_reading_again_keeps_the_previews_that_are_missing(library, cards):
    shutil.rmtree(library.folder / "cache")
    assert library.index(reread=True, workers=0).updated == 0
    cards[0].unlink()
    assert library.preview(cards[0])
