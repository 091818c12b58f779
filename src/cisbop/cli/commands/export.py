"""`cisbop export`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.cli.options import LibraryOption, UnderOption
from cisbop.cli.output import say
from cisbop.library import Library
from cisbop.text import counted

app = typer.Typer()


@app.command()
def export(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A .parquet, .npz or .csv file.")],
    cues: Annotated[
        str | None,
        typer.Option("--cues", metavar="CUES", help="Only these cues. Default: all that rank."),
    ] = None,
    under: UnderOption = None,
    library: LibraryOption = None,
) -> None:
    """Write each picture's location, content hash and cue vectors to a file."""
    with Library(library) as opened:
        written = opened.export(out, cues=cues, under=under)
        waiting = sum(1 for _ in opened.entries(under)) - written
    say(f"Wrote {counted(written, 'picture')} to {out}.")
    if waiting > 0:
        say(f"left out {counted(waiting, 'picture')} without these cues: run `cisbop index`")
