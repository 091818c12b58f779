"""`cisbop matrix`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.cli.options import CUES_HELP, DisplayOption
from cisbop.cli.output import progress, say
from cisbop.colour.display import LINEARISED

app = typer.Typer()


@app.command()
def matrix(
    pictures: Annotated[
        list[str], typer.Argument(metavar="PICTURES...", help="A folder, or files and folders.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT.npz", help="The file to write.")
    ],
    cues: Annotated[
        list[str] | None,
        typer.Option("--cues", metavar="CUES", help=f"{CUES_HELP} Repeat it for more matrices."),
    ] = None,
    heat_map: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Draw the matrices, as PNG, SVG or PDF.")
    ] = None,
    thumbnail_map: Annotated[
        Path | None,
        typer.Option("--map", metavar="OUT", help="Draw the pictures on a plane, by similarity."),
    ] = None,
    display: DisplayOption = None,
) -> None:
    """Write the dissimilarity of every two pictures, as one matrix for each set of cues."""
    from cisbop.charts import figures
    from cisbop.stimuli import matrices
    from cisbop.stimuli.output_files import npz_path

    target = npz_path(output)
    for path in filter(None, (heat_map, thumbnail_map)):
        figures.figure_path(path)
    with progress("Describing") as on_progress:
        found = matrices.matrix(
            pictures, [*(cues or ())], display=display or LINEARISED, on_progress=on_progress
        )
    for note in found.notes:
        say(note)
    found.save(target)
    say(f"wrote {target}: {len(found.names):,} pictures in {'; '.join(found.matrices)}")
    if heat_map:
        figures.save(found.heat_map(), heat_map)
    if thumbnail_map:
        figures.save(found.map(), thumbnail_map)
