import os
import sys
import tracemalloc
from pathlib import Path

import pytest

from cisbop.errors import SourceError
from cisbop.sources import ListedFile, Mount, Unreadable, open_source, read
from tests.decoding.samples import write_tree

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs pipes, and any bytes as names")


@pytest.fixture
def root(tmp_path):
    return write_tree(tmp_path.resolve() / "photos", ["a.jpg", "trip/b.jpg"])


def listed(root, **options):
    entries = open_source(root).list(**options)
    return sorted(
        Path(os.path.relpath(entry.location, root)).as_posix()
        for entry in entries
        if not isinstance(entry, Mount)
    )


def test_a_file_comes_with_its_size_and_time(root):
    expected = ListedFile(str(root / "a.jpg"), 5, str((root / "a.jpg").stat().st_mtime_ns))
    assert expected in list(open_source(root).list())
    assert list(open_source(root / "a.jpg").list()) == [expected]


def test_a_missing_source_is_unreachable(root):
    with pytest.raises(SourceError, match=r"no such file|cannot find"):
        list(open_source(root / "gone").list())


def test_clutter_and_libraries_are_left_out(root):
    write_tree(
        root, [".cache/x.jpg", "trip/@eaDir/x.jpg", "#recycle/x.jpg", "._a.jpg", "ours/x.jpg"]
    )
    write_tree(root, ["theirs/catalogue.sqlite", "theirs/vectors/x", "shop/catalogue.sqlite"])
    assert listed(root, skip=[str(root / "ours")]) == [
        "a.jpg",
        "shop/catalogue.sqlite",
        "trip/b.jpg",
    ]
    assert listed(root / ".cache") == ["x.jpg"]


@pytest.mark.parametrize(
    "glob",
    [
        "[[]old]",
        "[old]",
        "*old*",
        "trip/[old]",
        "./trip/[old]/",
        "**/*.png",
        "trip/*/*",
        "{}/trip/[old]",
    ],
)
def test_a_glob_excludes_by_name_or_path(root, glob):
    write_tree(root, ["trip/[old]/c.png"])
    assert listed(root, exclude=[glob.format(root)]) == ["a.jpg", "trip/b.jpg"]


@linux
def test_any_name_is_listed_and_read_but_never_a_pipe(tmp_path):
    names = ["[1].jpg", "a\nb.jpg", "caf\udce9.jpg", "写真\x1b.jpg"]
    write_tree(tmp_path, names)
    os.mkfifo(tmp_path / "pipe.jpg")
    (tmp_path / "device.jpg").symlink_to(os.devnull)
    contents = [read(file.location) for file in open_source(tmp_path).list()]
    assert sorted(map(os.fsdecode, contents)) == names
    with pytest.raises(SourceError, match="not a file"):
        read(str(tmp_path / "pipe.jpg"))


def test_links_are_followed_once_and_loops_end(root):
    outside = write_tree(root.parent / "outside", ["c.jpg", "deep/d.jpg"])
    write_tree(root.parent, ["sibling/e.jpg", "photos/.store/f.jpg"])
    links = {
        root / "self": root,
        root / "up": root.parent,
        root / "again": root / "trip",
        root / "knot": root / "knot",
        root / "shown": root / ".store",
        root / "1": outside / "deep",
        root / "2": outside,
        root / "3": outside,
        outside / "back": root,
        outside / "deep" / "up": outside,
    }
    for link, target in links.items():
        link.symlink_to(target)
    assert listed(root) == [
        "../outside/c.jpg",
        "../outside/deep/d.jpg",
        ".store/f.jpg",
        "a.jpg",
        "trip/b.jpg",
    ]


def test_a_link_is_no_way_into_what_is_left_out(root):
    write_tree(root, ["library/previews/x.jpg"])
    for number, target in enumerate(["trip", "trip/b.jpg", "library/previews"]):
        (root / str(number)).symlink_to(root / target)
    assert listed(root, exclude=["trip"], skip=[str(root / "library")]) == ["a.jpg"]


def test_several_names_for_one_file_give_one_location(root):
    (root / "0-soft.jpg").symlink_to(root / "a.jpg")
    for name in ("z.jpg", "c.jpg", "m.jpg"):
        (root / name).hardlink_to(root / "trip" / "b.jpg")
    assert listed(root) == ["a.jpg", "a.jpg", "c.jpg"]


def test_a_dangling_link_names_its_target(root):
    (root / "drive").symlink_to(root.parent / "unmounted")
    [entry] = [entry for entry in open_source(root).list() if isinstance(entry, Unreadable)]
    assert (entry.location, entry.dangling) == (str(root.parent / "unmounted"), True)


def test_a_folder_that_cannot_be_listed_is_reported_and_the_rest_goes_on(root, monkeypatch):
    def scandir(path, real=os.scandir):
        """Permissions do not bind the superuser, who runs the tests in a container."""
        if path == str(root / "trip"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert listed(root) == ["a.jpg", "trip"]
    assert Unreadable(str(root / "trip"), "permission denied") in list(open_source(root).list())
    with pytest.raises(SourceError, match="permission denied"):
        list(open_source(root / "trip").list())


def test_memory_does_not_grow_with_a_folder(tmp_path):
    write_tree(tmp_path, [f"{n}.jpg" for n in range(2000)] + [f"{n}/a.jpg" for n in range(1000)])
    tracemalloc.start()
    count = sum(1 for _ in open_source(tmp_path).list())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 3000
    assert peak < 30_000


def test_only_pictures_passes_over_other_files(root):
    write_tree(root, ["notes.txt"])
    assert read(str(root / "notes.txt")) == b"notes.txt"
    assert read(str(root / "notes.txt"), only_pictures=True) is None
    assert read(str(root / "a.jpg"), only_pictures=True) == b"a.jpg"
