"""`cisbop compare`."""

import click
import numpy as np

from cisbop import descriptors
from cisbop.cli.options import cues_option, display_option, json_option
from cisbop.cli.output import print_json, print_table
from cisbop.colour.display import LINEARISED


@click.command()
@click.argument("a", help="A picture's file or URL.")
@click.argument("b", help="Another.")
@cues_option
@click.option(
    "--distance", is_flag=True, help="Print one number for all the cues, by default of look."
)
@display_option
@json_option
def compare(
    a: str, b: str, cues: str | None, distance: bool, display: str | None, as_json: bool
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
