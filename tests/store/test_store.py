import sqlite3
import sys
from contextlib import closing

import pytest

import cisbop
from cisbop.errors import LibraryError
from tests.photos import photo, write_photos
from tests.store.traces import all_bytes


def test_a_newer_format_is_refused_with_the_remedy(filled):
    with closing(sqlite3.connect(filled.folder / "catalogue.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    with pytest.raises(LibraryError, match=r"format 99.*upgrade cisbop"):
        cisbop.Library(filled.folder)


def test_a_library_keeps_its_display_and_refuses_another(tmp_path):
    paths = write_photos(tmp_path / "photos", 4)
    with cisbop.Library(tmp_path / "library", display="srgb") as library:
        library.index(tmp_path / "photos", workers=0)
    with cisbop.Library(tmp_path / "library") as library:
        hit = library.search(photo(9), 1, cues="luminance")[0]
        assert hit.location in map(str, paths)
    expected = cisbop.compare(photo(9), hit.location, "luminance", display="srgb")
    assert hit.cues["luminance"].distance == expected["luminance"]
    with pytest.raises(LibraryError, match=r"another display \(srgb\).*new library"):
        cisbop.Library(tmp_path / "library", display="linearised")


def test_a_folder_of_other_files_never_becomes_a_library(tmp_path):
    paths = write_photos(tmp_path / "photos" / "vectors", 2)
    with pytest.raises(LibraryError, match="holds other files"):
        cisbop.Library(tmp_path / "photos").index(tmp_path / "photos")
    assert sorted((tmp_path / "photos").rglob("*")) == [paths[0].parent, *paths]


def test_another_programs_catalogue_is_left_alone(tmp_path):
    paths = write_photos(tmp_path / "other" / "vectors", 1)
    with closing(sqlite3.connect(tmp_path / "other" / "catalogue.sqlite")) as db:
        db.execute("CREATE TABLE logos (name)")
    with pytest.raises(LibraryError, match="another program's"):
        cisbop.Library(tmp_path / "other").index(paths)
    assert paths[0].exists()


def test_a_library_that_cannot_be_written_is_searched_in_place(filled, read_only):
    expected = filled.search(1)
    filled.close()
    before = sorted(filled.folder.iterdir())
    with read_only(filled.folder):
        assert (filled.search(1), filled.status().pictures) == (expected, 6)
    assert sorted(filled.folder.iterdir()) == before


@pytest.mark.skipif(sys.platform == "win32", reason="an open folder cannot be renamed")
def test_a_folder_that_is_swapped_for_a_new_library_is_noticed(filled, tmp_path):
    new = cisbop.Library(tmp_path / "new")
    new.create()
    assert len(new) == 0  # While it is open, its commits stay in the write-ahead log.
    new.index(write_photos(tmp_path / "others", 3, first=10), workers=0)
    assert len(filled) == 6
    filled.folder.rename(tmp_path / "old")
    assert len(filled) == 6
    new.folder.rename(filled.folder)
    assert (len(filled), len(filled.search(1))) == (3, 2)
    assert (filled.folder / "catalogue.sqlite-wal").stat().st_size > 0
    new.close()


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges")
def test_a_link_that_comes_to_point_at_another_library_is_followed(filled, tmp_path):
    with cisbop.Library(tmp_path / "new") as new:
        new.put("a", photo(1))
    (tmp_path / "current").symlink_to(filled.folder)
    with cisbop.Library(tmp_path / "current") as library:
        assert len(library) == 6
        (tmp_path / "next").symlink_to(new.folder)
        (tmp_path / "next").replace(tmp_path / "current")
        assert (len(library), library.folder, library.delete("a")) == (1, new.folder, True)


def test_an_old_sqlite_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(LibraryError, match=r"needs 3\.35 or later"):
        cisbop.Library(tmp_path / "library")


def test_litter_or_a_lingering_reader_does_not_stop_forget(filled, tmp_path):
    (filled.folder / "cache" / ".DS_Store").touch()
    entries = filled.entries()
    location = next(entries).location
    assert filled.forget(tmp_path / "photos") == 6
    assert location.encode() not in all_bytes(filled.folder)


def test_a_damaged_catalogue_is_named(filled):
    (filled.folder / "catalogue.sqlite").write_bytes(b"rubbish" * 999)
    with pytest.raises(LibraryError, match=r"catalogue .* is damaged"):
        cisbop.Library(filled.folder)


def test_forgetting_the_last_source_leaves_an_empty_library(filled, tmp_path):
    assert filled.forget(tmp_path / "photos") == 6
    assert filled.search(photo(9)) == []
    assert filled.index(tmp_path / "photos", workers=0).added == 6
