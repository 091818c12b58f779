"""Copies of what released versions wrote, and the results that those versions gave."""

import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
RELEASED_0_2 = RELEASED.with_name("0.2.0")
RECORDED, RECORDED_0_2 = (
    json.loads((release / "recorded.json").read_bytes()) for release in (RELEASED, RELEASED_0_2)
)

_LOCATIONS = {"files": "location", "sources": "location", "offline": "location", "fed": "picture"}
_ENTRY_FIELDS = (
    *("id", "location", "width", "height", "captured"),
    *("camera", "lens", "rating", "format", "keywords", "key", "metadata"),
)


def copy_library(folder, release=RELEASED):
    return shutil.copytree(release / "library", folder / "library")


def copy_with_pictures(folder, release=RELEASED):
    """The library, still of its old format, as if `folder` had been /released."""
    library = copy_library(folder, release)
    for name in ("photos", "shop"):
        if (release / name).exists():
            shutil.copytree(release / name, folder / name)
    with closing(sqlite3.connect(library / "catalogue.sqlite")) as db, db:
        db.create_function("moved", 1, lambda at: os.fsencode(moved(os.fsdecode(at), folder)))
        tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        for table in tables & _LOCATIONS.keys():
            db.execute(f"UPDATE {table} SET {_LOCATIONS[table]} = moved({_LOCATIONS[table]})")
        files = {file: rest for file, *rest in db.execute("SELECT id, location, stamp FROM files")}
    # Git keeps neither dates nor inodes.
    dates = files.values()
    if recorded := json.loads((release / "recorded.json").read_bytes()).get("modified"):
        dates = [(moved(location, folder), date) for location, date in recorded.items()]
    for location, date in dates:
        with suppress(FileNotFoundError):
            os.utime(location, ns=(int(date), int(date)))
    if (library / "decisions.sqlite").exists():
        with closing(sqlite3.connect(library / "decisions.sqlite")) as db, db:
            db.create_function("inode_of", 1, lambda file: str(os.lstat(files[file][0]).st_ino))
            db.execute("UPDATE keepers SET inode = inode_of(file)")
    return library


def copy_moved_files(folder, release):
    """The folder of moved files, as if `folder` had been /released."""
    journal = shutil.copytree(release / "moved", folder / "moved") / ".cisbop-moved"
    drive = next(each for each in (folder, *folder.parents) if os.path.ismount(each))
    lines = [
        json.dumps(record | {"origin": moved(record["origin"], folder), "drive": str(drive)})
        for record in map(json.loads, journal.read_bytes().strip().splitlines())
    ]
    journal.write_bytes("".join(f"\n{line}" for line in lines).encode())
    return journal.parent


def moved(location, folder):
    """Where a recorded location is if `folder` takes the place of /released. An item stays."""
    if folder is None or not location.startswith("/released/"):
        return location
    return str(folder.joinpath(*location.split("/")[2:]))


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def assert_searches_as_recorded(library, release, recorded, folder=None):
    """Of a library or a database: the searches and the filters."""
    for search in recorded["searches"]:
        # The example picture is described anew, which for `neural` would need the model.
        if search["query"] == {"like": "example.png", "cues": "neural"}:
            continue
        query = {
            name: release / value if value in ("example.png", "query.json") else value
            for name, value in search["query"].items()
        }
        # Those releases ranked by `look` unless told otherwise.
        hits, expected = library.search(n=100, **{"cues": "look"} | query), search["hits"]
        assert [(hit.id, hit.location) for hit in hits] == [
            (entry_id, moved(at, folder)) for entry_id, at, _ in expected
        ]
        assert [hit.score for hit in hits] == pytest.approx([hit[2] for hit in expected], abs=1e-3)
    for where, locations in recorded.get("filters", {}).items():
        found = {hit.location for hit in library.search(palette="grey", n=100, where=where)}
        assert found == {moved(at, folder) for at in locations}, where


def assert_entries_as_recorded(entries, recorded, folder=None):
    expected = [[each[0], moved(each[1], folder), *each[2:]] for each in recorded["entries"]]
    fields = _ENTRY_FIELDS[: len(expected[0])]
    found = json.loads(json.dumps([[getattr(each, name) for name in fields] for each in entries]))
    assert sorted(found) == sorted(expected)


def assert_answers_as_recorded(library, release=RELEASED, recorded=RECORDED, folder=None):
    assert_searches_as_recorded(library, release, recorded, folder)
    assert_entries_as_recorded(library.entries(), recorded, folder)
    ids = {location: entry_id for entry_id, location, *_ in recorded["entries"]}
    for location, digest in recorded["previews"].items():
        assert sha256(library.preview(ids[location])) == digest
    for location, digest in recorded.get("copies", {}).items():
        assert sha256(library.read(ids[location])) == digest
