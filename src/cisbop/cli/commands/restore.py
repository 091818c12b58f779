"""`cisbop restore`."""

import sys
from pathlib import Path

import click

from cisbop.cli.output import progress, say, size_in_words
from cisbop.library import Library
from cisbop.text import counted


@click.command()
@click.argument("folder", type=Path, metavar="DIR", help="The folder given to --move-to.")
def restore(folder: Path) -> None:
    """Put back the files that `duplicates --move-to` or the page moved. Nothing is overwritten."""
    with progress("Restoring") as on_progress:
        report = Library.restore(folder, on_progress=on_progress)
    for location, reason in report.left.items():
        say(f"did not restore {location}: {reason}")
    say(f"restored {counted(len(report.locations), 'file')} ({size_in_words(report.size)})")
    if report.left:
        sys.exit(1)
