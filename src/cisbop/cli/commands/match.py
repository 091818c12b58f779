"""`cisbop match`."""

from pathlib import Path

import click

from cisbop.cli.options import display_option, json_option, repeated_option
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.colour.display import LINEARISED

_SHOWN = ("on", "stage", "mean_a", "mean_b", "difference", "p_equivalence", "pair_difference")


@click.command()
@click.argument("a", help="A folder of pictures.")
@click.argument("b", help="Another.")
@click.option("-n", type=click.IntRange(2), required=True, metavar="N", help="The number of pairs.")
@click.option(
    "--output",
    "-o",
    type=Path,
    required=True,
    metavar="OUT.csv",
    help="The pairs. OUT-balance.csv and OUT-sheet.png go beside it.",
)
@repeated_option(
    "--on",
    metavar="WHAT",
    help="mean-luminance, contrast, mean-saturation, spectral-slope, or cues. "
    "May be repeated. Default: the first two.",
)
@click.option(
    "--tolerance",
    type=float,
    default=0.1,
    metavar="SD",
    help="How far the sets' means may differ, in standard deviations.",
)
@display_option
@json_option
def match(
    a: str,
    b: str,
    n: int,
    output: Path,
    on: list[str] | None,
    tolerance: float,
    display: str | None,
    as_json: bool,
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
