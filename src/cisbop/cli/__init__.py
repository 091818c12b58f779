"""The command line: parse, call, present."""

import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import click

from cisbop import __version__
from cisbop.errors import CisbopError
from cisbop.text import printable

JOBS = {
    "Find pictures": {
        "serve": "Browse and search in a web page, and over an HTTP API.",
        "search": "Find pictures by examples, words, colours or a sketch.",
        "list": "List the pictures that pass a filter, newest first.",
        "trace": "Find the original of a crop, a screenshot or an edit.",
    },
    "Keep a library": {
        "index": "Add pictures, or bring the library up to date.",
        "status": "Show what it holds, what is offline and what was skipped.",
        "check": "Verify it and rebuild its caches.",
        "forget": "Drop pictures or a cue.",
        "export": "Write its vectors to a file or to PostgreSQL.",
    },
    "Free up space": {
        "duplicates": "List copies, and move the spare ones aside.",
        "bursts": "List frames that were taken within seconds, sharpest first.",
        "restore": "Put back the files that were moved aside.",
    },
    "Measure pictures": {
        "describe": "Print cue vectors, or luminance, contrast and more.",
        "compare": "Print the distance between two pictures.",
        "matrix": "Write the dissimilarity of every two pictures.",
        "match": "Choose two sets of stimuli that are matched.",
    },
    "Compare with people": {
        "evaluate": "Measure how well a metric agrees with people's judgments.",
        "fit": "Learn a metric from their judgments.",
        "study": "Design, run and analyse an experiment.",
    },
}
COMMANDS = [name for commands in JOBS.values() for name in commands]


class _Commands(click.Group):
    """It imports only the command that runs, and none to list them."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        if name not in COMMANDS:
            raise click.NoSuchCommand(name, possibilities=COMMANDS, ctx=ctx)
        defined = vars(importlib.import_module(f"cisbop.cli.commands.{name}")).values()
        return next(c for c in defined if isinstance(c, click.Command) and c.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for job, commands in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), does) for name, does in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(130)  # As shells report Ctrl-C. Click would exit as for a failure.


@click.group(cls=_Commands, context_settings={"show_default": True, "max_content_width": 100})
@click.version_option(__version__, message="cisbop %(version)s")
def app() -> None:
    """Find pictures that look alike, see why, and measure how well that agrees with people.

    Start with `cisbop serve FOLDER`. `cisbop COMMAND --help` lists a command's options.
    """


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with 0 on success, 1 on failure and 2 on wrong usage."""
    atexit.register(gc.freeze)  # Collecting garbage at the exit takes a tenth of a search's time.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe would get the code page, which has no letters for most of the world.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        # On Windows, Click would expand the glob of --exclude into the names that it matches.
        app(arguments, "cisbop", windows_expand_args=False)
    except (CisbopError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        print(printable(f"cisbop: {cause}"), file=sys.stderr)
        sys.exit(1)
