"""`cisbop matrix`."""

from pathlib import Path

import click

from cisbop.cli.options import CUES_HELP, arguments, display_option, repeated_option
from cisbop.cli.output import progress, say
from cisbop.colour.display import LINEARISED


@click.command()
@arguments("pictures", required=True, help="A folder, or files and folders.")
@click.option(
    "--output", "-o", type=Path, required=True, metavar="OUT.npz", help="The file to write."
)
@repeated_option("--cues", metavar="CUES", help=f"{CUES_HELP} Repeat it for more matrices.")
@click.option("--heat-map", type=Path, metavar="OUT", help="Draw the matrices, as PNG, SVG or PDF.")
@click.option(
    "--map",
    "thumbnail_map",
    type=Path,
    metavar="OUT",
    help="Draw the pictures on a plane, by similarity.",
)
@display_option
def matrix(
    pictures: list[str],
    output: Path,
    cues: list[str] | None,
    heat_map: Path | None,
    thumbnail_map: Path | None,
    display: str | None,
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
