"""`cisbop compare`."""

from typing import Annotated

import numpy as np
import typer

from cisbop import descriptors
from cisbop.cli.options import CuesOption, DisplayOption, JsonOption
from cisbop.cli.output import print_json, print_table
from cisbop.colour.display import LINEARISED

app = typer.Typer()


@app.command()
def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A picture's file or URL.")],
    b: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    cues: CuesOption = None,
    distance: Annotated[
        bool,
        typer.Option("--distance", help="Print one number for all the cues, by default of look."),
    ] = False,
    display: DisplayOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the distance between two pictures in each cue. 0 is no difference."""
    if distance:
        from cisbop.stimuli import embedding

        print_json(
            np.asarray(embedding.distance(a, b, cues, display=display or LINEARISED)).tolist()
        )
        return
    distances = descriptors.compare(a, b, cues, display or LINEARISED)
    if as_json:
        print_json(distances)
    else:
        print_table(("cue", "distance"), distances.items(), digits=4)
