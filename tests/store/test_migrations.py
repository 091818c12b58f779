import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import cisbop
from cisbop.store import migrations
from tests.photos import write_photos
from tests.store.released import (
    RECORDED,
    assert_answers_as_recorded,
    copy_library,
    copy_with_pictures,
    moved,
)
from tests.store.traces import all_bytes

# Opens a library, and dies before the SQL statement with the given number.
KILLED = """
import os, sys
from cisbop import Library
from cisbop.store import catalogue

connect, left = catalogue.connect, int(sys.argv[2])

def count(statement):
    global left
    left -= 1
    if not left:
        os._exit(9)

def traced(path):
    db = connect(path)
    db.set_trace_callback(count)
    return db

catalogue.connect = traced
Library(sys.argv[1])
print(-left)
"""


def ask(folder, query):
    with closing(sqlite3.connect(folder / "catalogue.sqlite")) as db:
        return db.execute(query).fetchall()


def test_a_released_library_is_migrated_and_answers_as_it_did(tmp_path):
    folder = copy_library(tmp_path)
    with cisbop.Library(folder) as library:
        assert_answers_as_recorded(library)
        status = library.status()
    assert ask(folder, "PRAGMA user_version") == [(migrations.FORMAT,)]
    assert [vars(source) for source in status.sources] == RECORDED["status"]["sources"]


def test_a_new_library_and_a_migrated_one_have_the_same_schema(library, tmp_path):
    library.index(write_photos(tmp_path / "photos", 1), workers=0)
    cisbop.Library(copy_library(tmp_path)).close()
    tables = "SELECT name, sql FROM sqlite_master ORDER BY name"
    assert ask(tmp_path / "library", tables) == ask(library.folder, tables)
    assert len(migrations._STEPS) == migrations.FORMAT


def test_a_killed_migration_leaves_the_old_format_or_the_new(tmp_path):
    def open_until(statement):
        folder = copy_library(tmp_path / str(statement))
        command = [sys.executable, "-c", KILLED, folder, str(statement)]
        return folder, subprocess.run(command, capture_output=True)

    tables = "SELECT name FROM sqlite_master"
    old = ask(copy_library(tmp_path), tables)
    folder, undisturbed = open_until(0)
    new, statements, formats = ask(folder, tables), int(undisturbed.stdout), []
    for statement in (statements // 3, 2 * statements // 3, statements):
        folder, killed = open_until(statement)
        ((found,),) = ask(folder, "PRAGMA user_version")
        assert (killed.returncode, ask(folder, tables)) == (9, old if found == 1 else new)
        formats.append(found)
        with cisbop.Library(folder) as library:
            assert_answers_as_recorded(library)
    assert (formats[0], formats[-1]) == (1, migrations.FORMAT)


def test_a_read_only_library_of_an_older_format_is_searched_and_left_alone(tmp_path, read_only):
    folder = copy_library(tmp_path)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with read_only(folder), cisbop.Library(folder) as library:
        assert_answers_as_recorded(library)
        assert library.status().pictures == 26
        with pytest.raises(cisbop.CisbopError, match="permissions"):
            library.check()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_an_unplugged_drive_is_still_found_after_the_first_index(tmp_path):
    away = {moved(at, tmp_path) for _, at, *_ in RECORDED["entries"] if "/drive/" in at}
    with cisbop.Library(copy_with_pictures(tmp_path)) as library:
        report = library.index(workers=0)
        assert (report.offline, report.added, report.removed) == ([str(tmp_path / "drive")], 0, 0)
        for cues in ("look", "thesis", "neural"):
            assert away < {hit.location for hit in library.search(10, 100, cues=cues)}
        assert library.check() == []


def test_a_run_killed_while_it_overwrites_outdated_vectors_leaves_no_damage(tmp_path):
    script = """
import os, sys, cisbop
from cisbop.store import array_files

write = array_files.start_writing
array_files.start_writing = lambda *arguments: write(*arguments) or os._exit(9)
cisbop.Library(sys.argv[1]).index(workers=0)
"""
    folder = copy_with_pictures(tmp_path)
    before = all_bytes(folder / "vectors")
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == 9
    assert all_bytes(folder / "vectors") != before
    with cisbop.Library(folder) as library:
        assert (len(library.search(10, 100)), library.check()) == (25, [])
        assert (library.index(workers=0).updated, library.check()) == (17, [])
