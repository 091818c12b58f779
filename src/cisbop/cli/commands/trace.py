"""`cisbop trace`."""

from functools import partial
from pathlib import Path
from typing import cast

import click

from cisbop.cli import output
from cisbop.cli.options import arguments, json_option, library_option, open_library, server_option
from cisbop.cli.output import say
from cisbop.errors import LimitError, PictureError, QueryError, SourceError
from cisbop.library import Library
from cisbop.postgres import is_database_url
from cisbop.query.records import Original
from cisbop.search import threads
from cisbop.text import counted


@click.command()
@arguments(
    "pictures",
    required=True,
    metavar="PICTURE...",
    help="Crops, screenshots or edits, or folders of them.",
)
@server_option
@library_option
@json_option
def trace(pictures: list[str], server: str | None, library: Path | None, as_json: bool) -> None:
    """Find the files that pictures were made from, and the box of each that they show.

    Only confirmed sources are given, the best file first.
    A second exposure of the very same view may be confirmed too.
    """
    from concurrent.futures import ThreadPoolExecutor

    if server and is_database_url(server):
        raise QueryError("a database holds no pictures to compare: trace in the library itself")
    named = [each for given in pictures for each in _named(given)]
    traced: dict[str, list[Original]] = {}
    with open_library(library, server) as opened, output.progress("Tracing", "pictures") as advance:
        pool = ThreadPoolExecutor(threads.cores())
        try:
            found = pool.map(partial(_sources, cast(Library, opened)), named)
            for done, ((picture, _), sources) in enumerate(zip(named, found, strict=True), 1):
                traced |= {} if sources is None else {picture: sources}
                advance(done, len(named))
        finally:
            pool.shutdown(cancel_futures=True)
    if as_json:
        output.print_json(
            [{"picture": at, "sources": [*map(_as_json, each)]} for at, each in traced.items()]
        )
    else:
        rows = (
            (picture, source.location, ",".join(f"{share:g}" for share in source.region))
            for picture, sources in traced.items()
            for source in sources
        )
        output.print_table(("picture", "source", "region"), rows)
    count = sum(map(bool, traced.values()))
    say(f"found a source for {count:,} of {counted(len(traced), 'picture')}")


def _named(given: str) -> list[tuple[str, bool]]:
    """Each picture that an argument stands for, and whether it was found in a folder."""
    from cisbop.stimuli.pictures import list_pictures

    if not given or not Path(given).expanduser().is_dir():
        return [(given, False)]
    return [(str(Path(given, each.name)), True) for each in list_pictures(given)]


def _sources(library: Library, named: tuple[str, bool]) -> list[Original] | None:
    """A broken picture is an error if the user named it, and is left out if it is in a folder."""
    picture, is_in_folder = named
    try:
        return library.trace(picture)
    except (PictureError, SourceError, LimitError) as error:
        if not is_in_folder:
            raise
        say(f"left out {error}")
        return None


def _as_json(source: Original) -> dict[str, object]:
    return {name: getattr(source, name) for name in ("location", "id", "key", "region")}
