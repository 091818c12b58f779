"""`cisbop search`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cisbop.cli.options import CuesOption, JsonOption, LibraryOption, UnderOption
from cisbop.cli.output import print_json, print_table, say
from cisbop.library import Library
from cisbop.query import Hit, Query
from cisbop.text import counted, printable

if TYPE_CHECKING:
    from cisbop.client import Remote
    from cisbop.search.distinctiveness import Distribution

app = typer.Typer()


@app.command()
def search(
    pictures: Annotated[
        list[str] | None,
        typer.Argument(metavar="PICTURE", help="Examples, in the library or not."),
    ] = None,
    n: Annotated[int, typer.Option("-n", min=1, metavar="N", help="The number of results.")] = 10,
    cues: CuesOption = None,
    match: Annotated[
        Literal["all", "any"], typer.Option(help="Resemble all of several examples, or any one.")
    ] = "all",
    unlike: Annotated[
        list[str] | None,
        typer.Option(metavar="PICTURE", help="Push away results that resemble this picture."),
    ] = None,
    palette: Annotated[
        str | None,
        typer.Option(
            metavar="COLOURS", help="Colours with optional percents: teal=60,#ff7f00=10,red=0."
        ),
    ] = None,
    under: UnderOption = None,
    sheet: Annotated[
        Path | None,
        typer.Option(metavar="OUT.png", help="Also draw the query and its matches (PNG or SVG)."),
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Ask a running `cisbop serve`, with $CISBOP_TOKEN if it needs one."
        ),
    ] = None,
    library: LibraryOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the pictures that look most like the examples, and say why.

    Lower scores are nearer, and 0 is an average picture. Each cue shows its distance and z-value.
    """
    if not pictures and not palette:
        raise typer.BadParameter("give an example picture, or --palette")
    query = Query(tuple(pictures or ()), match, tuple(unlike or ()), palette, cues, under)
    if server:
        from cisbop.client import connect

        with connect(server) as remote:
            hits = remote.search(query, n)
            if sheet:
                _draw(sheet, query, hits, remote, distributions=[])
    else:
        with Library(library) as opened:
            hits = opened.search(query, n)
            _explain_absences(opened, query, hits)
            if sheet:
                alone = len(query.like) == 1
                found = opened.distributions(query.like[0], cues=cues) if alone else []
                _draw(sheet, query, hits, opened, found)
    if as_json:
        print_json([_as_json(hit) for hit in hits])
    else:
        _print_hits(hits)


def _as_json(hit: Hit) -> dict[str, Any]:
    return hit._asdict() | {"cues": {label: cue._asdict() for label, cue in hit.cues.items()}}


def _print_hits(hits: list[Hit]) -> None:
    if sys.stdout.isatty():
        _print_for_people(hits)
        return
    rows = [
        [hit.rank, hit.location, hit.score, hit.colours_shared]
        + [number for cue in hit.cues.values() for number in (cue.distance, cue.z)]
        for hit in hits
    ]
    print_table((), rows, digits=4)


def _print_for_people(hits: list[Hit]) -> None:
    """Each location stands whole on a line, to be copied or clicked, with the reasons below."""
    from rich.console import Console
    from rich.padding import Padding

    console = Console(markup=False, emoji=False, highlight=False)
    if hits:
        console.print("rank  score  picture, and each cue's distance (z)", style="bold")
    for hit in hits:
        console.print(f"{hit.rank:4}  {hit.score:+.2f}  {printable(hit.location)}", soft_wrap=True)
        why = [f"{label} {cue.distance:.2f} ({cue.z:+.1f})" for label, cue in hit.cues.items()]
        if hit.colours_shared is not None:
            why.insert(0, f"{hit.colours_shared:.0f}% of colours shared")
        console.print(Padding.indent(" · ".join(why), 13), style="dim")


def _explain_absences(library: Library, query: Query, hits: list[Hit]) -> None:
    if not hits and not len(library):
        say(f"{library.folder} holds no pictures yet: add some with `cisbop index FOLDER`")
    elif not hits:
        say(f"no other pictures {f'under {query.under}' if query.under else 'in the library'}")
    if waiting := library.lacking(query):
        say(f"left out {counted(waiting, 'picture')} without these cues: run `cisbop index`")


def _draw(
    path: Path,
    query: Query,
    hits: list[Hit],
    library: "Library | Remote",
    distributions: "list[Distribution]",
) -> None:
    from cisbop.charts.figures import save
    from cisbop.charts.sheet import draw_sheet

    save(draw_sheet(query, hits, library.preview, distributions), path)
