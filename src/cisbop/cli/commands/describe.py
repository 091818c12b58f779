"""`cisbop describe`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop import descriptors
from cisbop.cli.options import CuesOption, DisplayOption, JsonOption
from cisbop.cli.output import print_json, print_table
from cisbop.colour.display import LINEARISED, find_display
from cisbop.cues.registry import find_cue

app = typer.Typer()


@app.command()
def describe(
    picture: Annotated[str, typer.Argument(metavar="PICTURE", help="A file or URL.")],
    chart: Annotated[
        Path | None,
        typer.Option(metavar="OUT", help="Draw the colour and Fourier bins, as PNG, SVG or PDF."),
    ] = None,
    cues: CuesOption = None,
    display: DisplayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a picture's cue vectors, or draw them."""
    screen, image = find_display(display or LINEARISED), descriptors.open_picture(picture)
    vectors = descriptors.describe(image, cues, screen)
    if chart:
        from cisbop.charts.description import draw_description
        from cisbop.charts.figures import save

        save(draw_description(image, screen), chart)
    if as_json:
        print_json({name: vector.tolist() for name, vector in vectors.items()})
    elif not chart:
        rows = [
            (name, bin_name, value)
            for name, vector in vectors.items()
            for bin_name, value in zip(find_cue(name).bin_names, vector.tolist(), strict=True)
        ]
        print_table(("cue", "bin", "value"), rows, digits=6)
