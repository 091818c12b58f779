"""`cisbop duplicates`."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from cisbop.cli.options import JsonOption, LibraryOption, UnderOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.library import Library
from cisbop.sources import is_local
from cisbop.text import counted, printable

if TYPE_CHECKING:
    from cisbop.duplicates import Copies

app = typer.Typer()


@app.command()
def duplicates(
    under: UnderOption = None, library: LibraryOption = None, as_json: JsonOption = False
) -> None:
    """List identical, resized or cropped copies, and which to keep. Nothing is deleted."""
    with Library(library) as opened, progress("Comparing", "steps") as on_progress:
        groups = opened.duplicates(under, on_progress)
        status = opened.status()
    if as_json:
        print_json([asdict(group) for group in groups])
    elif sys.stdout.isatty():
        _print_for_people(groups)
    else:
        rows = (
            (number, group.kind, "keep", location, group.why)
            if location == group.keep
            else (number, group.kind, "copy", location, "")
            for number, group in enumerate(groups, 1)
            for location in group.locations
        )
        print_table((), rows)
    for source in status.sources:
        if not is_local(source.location):
            say(f"left out {source.location}: only local files can be shown to be distinct")
    spares = {location for group in groups for location in group.locations[1:]}
    if status.pictures:
        say(f"{counted(len(groups), 'group')} of copies, with {counted(len(spares), 'spare file')}")
    else:
        say("the library is empty: run `cisbop index FOLDER`")


def _print_for_people(groups: "list[Copies]") -> None:
    """Each location stands whole on a line, to be copied or clicked."""
    for number, group in enumerate(groups, 1):
        print(f"{number}. {group.kind} (kept: {group.why})")
        for location in group.locations:
            print(f"   {'keep' if location == group.keep else 'copy'}  {printable(location)}")
