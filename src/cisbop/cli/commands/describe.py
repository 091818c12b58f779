"""`cisbop describe`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cisbop import descriptors
from cisbop.cli.options import arguments, cues_option, display_option, json_option
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.colour.display import LINEARISED, Display, find_display
from cisbop.cues.registry import default_cues
from cisbop.stimuli.cue_sets import named_vectors
from cisbop.text import counted

if TYPE_CHECKING:
    from cisbop.stimuli.descriptions import Descriptions


@click.command()
@arguments("pictures", required=True, metavar="PICTURE...", help="Files, URLs or folders.")
@click.option("--output", "-o", type=Path, metavar="OUT.csv", help="Write the table of statistics.")
@click.option("--statistics", is_flag=True, help="Print that table even for a single picture.")
@click.option(
    "--chart",
    type=Path,
    metavar="OUT",
    help="Draw the colour and Fourier bins, as PNG, SVG or PDF.",
)
@cues_option
@display_option
@json_option
def describe(
    pictures: list[str],
    output: Path | None,
    statistics: bool,
    chart: Path | None,
    cues: str | None,
    display: str | None,
    as_json: bool,
) -> None:
    """Print one picture's cue vectors, or the luminance, contrast and more of many."""
    screen = find_display(display or LINEARISED)
    is_single = len(pictures) == 1 and not (pictures[0] and Path(pictures[0]).expanduser().is_dir())
    if chart and not is_single:
        raise click.UsageError("--chart draws a single picture")
    if output or statistics or not is_single:
        _describe_many(pictures, cues, screen, output, as_json)
    elif as_json or not chart:
        _describe_one(pictures[0], cues, screen, as_json)
    if chart:
        from cisbop.charts.description import draw_description
        from cisbop.charts.figures import save

        save(draw_description(pictures[0], screen), chart)


def _describe_one(picture: str, cues: str | None, display: Display, as_json: bool) -> None:
    cues = ",".join(cue.name for cue in default_cues() if cue.ranks) if cues is None else cues
    named = named_vectors(descriptors.describe(picture, cues, display), cues)
    if as_json:
        print_json({name: vector.tolist() for name, (vector, _) in named.items()})
        return
    rows = [
        (name, bin_name, value)
        for name, (vector, bins) in named.items()
        for bin_name, value in zip(bins, vector.tolist(), strict=True)
    ]
    print_table(("cue", "bin", "value"), rows, digits=6)


def _describe_many(
    pictures: list[str], cues: str | None, display: Display, output: Path | None, as_json: bool
) -> None:
    from cisbop.stimuli.descriptions import describe_all, table_path

    target = output and table_path(output)
    with progress("Describing") as on_progress:
        found = describe_all(pictures, cues, display=display, on_progress=on_progress)
    for note in found.notes:
        say(note)
    if target:
        found.save(target)
        say(f"wrote {target}: {counted(len(found.names), 'picture')}")
    if as_json:
        print_json([_record(found, row) for row in range(len(found.names))])
    elif not target:
        print_table(found.header, found.rows(), digits=6)


def _record(found: "Descriptions", row: int) -> dict[str, object]:
    statistics = {name: float(values[row]) for name, values in found.statistics.items()}
    return {
        "picture": found.names[row],
        **{name: None if math.isnan(value) else value for name, value in statistics.items()},
        **{name: vectors[row].tolist() for name, vectors in found.vectors.items()},
    }
