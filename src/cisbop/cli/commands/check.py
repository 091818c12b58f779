"""`cisbop check`."""

import typer

from cisbop.cli.options import JsonOption, LibraryOption
from cisbop.cli.output import print_json, say
from cisbop.library import Library

app = typer.Typer()


@app.command()
def check(library: LibraryOption = None, as_json: JsonOption = False) -> None:
    """Verify the library and rebuild its caches. Exits with 1 if it found damage."""
    with Library(library) as opened:
        problems = opened.check()
    if as_json:
        print_json({"problems": problems})
    for problem in problems:
        say(problem)
    if problems:
        say("The caches are rebuilt, and `cisbop index` computes the damaged vectors again.")
        raise typer.Exit(1)
    say("The library is sound, and its caches are rebuilt.")
