"""`cisbop duplicates`."""

from dataclasses import asdict

import typer

from cisbop.cli.options import JsonOption, LibraryOption, UnderOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.library import Library
from cisbop.pictures.sources import is_local
from cisbop.text import counted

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
    else:
        rows = (
            (number, group.kind, "keep", location, group.why)
            if location == group.keep
            else (number, group.kind, "copy", location, "")
            for number, group in enumerate(groups, 1)
            for location in group.locations
        )
        print_table(("group", "kind", "", "location", "why"), rows)
    for source in status.sources:
        if not is_local(source.location):
            say(f"left out {source.location}: only local files can be shown to be distinct")
    spares = {location for group in groups for location in group.locations[1:]}
    if status.pictures:
        say(f"{counted(len(groups), 'group')} of copies, with {counted(len(spares), 'spare file')}")
    else:
        say("the library is empty: run `cisbop index FOLDER`")
