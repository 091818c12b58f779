"""`cisbop check`."""

import sys
from pathlib import Path

import click

from cisbop.cli.options import json_option, library_option
from cisbop.cli.output import print_json, say
from cisbop.library import Library


@click.command()
@library_option
@json_option
def check(library: Path | None, as_json: bool) -> None:
    """Verify the library and rebuild its caches. Exits with 1 if it found damage."""
    with Library(library) as opened:
        problems = opened.check()
    if as_json:
        print_json({"problems": problems})
    for problem in problems:
        say(problem)
    if problems:
        say("The caches are rebuilt, and `cisbop index` computes the damaged vectors again.")
        sys.exit(1)
    say("The library is sound, and its caches are rebuilt.")
