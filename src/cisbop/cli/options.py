"""Options that several commands take, and the library that they name."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.library import Library
from cisbop.query.backend import Backend
from cisbop.query.cue_tree import PRESETS

CUES_HELP = (
    f"A preset ({', '.join(PRESETS)}), a list such as chroma=2,fourier:frequency, "
    "a JSON file with a query tree, or a learned NAME.metric."
)

LibraryOption = Annotated[
    Path | None,
    typer.Option(
        "--library",
        metavar="DIR",
        help="The library's folder. Default: $CISBOP_LIBRARY, or one in your data folder.",
    ),
]
CuesOption = Annotated[str | None, typer.Option("--cues", metavar="CUES", help=CUES_HELP)]
DisplayOption = Annotated[
    str | None,
    typer.Option(
        "--display",
        metavar="DISPLAY",
        help="linearised (the default), srgb, or a TOML file with measured primaries and gamma.",
    ),
]
FoldersOption = Annotated[
    list[str] | None,
    typer.Option("--under", metavar="DIR", help="Only pictures in this folder, or any of several."),
]
WhereOption = Annotated[
    list[str] | None,
    typer.Option(
        "--where",
        metavar="COND",
        help="Only pictures that meet a condition, "
        "such as taken=2019, 'rating>=4', camera~5D or 'colour in red,pink'.",
    ),
]
ServerOption = Annotated[
    str | None,
    typer.Option(
        "--server",
        metavar="URL",
        help="Ask a running `cisbop serve`, with $CISBOP_TOKEN if it needs one, or PostgreSQL.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_library(folder: Path | None, server: str | None) -> Backend:
    """The library at `server`, or else the one in `folder`, which must exist."""
    if server:
        from cisbop.client import connect

        return connect(server)
    library = Library(folder)
    library.require()
    return library
