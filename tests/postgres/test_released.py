"""The tables that version 0.2.0 exported."""

import pytest

import cisbop
from cisbop.errors import LibraryError, ServerError
from tests.decoding.samples import exif, saved
from tests.photos import photo
from tests.store.released import (
    RECORDED_0_2,
    RELEASED_0_2,
    assert_searches_as_recorded,
    copy_library,
)


@pytest.fixture
def loaded(postgres, url):
    postgres.load(url, RELEASED_0_2 / "postgres.sql")
    return url


def assert_whole(url):
    with cisbop.connect(url) as database:
        assert_searches_as_recorded(database, RELEASED_0_2, RECORDED_0_2)
        hits = database.search(palette="grey", n=100)
    found = [[h.id, h.location, h.width, h.height, h.captured, h.key, h.metadata] for h in hits]
    assert sorted(found) == sorted([*each[:5], *each[-2:]] for each in RECORDED_0_2["entries"])


def test_they_are_searched_as_recorded(loaded):
    assert_whole(loaded)


def test_they_take_a_new_export(loaded, sql, tmp_path):
    with cisbop.Library(copy_library(tmp_path, RELEASED_0_2)) as library:
        library.export(loaded)
        assert_whole(loaded)
        library.delete("007")
        library.set_metadata("sku-1", {"price": 9})
        library.export(loaded)
    assert sql("SELECT count(*) FROM cisbop_pictures") == [(19,)]
    with cisbop.connect(loaded) as database:
        hits = database.search("item:fed-1", where="category=hats")
    assert {hit.key: hit.metadata["price"] for hit in hits} == {"sku-1": 9, "shop/sku 2": 30}


def test_they_are_not_taken_over_by_another_library(loaded, indexed):
    with pytest.raises(ServerError, match="another library"):
        indexed[0].export(loaded)
    assert_whole(loaded)


def test_they_gain_the_fields_that_are_newer_than_they_are(loaded, sql, tmp_path):
    with cisbop.connect(loaded) as database:
        assert {(each.caption, each.iso) for each in database.list()} == {(None, None)}
        with pytest.raises(LibraryError, match="lacks the field iso: export to it again"):
            database.list("iso>100")
        with cisbop.Library(copy_library(tmp_path, RELEASED_0_2)) as library:
            library.put("new", saved(photo(1), "JPEG", exif=exif({0x10E: "A hat"}, {0x8827: 200})))
            library.export(loaded)
        assert [each.key for each in database.list("iso>100")] == ["new"]
    assert sql("SELECT caption, iso FROM cisbop_pictures WHERE key = 'new'") == [("A hat", 200)]
