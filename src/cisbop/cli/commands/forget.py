"""`cisbop forget`."""

from typing import Annotated

import typer

from cisbop.cli.options import JsonOption, LibraryOption
from cisbop.cli.output import print_json, say
from cisbop.library import Library
from cisbop.text import counted

app = typer.Typer()


@app.command()
def forget(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="As `cisbop status` lists it.")],
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Drop a source, and erase its vectors and previews. Its files are not touched."""
    with Library(library) as opened:
        removed = opened.forget(source)
    if as_json:
        print_json({"removed": removed})
    else:
        say(f"Forgot {counted(removed, 'picture')}.")
