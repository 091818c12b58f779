import os
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from cisbop.sources import name_of, open_source, read_sidecars
from tests.decoding.samples import write_tree
from tests.servers import ftp_server, http_server, s3_server

LONG = "PXL_20230815_123456789.PORTRAIT.jpg"
SIDECARS = {
    "a.jpg": ["a.xmp", "a.jpg.xmp"],
    "a.CR2": ["a.xmp"],
    "B.JPG": ["B.XMP"],
    "été 1.jpg": ["été 1.jpg.json"],
    "c.jpg": ["c.jpg.supplemental-metadata.json"],
    "c-edited.jpg": ["c.jpg.supplemental-metadata.json"],
    "c(1).jpg": ["c.jpg.supplemental-metadata(1).json"],
    "d(2).png": ["d.png(2).json"],
    "d(3).png": ["d(3).png.json"],
    "d.png": [],
    LONG: [f"{LONG}.supplement.json"],
    "x" * 50 + ".jpg": ["x" * 46 + ".json"],
    "e.jpg": [],
    "g-bearbeitet.jpg": ["g.jpg.supplemental-metadata.json"],
}


@contextmanager
def here(folder):
    yield SimpleNamespace(url=folder)


@pytest.mark.parametrize("serve", [here, http_server, ftp_server, s3_server])
def test_each_picture_is_listed_with_its_own_sidecars(tmp_path, serve):
    names = {*SIDECARS, *(name for each in SIDECARS.values() for name in each), "e.json", "f/e.xmp"}
    with serve(write_tree(tmp_path, names)) as server:
        files = {name_of(file.location): file for file in open_source(server.url).list()}
        found = {name: read_sidecars(files[name].sidecars) for name in SIDECARS}
    assert found == {
        picture: {name: name.encode() for name in names} for picture, names in SIDECARS.items()
    }
    for name in SIDECARS if serve is here else ():
        assert list(open_source(tmp_path / name).list()) == [files[name]]


def test_a_stamp_follows_the_sidecar_and_is_the_files_own_without_one(tmp_path):
    def stamp(**options):
        return next(f.stamp for f in open_source(tmp_path).list(**options) if ".jpg" in f.location)

    own = str((write_tree(tmp_path, ["a.jpg"]) / "a.jpg").stat().st_mtime_ns)
    stamps = [stamp()]
    write_tree(tmp_path, ["a.xmp"])
    stamps.append(stamp())
    os.utime(tmp_path / "a.xmp", (1, 1))
    assert len({*stamps, stamp()}) == 3
    assert stamps[0] == stamp(exclude=["*.xmp"]) == own
