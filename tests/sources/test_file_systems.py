"""The ways of Windows and macOS are acted out here as Python's manual describes them."""

import os
import sys
from types import SimpleNamespace

import pytest

from cisbop.sources import Placeholder, file_systems, locate, name_of, open_source
from tests.decoding.samples import write_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="acts out other systems on Linux")


@pytest.fixture
def act_as(monkeypatch):
    """Folders list their entries with these changes to the status, given by name."""

    def act_as(platform, changes):
        real = os.scandir

        def disguised(entry):
            status = {name: getattr(entry.stat(), name) for name in ("st_size", "st_mtime_ns")}
            status |= {"st_nlink": 0, "st_file_attributes": 0, "st_flags": 0, "st_reparse_tag": 0}
            return Entry(entry, SimpleNamespace(**status | changes.get(entry.name, {})))

        monkeypatch.setattr(file_systems, "sys", SimpleNamespace(platform=platform))
        monkeypatch.setattr(os, "scandir", lambda folder: Entries(map(disguised, real(folder))))

    return act_as


class Entry:
    def __init__(self, entry, status):
        self.name, self.path, self.status = entry.name, entry.path, status
        self.is_file, self.is_dir, self.is_symlink = entry.is_file, entry.is_dir, lambda: False

    def stat(self, follow_symlinks=True):
        return self.status

    def __fspath__(self):
        return self.path


class Entries:
    def __init__(self, entries):
        self.entries = entries

    def __iter__(self):
        return self.entries

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


@pytest.mark.parametrize(
    ("platform", "status"),
    [("win32", {"st_file_attributes": 0x400020}), ("darwin", {"st_flags": 0x40000020})],
)
def test_a_file_that_is_only_in_the_cloud_is_a_placeholder(tmp_path, act_as, platform, status):
    write_tree(tmp_path, ["here.jpg", "away.jpg"])
    act_as(platform, {"away.jpg": status})
    found = [each for each in open_source(tmp_path).list() if isinstance(each, Placeholder)]
    assert found == [Placeholder(str(tmp_path / "away.jpg"))]


def test_on_windows_hard_links_count_once_and_a_junction_is_a_link(tmp_path, act_as):
    write_tree(tmp_path, ["a.jpg", "trip/b.jpg"])
    (tmp_path / "z.jpg").hardlink_to(tmp_path / "a.jpg")
    (tmp_path / "junction").symlink_to(tmp_path / "trip")
    act_as("win32", {"junction": {"st_reparse_tag": 0xA0000003}})
    assert sorted(name_of(f.location) for f in open_source(tmp_path).list()) == ["a.jpg", "b.jpg"]


def test_where_case_is_ignored_a_path_is_spelled_as_on_disk(tmp_path, monkeypatch):
    write_tree(tmp_path, ["Pictures/E\u0301te\u0301", "raw/x", "RAW/x"])
    assert locate(tmp_path / "pictures") == str(tmp_path / "pictures")
    monkeypatch.setattr(os.path, "lexists", lambda path: True)
    typed = tmp_path / "pictures" / "\u00e9t\u00e9"
    assert locate(typed) == str(tmp_path / "Pictures" / "E\u0301te\u0301")
    for name in ("raw", "RAW", "missing"):
        assert locate(tmp_path / name) == str(tmp_path / name)


def test_a_folder_keeps_its_identity_when_renamed_or_filled(tmp_path):
    (folder := tmp_path / "a").mkdir()
    identity = file_systems.folder_identity(str(folder))
    if not identity:
        pytest.skip("needs a file system that keeps the time at which a folder was made")
    renamed = write_tree(folder.rename(tmp_path / "b"), ["x.jpg"])
    folder.mkdir()
    assert file_systems.folder_identity(str(renamed)) == identity
    assert file_systems.folder_identity(str(folder)) not in (identity, None)
