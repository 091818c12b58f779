"""`cisbop forget`."""

import sys
from pathlib import Path

import click

from cisbop.cli.options import arguments, json_option, library_option
from cisbop.cli.output import print_json, say
from cisbop.library import Library
from cisbop.sources import is_local, locate, read_list
from cisbop.sources.locations import is_inside
from cisbop.text import counted


@click.command()
@arguments(
    "paths",
    metavar="[PATH]...",
    help="Sources, folders, pictures, a .txt file that lists them, "
    "or - to read that list from standard input.",
)
@click.option("--cue", metavar="NAME", help="Drop this cue, and keep the pictures.")
@library_option
@json_option
def forget(paths: list[str] | None, cue: str | None, library: Path | None, as_json: bool) -> None:
    """Drop pictures or a cue, and erase their vectors and previews. Your files are not touched."""
    given = [
        line
        for each in paths or ()
        for line in (read_list(sys.stdin.buffer.read()) if each == "-" else [each])
    ]
    with Library(library) as opened:
        before = {source.location: source.pictures for source in opened.status().sources}
        removed = opened.forget(given, cue=cue)
        after = {source.location: source.pictures for source in opened.status().sources}
    if as_json:
        print_json({"removed": removed})
    else:
        say(f"Forgot the cue {cue}." if cue else f"Forgot {counted(removed, 'picture')}.")
    for source, pictures in after.items():
        if (regained := pictures - before.get(source, 0)) > 0:
            say(
                f"{source} had held {counted(regained, 'picture')} of these, and keeps them: "
                "forget it too if it is gone for good."
            )
    if len(given) == 1 and is_local(given[0]) and Path(path := locate(given[0])).exists():
        for source in (source for source in after if is_inside(path, source)):
            say(f"It is still in {source}: `cisbop index` adds it again, unless you --exclude it.")
