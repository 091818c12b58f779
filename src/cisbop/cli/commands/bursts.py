"""`cisbop bursts`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from cisbop.cli.options import folders_option, json_option, library_option
from cisbop.cli.output import print_json, print_table, progress, say, say_not_compared
from cisbop.library import Library
from cisbop.text import counted, printable


@click.command()
@folders_option
@library_option
@json_option
def bursts(under: list[str] | None, library: Path | None, as_json: bool) -> None:
    """List frames that were taken within seconds and look alike, sharpest first."""
    problems: dict[str, str] = {}
    with Library(library) as opened, progress("Comparing", "bursts") as on_progress:
        opened.require()
        found = opened.bursts(under, on_progress, on_problem=problems.__setitem__)
    frames = [list(zip(burst.sharpness, burst.locations, strict=True)) for burst in found]
    if as_json:
        print_json([asdict(burst) for burst in found])
    elif not sys.stdout.isatty():
        print_table((), ((n, *frame) for n, burst in enumerate(frames, 1) for frame in burst))
    else:
        for number, burst in enumerate(frames, 1):
            print(f"{number}. {len(burst)} frames, by sharpness")
            for share, location in burst:
                print(f"   {share:4.0%}  {printable(location)}")
    say_not_compared(problems)
    say(f"{counted(len(found), 'burst')}, with {counted(sum(map(len, frames)), 'frame')}")
