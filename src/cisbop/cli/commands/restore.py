"""`cisbop restore`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.cli.output import progress, say, size_in_words
from cisbop.library import Library
from cisbop.text import counted

app = typer.Typer()


@app.command()
def restore(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder given to --move-to.")],
) -> None:
    """Put back the files that `duplicates --move-to` or the page moved. Nothing is overwritten."""
    with progress("Restoring") as on_progress:
        report = Library.restore(folder, on_progress=on_progress)
    for location, reason in report.left.items():
        say(f"did not restore {location}: {reason}")
    say(f"restored {counted(len(report.locations), 'file')} ({size_in_words(report.size)})")
    if report.left:
        raise typer.Exit(1)
