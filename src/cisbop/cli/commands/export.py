"""`cisbop export`."""

from typing import Annotated

import typer

from cisbop.cli.options import FoldersOption, LibraryOption
from cisbop.cli.output import progress, say
from cisbop.library import Library
from cisbop.postgres import is_database_url
from cisbop.text import counted

app = typer.Typer()


@app.command()
def export(
    out: Annotated[
        str,
        typer.Argument(metavar="OUT", help="A .parquet, .npz or .csv file, or postgresql://..."),
    ],
    cues: Annotated[
        str | None,
        typer.Option("--cues", metavar="CUES", help="Only these cues. Default: all that rank."),
    ] = None,
    embedding: Annotated[
        bool,
        typer.Option(
            "--embedding",
            help="In a file, join the cues (default: look) into one vector a picture.",
        ),
    ] = False,
    under: FoldersOption = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="In a database, overwrite another library's export.")
    ] = False,
    library: LibraryOption = None,
) -> None:
    """Write each picture's location and cue vectors to a file, or keep a database in step."""
    with Library(library) as opened:
        if is_database_url(out):
            with progress("Exporting", "pictures") as on_progress:
                done = opened.export_to_database(
                    out, cues=cues, under=under, replace=replace, on_progress=on_progress
                )
            held = counted(done.pictures, "picture")
            say(f"cisbop_pictures holds {held}: {done.sent:,} sent, {done.deleted:,} deleted.")
            return
        written = opened.export(out, cues=cues, under=under, embedding=embedding)
        waiting = opened.count(under=under).pictures - written
    say(f"Wrote {counted(written, 'picture')} to {out}.")
    if waiting > 0:
        say(f"left out {counted(waiting, 'picture')} without these cues: run `cisbop index`")
