"""Bringing a catalogue from any earlier format to the present one, starting from none."""

import json
import sqlite3
from dataclasses import asdict
from pathlib import Path

from cisbop.colour.display import LINEARISED, Display
from cisbop.store import catalogue, schema, source_tables


def migrate(db: sqlite3.Connection, folder: Path, display: Display | None = None) -> None:
    """Take the steps that the catalogue lacks, all or none. `display` is for a new library."""
    if catalogue.format_of(db, folder) == catalogue.FORMAT:
        return
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("BEGIN IMMEDIATE")
    # Another process may have taken some steps while this one waited.
    found = catalogue.format_of(db, folder)
    for step in _STEPS[found:]:
        step(db)
    if not found:
        db.execute(
            "INSERT INTO library (display, revision) VALUES (?, 0)",
            (json.dumps(asdict(display or LINEARISED)),),
        )
    db.execute("UPDATE library SET revision = random()")
    db.execute(f"PRAGMA user_version = {catalogue.FORMAT}")
    db.execute("COMMIT")


def _to_format_1(db: sqlite3.Connection) -> None:
    for statement in schema.FORMAT_1:
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {catalogue.APPLICATION}")


def _to_format_2(db: sqlite3.Connection) -> None:
    """Files gain details, and some pictures decode differently, so every picture is read again."""
    for statement in (*schema.FORMAT_2, *source_tables.STATEMENTS):
        db.execute(statement)
    db.execute(
        "INSERT INTO details (file, captured) "
        "SELECT id, captured FROM files JOIN contents USING (row)"
    )
    # Format 1 kept some passing failures for good, so skipped files get another try too.
    db.execute("INSERT INTO rereads (file) SELECT id FROM files")
    db.execute("INSERT INTO outdated (row) SELECT row FROM contents")


_STEPS = (_to_format_1, _to_format_2)
"""The step at index n leads from format n to the next."""
