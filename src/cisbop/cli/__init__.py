"""The command line: parse, call, present."""

import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cisbop import __version__
from cisbop.cli import commands
from cisbop.cli.output import say
from cisbop.errors import CisbopError

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with 0 on success, 1 on failure and 2 on wrong usage."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a pipe would get the code page, which has no letters for most of the world.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    first = (sys.argv[1:] if arguments is None else arguments)[:1]
    try:
        app = build_app([name for name in first if name in COMMANDS] or COMMANDS)
        # On Windows, Typer would expand the glob of --exclude into the names that it matches.
        app(arguments, "cisbop", windows_expand_args=False)
    except CisbopError as error:
        say(f"cisbop: {error}")
        sys.exit(1)
    except OSError as error:
        say(f"cisbop: {error.filename}: {error.strerror}" if error.filename else f"cisbop: {error}")
        sys.exit(1)


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    """The application with just these commands, since importing the others takes time."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_root)
    for name in names:
        app.add_typer(importlib.import_module(f"{commands.__name__}.{name}").app)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"cisbop {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Find pictures that look alike, see why, and measure how well that agrees with people.

    Start with `cisbop index FOLDER`, then `cisbop search PICTURE` or `cisbop serve`.
    """
