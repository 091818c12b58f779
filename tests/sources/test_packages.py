import pytest

from cisbop.errors import SourceError
from cisbop.sources import name_of, open_source
from cisbop.sources.listing import package_of
from tests.decoding.samples import write_tree
from tests.servers import ftp_server

ORIGINALS = {
    "Photos Library.photoslibrary/originals/A/1.jpeg": "Photos Library.photoslibrary",
    "Old.photoslibrary/Masters/2015/2.jpg": "Old.photoslibrary",
    "iPhoto Library.photolibrary/Originals/3.jpg": "iPhoto Library.photolibrary",
    "Work.aplibrary/Masters/4.nef": "Work.aplibrary",
    "Lightroom Library.lrlibrary/f00d/originals/2020/5.dng": "Lightroom Library.lrlibrary",
    "Shoots.cocatalog/Originals/6.cr3": "Shoots.cocatalog",
    "Session/Capture/7.cr3": None,
    "Cache/Originals/8.jpg": None,
    "resources/derivatives/9.jpg": None,
}
CACHES = [
    "Photos Library.photoslibrary/resources/derivatives/A/x.jpeg",
    "Photos Library.photoslibrary/resources/derivatives/masters/x.jpeg",
    "Old.photoslibrary/Thumbnails/x.jpg",
    "iPhoto Library.photolibrary/Data/x.jpg",
    "Work.aplibrary/Previews/x.jpg",
    "Lightroom Library.lrlibrary/f00d/previews/x.jpg",
    "Lightroom/Catalog Smart Previews.lrdata/0/x.dng",
    "Shoots.cocatalog/Cache/Thumbnails/x.cot",
    "Session/Capture/CaptureOne/Cache/Thumbnails/x.cot",
]


def names(source):
    return sorted(name_of(file.location) for file in open_source(source).list())


def test_originals_are_listed_and_caches_are_not(tmp_path):
    write_tree(tmp_path, [*ORIGINALS, *CACHES])
    expected = sorted(path.rpartition("/")[2] for path in ORIGINALS)
    with ftp_server(tmp_path) as server:
        assert names(tmp_path) == names(server.url) == expected
    assert names(tmp_path / "Work.aplibrary") == ["4.nef"]
    assert names(tmp_path / "Work.aplibrary" / "Previews") == ["x.jpg"]
    for path, package in ORIGINALS.items():
        assert package_of(str(tmp_path / path)) == (package and str(tmp_path / package))


def test_a_capture_one_catalog_from_windows_is_known_by_its_database(tmp_path):
    write_tree(tmp_path, ["Work/Work.cocatalogdb", "Work/Originals/1.cr3", "Work/Cache/x.cot"])
    assert names(tmp_path) == ["1.cr3", "Work.cocatalogdb"]
    assert package_of(str(tmp_path / "Work" / "Originals" / "1.cr3")) == str(tmp_path / "Work")


def test_spare_copies_that_were_moved_away_are_never_listed(tmp_path):
    write_tree(tmp_path, ["a.jpg", "spare/.cisbop-moved", "spare/trip/x.jpg"])
    with ftp_server(tmp_path) as server:
        assert names(tmp_path) == names(server.url) == ["a.jpg"]
    for folder in ("spare", "spare/trip", "spare/trip/x.jpg"):
        with pytest.raises(SourceError, match="cisbop restore"):
            names(tmp_path / folder)
