import errno
import os
import shutil
import sys

import pytest

import cisbop
from cisbop.errors import LibraryError
from cisbop.pictures import sources
from tests.photos import photo, write_photos
from tests.servers import ftp_server, http_server

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX names and links")


@pytest.fixture
def photos(tmp_path):
    write_photos(tmp_path / "photos", 4)
    return tmp_path / "photos"


def test_a_second_run_reads_only_what_changed(index, photos, monkeypatch):
    (photos / "film.mp4").write_bytes(b"\0\0\0\x18ftypmp42" + bytes(99))
    assert index(photos) == {"added": 4}
    reads, read = [], sources.read
    monkeypatch.setattr(sources, "read", lambda at, **how: reads.append(at) or read(at, **how))
    assert (index(), reads) == ({"unchanged": 4}, [])
    photo(50).save(photos / "001.jpg")
    (photos / "002.jpg").unlink()
    os.utime(photos / "003.jpg", (1, 1))
    assert index() == {"updated": 1, "removed": 1, "unchanged": 2}
    assert reads == [str(photos / "001.jpg"), str(photos / "003.jpg")]


def test_moved_pictures_keep_their_ids_and_are_not_decoded(index, library, photos, decoded):
    index(photos)
    ids = [entry.id for entry in library.entries()]
    (photos / "2019").mkdir()
    for path in photos.glob("*.jpg"):
        shutil.copyfile(path, photos / "2019" / f"IMG_{path.name}")
        path.unlink()
    assert (index(), len(decoded)) == ({"moved": 4}, 4)
    assert [entry.id for entry in library.entries()] == ids


def test_a_picture_that_comes_back_is_not_decoded(index, photos, tmp_path, decoded):
    index(photos)
    (photos / "000.jpg").rename(tmp_path / "bin.jpg")
    assert index() == {"removed": 1, "unchanged": 3}
    (tmp_path / "bin.jpg").rename(photos / "back.jpg")
    assert (index(), len(decoded)) == ({"added": 1, "unchanged": 3}, 4)


def test_a_renamed_source_moves_and_may_move_back(index, library, photos, tmp_path, held, decoded):
    index(photos)
    photos.rename(tmp_path / "F")
    assert index(tmp_path / "F") == {"moved": 4}
    assert index() == {"unchanged": 4}
    assert [source.location for source in library.status().sources] == [str(tmp_path / "F")]
    (tmp_path / "F").rename(photos)
    assert index() == {"moved": 4}
    assert (held(), len(decoded)) == ([f"photos/00{n}.jpg" for n in range(4)], 4)


def test_a_source_moved_into_another_does_not_double(index, photos, tmp_path):
    write_photos(tmp_path / "archive", 2, first=10)
    index(photos, tmp_path / "archive")
    photos.rename(tmp_path / "archive" / "photos")
    assert index() == {"moved": 4, "unchanged": 2}


def test_a_picture_moves_between_sources_when_only_one_is_refreshed(index, photos, tmp_path):
    write_photos(tmp_path / "archive", 2, first=10)
    index(photos, tmp_path / "archive")
    (photos / "000.jpg").rename(tmp_path / "archive" / "best.jpg")
    assert index(tmp_path / "archive") == {"moved": 1, "unchanged": 2}
    assert index() == {"unchanged": 6}


def test_copies_from_an_unplugged_drive_take_nothing_from_it(index, photos, tmp_path, held):
    index(photos)
    write_photos(tmp_path / "laptop", 1)
    photos.rename(tmp_path / "unplugged")
    assert index(tmp_path / "laptop") == {"added": 1}
    assert len(held()) == 5


def test_a_backup_beside_its_original_is_no_move(index, photos, tmp_path):
    index(photos)
    assert index(shutil.copytree(photos, tmp_path / "backup")) == {"added": 4}


def test_overlapping_sources_give_one_entry_a_file(index, library, photos, held):
    write_photos(photos / "best", 2, first=10)
    assert index(photos, photos / "best", photos / "000.jpg") == {"added": 6}
    (photos / "best" / "010.jpg").unlink()
    assert index(photos / "best") == {"removed": 1, "unchanged": 1}
    assert library.forget(photos) == 3
    assert held() == ["photos/000.jpg", "photos/best/011.jpg"]


@pytest.mark.parametrize("leaves_mount_point", [True, False])
def test_an_unmounted_drive_keeps_its_entries(index, library, photos, tmp_path, leaves_mount_point):
    index(photos)
    photos.rename(tmp_path / "unplugged")
    if leaves_mount_point:
        photos.mkdir()
    assert (index(), len(library)) == ({"offline": [str(photos)]}, 4)
    assert list(library.status().sources[0].offline) == [str(photos)]
    shutil.copytree(tmp_path / "unplugged", photos, dirs_exist_ok=True)
    assert (index(), library.status().sources[0].offline) == ({"unchanged": 4}, {})


def test_an_unreadable_subfolder_keeps_its_entries(index, library, photos, monkeypatch):
    write_photos(photos / "private", 2, first=10)
    index(photos)
    scandir = os.scandir

    def refusing(path):  # Permissions would not stop root.
        if path == str(photos / "private"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert (index(), len(library)) == ({"unchanged": 4, "offline": [str(photos / "private")]}, 6)


@posix_only
def test_links_give_no_second_picture_and_a_linked_drive_may_go_offline(index, photos, tmp_path):
    write_photos(tmp_path / "drive", 2, first=10)
    links = {"loop": photos, "again.jpg": photos / "000.jpg", "drive": tmp_path / "drive"}
    for name, target in (links | {"dead": tmp_path / "never"}).items():
        (photos / name).symlink_to(target)
    assert index(photos) == {"added": 6}
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    assert index() == {"unchanged": 4, "offline": [str(tmp_path / "drive")]}


def test_a_mistyped_source_is_reported_and_not_kept(index, library, tmp_path):
    assert index(tmp_path / "typo") == {"offline": [str(tmp_path / "typo")]}
    assert library.status().sources == []


def test_a_skipped_file_is_reported_until_it_is_mended(index, library, photos):
    whole = (photos / "000.jpg").read_bytes()
    index(photos)
    (photos / "000.jpg").write_bytes(whole[:2000])
    report = index()
    (skipped,) = library.status().skipped
    assert skipped.location == str(photos / "000.jpg")
    assert report == {"removed": 1, "unchanged": 3, "skipped": [vars(skipped)]}
    assert index() == {"unchanged": 3, "skipped": [vars(skipped)]}
    (photos / "000.jpg").write_bytes(whole)
    assert (index(), library.status().skipped) == ({"added": 1, "unchanged": 3}, [])


def test_exclusions_hold_until_they_are_cleared(index, photos):
    assert index(photos, exclude="000.*") == {"added": 3}
    assert index(exclude=["*.jpg"]) == {"removed": 3}
    assert index(photos) == {}
    assert index(exclude="") == {"added": 4}


def test_a_library_among_the_pictures_does_not_index_its_previews(photos):
    with cisbop.Library(photos / "library") as library:
        library.index(photos, workers=0)
        library.preview(1)
        assert library.index(workers=0).added == 0


def test_a_study_among_the_pictures_does_not_add_its_stimuli(index, run, library, photos):
    index(write_photos(photos, 20)[0].parent)
    (photos / "design.toml").write_text("trials = 4\n[[series]]\nranks = [1, 5]\ndistractor = 3")
    options = ["--design", photos / "design.toml", "--library", library.folder]
    assert run("study", "create", photos / "study", *options).code == 0
    assert index() == {"unchanged": 20}


def test_each_line_of_a_list_becomes_a_source(index, library, photos, tmp_path):
    (tmp_path / "list.txt").write_text(f"{photos / '000.jpg'}\n\n{photos / '001.jpg'}\n")
    assert (index(tmp_path / "list.txt"), len(library.status().sources)) == ({"added": 2}, 2)
    (tmp_path / "list.txt").write_text("\n")
    with pytest.raises(LibraryError, match="lists no locations"):
        index(tmp_path / "list.txt")


@pytest.mark.parametrize("serve", [http_server, ftp_server])
def test_a_server_is_downloaded_once_and_its_password_never_stored(library, photos, serve):
    with serve(photos, login=("ann", "hunter2")) as server:
        url = server.url.replace("://", "://ann:hunter2@")
        assert library.index(url, workers=1).added == 4
        assert library.index(url, workers=1).unchanged == 4
        assert set(server.downloads.values()) == {1}
    report = library.index()
    assert (report.offline, len(library)) == ([server.url], 4)
    stored = [path.read_bytes() for path in library.folder.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in text for text in [*stored, repr(report).encode()])


def tint(version):
    def compute(batch):
        return [picture.mean(axis=(0, 1)) * version for picture in batch]

    return cisbop.register(cisbop.Cue("tint", 3, compute, version=version))


def test_a_new_cue_or_version_is_filled_in_by_the_next_run(index, library, photos, own_cues):
    index(photos)
    tint(1)
    with pytest.raises(LibraryError, match="no cue tint: run `cisbop index --cues tint`"):
        library.search(1, cues="tint")
    assert index() == {"updated": 4}
    first = library.vectors(1)["tint"]
    tint(2)
    with pytest.raises(LibraryError, match="version 1 of the cue tint"):
        library.search(1, cues="tint")
    assert index() == {"updated": 4}
    assert library.vectors(1)["tint"] == pytest.approx(2 * first)
    assert len(list((library.folder / "vectors").glob("tint-*"))) == 1


def test_pictures_without_a_cue_are_left_out_until_they_have_it(
    index, library, photos, own_cues, monkeypatch
):
    tint(1)
    index(photos)
    monkeypatch.setattr("cisbop.vision.registry._registered", {})
    write_photos(photos, 2, first=10)
    assert index() == {"added": 2, "unchanged": 4}
    tint(1)
    query = cisbop.Query(like=(1,), cues="tint")
    assert (len(library.search(query)), library.lacking(query), len(library.search(1))) == (3, 2, 5)
    assert library.status().cues["tint"].missing == 2
    assert index() == {"updated": 2, "unchanged": 4}
    assert len(library.search(query)) == 5


def test_a_cue_that_cannot_run_is_not_taken_on(index, library, photos, own_cues):
    index(photos)
    cisbop.register(cisbop.Cue("wrong", 2, lambda batch: [[1]], model=True))
    with pytest.raises(cisbop.CisbopError, match="shape"):
        index(cues="wrong")
    assert index() == {"unchanged": 4}


def test_a_model_runs_once_in_the_coordinator_and_is_never_swapped_unasked(
    library, photos, own_cues
):
    def model(version):
        where = lambda batch: [[os.getpid()]] * len(batch)  # noqa: E731
        cisbop.register(cisbop.Cue("model", 1, where, version=version, size=48, model=True))

    model("a")
    library.index(photos, workers=1)
    assert "model" not in library.status().cues
    assert library.index(cues="model", workers=1).updated == 4
    assert library.vectors(1)["model"] == os.getpid()
    model("b")
    with pytest.raises(LibraryError, match="another model"):
        library.index()
    assert library.index(cues="model", workers=0).updated == 4
