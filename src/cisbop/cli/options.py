"""Options that several commands take, and the library that they name."""

from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from cisbop.library import Library
from cisbop.query.backend import Backend
from cisbop.query.cue_tree import PRESETS

T = TypeVar("T")

CUES_HELP = (
    f"A preset ({', '.join(PRESETS)}), a list such as chroma=2,fourier:frequency, "
    "a JSON file with a query tree, or a learned NAME.metric."
)


def _as_list(_context: object, _parameter: object, values: tuple[T, ...]) -> list[T] | None:
    return [*values] or None


repeated_option = partial(click.option, multiple=True, callback=_as_list)
arguments = partial(click.argument, nargs=-1, callback=_as_list)

library_option = click.option(
    "--library",
    type=Path,
    metavar="DIR",
    help="The library's folder. Default: $CISBOP_LIBRARY, or one in your data folder.",
)
cues_option = click.option("--cues", metavar="CUES", help=CUES_HELP)
display_option = click.option(
    "--display",
    metavar="DISPLAY",
    help="linearised (the default), srgb, or a TOML file with measured primaries and gamma.",
)
folders_option = repeated_option(
    "--under", metavar="DIR", help="Only pictures in this folder, or any of several."
)
where_option = repeated_option(
    "--where",
    metavar="COND",
    help="Only pictures that meet a condition, "
    "such as taken=2019, 'rating>=4', camera~5D or 'colour in red,pink'.",
)
server_option = click.option(
    "--server",
    metavar="URL",
    help="Ask a running `cisbop serve`, with $CISBOP_TOKEN if it needs one, or PostgreSQL.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_library(folder: Path | None, server: str | None) -> Backend:
    """The library at `server`, or else the one in `folder`, which must exist."""
    if server:
        from cisbop.client import connect

        return connect(server)
    library = Library(folder)
    library.require()
    return library
