"""`cisbop export`."""

from pathlib import Path

import click

from cisbop.cli.options import folders_option, library_option
from cisbop.cli.output import progress, say
from cisbop.library import Library
from cisbop.postgres import is_database_url
from cisbop.text import counted


@click.command()
@click.argument("out", help="A .parquet, .npz or .csv file, or postgresql://...")
@click.option("--cues", metavar="CUES", help="Only these cues. Default: all that rank.")
@click.option(
    "--embedding",
    is_flag=True,
    help="In a file, join the cues (default: look) into one vector a picture.",
)
@folders_option
@click.option("--replace", is_flag=True, help="In a database, overwrite another library's export.")
@library_option
def export(
    out: str,
    cues: str | None,
    embedding: bool,
    under: list[str] | None,
    replace: bool,
    library: Path | None,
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
