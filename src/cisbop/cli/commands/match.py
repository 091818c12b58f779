"""`cisbop match`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.cli.options import DisplayOption, JsonOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.colour.display import LINEARISED

app = typer.Typer()

_SHOWN = ("on", "stage", "mean_a", "mean_b", "difference", "p_equivalence", "pair_difference")


@app.command()
def match(
    a: Annotated[str, typer.Argument(metavar="A", help="A folder of pictures.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    n: Annotated[int, typer.Option("-n", min=2, metavar="N", help="The number of pairs.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT.csv",
            help="The pairs. OUT-balance.csv and OUT-sheet.png go beside it.",
        ),
    ],
    on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="mean-luminance, contrast, mean-saturation, spectral-slope, or cues. "
            "May be repeated. Default: the first two.",
        ),
    ] = None,
    tolerance: Annotated[
        float,
        typer.Option(
            metavar="SD", help="How far the sets' means may differ, in standard deviations."
        ),
    ] = 0.1,
    display: DisplayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Choose two sets of unaltered pictures that are matched on statistics or cues."""
    from cisbop.stimuli import matching

    matching.result_paths(output)
    with progress("Describing") as on_progress:
        found = matching.match(
            a,
            b,
            n,
            on or matching.DEFAULT_ON,
            tolerance=tolerance,
            display=display or LINEARISED,
            on_progress=on_progress,
        )
    for note in found.notes:
        say(note)
    pairs, balance, sheet = found.save(output)
    if as_json:
        print_json({"pairs": found.pairs, "balance": [row._asdict() for row in found.balance]})
    else:
        rows = [[getattr(row, column) for column in _SHOWN] for row in found.balance]
        print_table([column.replace("_", " ") for column in _SHOWN], rows, digits=4)
    say(f"wrote {n:,} pairs to {pairs}, with {balance.name} and {sheet.name}")
