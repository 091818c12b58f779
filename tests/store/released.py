"""Copies of the library that version 0.1.0 wrote."""

import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

RELEASED = Path(__file__).parents[1] / "released" / "0.1.0"
RECORDED = json.loads((RELEASED / "recorded.json").read_text())


def copy_library(folder):
    return shutil.copytree(RELEASED / "library", folder / "library")


def copy_with_pictures(folder):
    """The library, still of format 1, as if `folder` had been /released."""
    library = copy_library(folder)
    shutil.copytree(RELEASED / "photos", folder / "photos")
    with closing(sqlite3.connect(library / "catalogue.sqlite")) as db, db:
        db.create_function("moved", 1, lambda at: os.fsencode(moved(os.fsdecode(at), folder)))
        for table in ("files", "sources", "offline"):
            db.execute(f"UPDATE {table} SET location = moved(location)")
        for location, stamp in db.execute("SELECT location, stamp FROM files"):
            with suppress(FileNotFoundError):
                os.utime(location, ns=(int(stamp), int(stamp)))
    return library


def moved(location, folder):
    return str(folder.joinpath(*location.split("/")[2:]))
