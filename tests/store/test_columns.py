"""A filter gives what a new process would, whatever has changed since its fields were loaded."""

import shutil
import sqlite3
from contextlib import closing
from random import Random

import pytest

import cisbop
from cisbop.store import columns
from tests.photos import photo, write_photos

CONDITIONS = [
    "price<5",
    "price=2",
    "tags=a",
    "tags~B",
    "name~1",
    "width>30",
    "key!=k3",
    "bytes>900",
]


def passing(library):
    return [[entry.id for entry in library.list(condition)] for condition in CONDITIONS]


def as_new(library):
    with cisbop.Library(library.folder) as anew:
        return passing(anew)


@pytest.fixture
def shop(library, tmp_path):
    write_photos(tmp_path / "photos", 6, size=(32, 24))
    library.index(tmp_path / "photos", workers=0)
    library.put("kept", photo(9, (24, 16)), {"price": 2.0, "tags": ["a"]})
    return library


@pytest.mark.parametrize("kept", [3, 4096])
def test_filters_follow_every_kind_of_change(shop, tmp_path, monkeypatch, kept):
    monkeypatch.setattr("cisbop.store.writer._CHANGES_KEPT", kept)
    random, folder = Random(kept), tmp_path / "photos"
    for step in range(24):
        key = f"k{random.randrange(4)}"
        metadata = {"price": random.randrange(9), "tags": random.sample("abc", step % 3)}
        if step % 4 == 0:
            shop.put(key, photo(step, (random.randrange(20, 40), 16)), metadata)
        elif step % 4 == 1:
            shop.set_metadata("kept", metadata)
        elif step % 4 == 2:
            shop.delete(key)
        else:
            first, second, *_ = sorted(folder.iterdir())
            first.rename(folder / f"moved {step}.jpg")
            photo(step, (random.randrange(20, 40), 16)).save(second)
            shop.index(workers=0)
        assert passing(shop) == as_new(shop)


def test_a_change_reads_only_its_own_files(shop, monkeypatch):
    passing(shop)
    sizes, column = [], columns.Column
    monkeypatch.setattr(
        columns,
        "Column",
        lambda ids, *rest, **more: sizes.append(len(ids)) or column(ids, *rest, **more),
    )
    shop.put("new", photo(10), {"price": 1, "tags": "b"})
    passing(shop)
    assert set(sizes) == {1}


def test_a_backup_that_went_its_own_way_is_loaded_anew(shop, tmp_path):
    backup = shutil.copytree(shop.folder, tmp_path / "backup")
    with cisbop.Library(backup) as other:
        other.set_metadata("kept", {"price": 8})
    shop.set_metadata("kept", {"price": 1})
    before = passing(shop)
    source, target = (sqlite3.connect(each / "catalogue.sqlite") for each in (backup, shop.folder))
    with closing(source), closing(target):
        source.backup(target)
    assert passing(shop) == as_new(shop) != before
