"""The library, the decisions and the moved files that version 0.2.0 wrote."""

import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

import cisbop
from tests.store.released import (
    RECORDED_0_2,
    RELEASED_0_2,
    assert_answers_as_recorded,
    copy_library,
    copy_moved_files,
    copy_with_pictures,
    moved,
    sha256,
)


@pytest.fixture
def old(tmp_path):
    with cisbop.Library(copy_with_pictures(tmp_path, RELEASED_0_2)) as library:
        yield library


def assert_twins(library, recorded, folder):
    groups = [group for group in library.duplicates() if len(set(group.hashes)) == 1]
    assert {(group.keep, *group.locations): list(group.spare) for group in groups} == {
        tuple(moved(at, folder) for at in (each["keep"], *each["locations"])): [
            moved(at, folder) for at in each["spare"]
        ]
        for each in recorded
    }


def assert_restored(report, batches, folder):
    """The files of these batches are back with their bytes and dates, and no others are."""
    files = [each for each in RECORDED_0_2["moved"] if each["batch"] in batches]
    expected = {moved(f["location"], folder): (f["sha256"], f["modified"]) for f in files}
    assert report.left == {}
    assert expected == {
        str(path): (sha256(path.read_bytes()), path.stat().st_mtime_ns)
        for path in (folder / "photos" / "backup").iterdir()
    }


def test_the_library_answers_as_it_did_without_any_of_its_files(tmp_path):
    with cisbop.Library(copy_library(tmp_path, RELEASED_0_2)) as library:
        assert_answers_as_recorded(library, RELEASED_0_2, RECORDED_0_2)
        status, recorded = asdict(library.status()), RECORDED_0_2["status"]
        assert library.check() == []
    for name in ("pictures", "items", "sources", "cues"):
        assert status[name] == recorded[name]


def test_so_it_does_after_an_index_with_the_drive_still_unplugged(old, tmp_path):
    report = old.index(workers=0)
    assert (report.added, report.removed, report.skipped) == (0, 0, [])
    assert report.offline == [str(tmp_path / "drive")]
    assert_answers_as_recorded(old, RELEASED_0_2, RECORDED_0_2, tmp_path)
    assert old.check() == []


def test_the_next_index_reads_the_details_again_and_runs_no_model(tmp_path):
    folder, models = copy_with_pictures(tmp_path, RELEASED_0_2), []
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db, db:
        db.execute("UPDATE details SET lens = 'misread'")
    with cisbop.Library(folder) as library:
        assert library.count("lens=misread").pictures == len(library)
        library.index(workers=0, on_backfill=models.append)
        left = {
            entry.key or Path(entry.location).parent.name for entry in library.list("lens=misread")
        }
        assert library.index(workers=0).updated == 0
    assert (left, models) == ({"drive", "sku-1", "shop/sku 2"}, [])


def test_the_feed_still_governs_its_own_items_and_no_others(old, tmp_path):
    (tmp_path / "shop" / "products.csv").write_text("key,picture,price\nfed-1,011.jpg,9.5\n")
    assert old.index(workers=0).removed == 1
    prices = {entry.key: entry.metadata["price"] for entry in old.entries() if entry.key}
    assert prices == {"fed-1": 9.5, "sku-1": 12.5, "shop/sku 2": 30}


@pytest.mark.parametrize("indexes", [False, True])
def test_the_decisions_still_apply(old, tmp_path, indexes):
    if indexes:
        old.index(workers=0)
    assert_twins(old, RECORDED_0_2["twins"], tmp_path)
    groups = [set(group.locations) for group in old.duplicates()]
    for pair in RECORDED_0_2["not_copies"]:
        assert not any(group >= {moved(at, tmp_path) for at in pair} for group in groups)
    assert old.count_decisions() == 3
    old.clear_decisions()
    assert_twins(old, RECORDED_0_2["twins_undecided"], tmp_path)


def test_every_moved_file_is_restored(tmp_path):
    folder = copy_moved_files(tmp_path, RELEASED_0_2)
    origins = [moved(each["location"], tmp_path) for each in RECORDED_0_2["moved"]]
    assert cisbop.Library.moved_files(folder).locations == origins
    assert_restored(cisbop.Library.restore(folder), {1, 2}, tmp_path)
    assert cisbop.Library.moved_files(folder).locations == []
    assert not (folder / "photos").exists()


@pytest.mark.parametrize(("batch", "names"), [(1, {"002.jpg"}), (2, {"003.jpg", "003.xmp"})])
def test_one_batch_is_restored_alone_and_the_other_later(tmp_path, batch, names):
    folder = copy_moved_files(tmp_path, RELEASED_0_2)
    report = cisbop.Library.restore(folder, batch)
    assert {Path(location).name for location in report.locations} == names
    assert_restored(report, {batch}, tmp_path)
    assert_restored(cisbop.Library.restore(folder), {1, 2}, tmp_path)


def test_newer_details_count_as_unread_until_an_index_has_read_them(old):
    files = sum(entry.key is None for entry in old.entries())
    assert (old.count("iso>100").unread, old.count("camera~a").unread) == (files, 0)
    old.index(workers=0)
    unplugged = sum(not (each.key or Path(each.location).exists()) for each in old.entries())
    assert old.count("caption~a").unread == old.status().unread == unplugged < files
