"""`cisbop index`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from cisbop.cli.options import DisplayOption, JsonOption, LibraryOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.library import Library
from cisbop.sources import read_list
from cisbop.text import counted

app = typer.Typer()

_COUNTS = ("added", "updated", "moved", "removed", "unchanged")


@app.command()
def index(
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="Folders, files, http(s), ftp or s3 URLs, a .txt file that lists them, "
            "or - to read that list from standard input. With none, refresh the known ones.",
        ),
    ] = None,
    cues: Annotated[
        str | None,
        typer.Option(
            "--cues",
            metavar="CUES",
            help="Also compute these cues from now on, such as the preset neural.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GLOB",
            help="Leave out matching names or relative paths from now on. '' clears the list.",
        ),
    ] = None,
    display: DisplayOption = None,
    workers: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Processes. Default: one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="URL", help="Decode and describe on this Dask cluster.")
    ] = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add pictures to the library, or bring it up to date. Your files are only ever read."""
    given = [read_list(sys.stdin.buffer.read()) if each == "-" else each for each in sources or ()]
    with Library(library, display) as opened, progress("Indexing") as on_progress:
        report = opened.index(
            *given,
            cues=cues,
            exclude=exclude or (),
            workers=workers,
            scheduler=scheduler,
            on_progress=on_progress,
        )
    for skipped in report.skipped:
        say(f"skipped {skipped.location}: {skipped.reason}")
    for location, cause in report.causes.items():
        say(f"offline {location}: {cause}. Any entries are kept until `cisbop forget`")
    if report.placeholders:
        say(f"left {counted(report.placeholders, 'file')} unread, being only in the cloud")
    fields = asdict(report)
    if as_json:
        print_json(
            {name: fields[name] for name in (*_COUNTS, "skipped", "offline", "placeholders")}
        )
    else:
        counts = [(name, fields[name]) for name in _COUNTS]
        print_table(("", "pictures"), [*counts, ("skipped", len(report.skipped))])
    if report.offline:
        raise typer.Exit(1)
