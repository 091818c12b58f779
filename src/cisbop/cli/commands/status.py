"""`cisbop status`."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import click

from cisbop.cli.options import json_option, library_option
from cisbop.cli.output import print_json, print_table
from cisbop.cues.registry import is_known
from cisbop.library import Library
from cisbop.store.summary import Status
from cisbop.text import counted


@click.command()
@library_option
@json_option
def status(library: Path | None, as_json: bool) -> None:
    """Show what the library holds, what is offline, and which files were skipped."""
    with Library(library) as opened:
        opened.require()
        found = opened.status()
    if as_json:
        print_json(asdict(found))
    else:
        print_table(("", "", ""), _rows(found))


def _rows(found: Status) -> Iterator[tuple[str, str, str]]:
    yield "library", found.library, "being indexed" if found.indexing else ""
    yield "pictures", str(found.pictures), ""
    if found.items:
        yield "items", str(found.items), ""
    if found.unread:
        yield "unread", str(found.unread), "run `cisbop index` to read their details"
    yield "display", found.display, ""
    yield "cues", ", ".join(found.cues), ""
    for name, cue in found.cues.items():
        if cue.missing:
            remedy = "run `cisbop index`" if is_known(name) else "index from its own script"
            yield "missing", name, f"{counted(cue.missing, 'picture')}: {remedy}"
    for source in found.sources:
        yield "source", source.location, counted(source.pictures, "picture")
        yield from (("formerly", location, "") for location in source.formerly)
        yield from (("exclude", pattern, "") for pattern in source.excludes)
        yield from (("offline", *part) for part in source.offline.items())
    yield from (("skipped", skipped.location, skipped.reason) for skipped in found.skipped)
