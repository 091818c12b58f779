"""`cisbop evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cisbop.cli.options import CUES_HELP, display_option, json_option, repeated_option
from cisbop.cli.output import print_json, print_table, progress, say

if TYPE_CHECKING:
    from cisbop.evaluation import Dataset, Evaluation
    from cisbop.stimuli.cue_sets import CueSets


pictures_argument = click.argument(
    "pictures", type=Path, help="The folder of the pictures, or a study."
)
judgments_argument = click.argument(
    "judgments",
    type=Path,
    required=False,
    metavar="[JUDGMENTS.csv]",
    help="With the columns picture,label or a,b,similarity or query,chosen,other "
    "or a,b,c,odd. Votes may have a count. A study has its own.",
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="Seeds the resampling."
)


@click.command()
@pictures_argument
@judgments_argument
@repeated_option("--cues", metavar="CUES", help=f"{CUES_HELP} Repeat it to compare.")
@repeated_option(
    "--embeddings",
    type=Path,
    metavar="FILE",
    help="Score an outside metric: an .npz or Parquet file with names and vectors, "
    "compared by Euclidean distance. May be repeated.",
)
@repeated_option(
    "--matrix",
    type=Path,
    metavar="FILE.npz",
    help="Score a pairwise metric: names and a matrix of dissimilarities, "
    "as `cisbop matrix` writes them. May be repeated.",
)
@click.option(
    "--chart",
    type=Path,
    metavar="OUT",
    help="Draw the metrics against the noise ceiling, as PNG, SVG or PDF.",
)
@display_option
@seed_option
@json_option
def evaluate(
    pictures: Path,
    judgments: Path | None,
    cues: list[str] | None,
    embeddings: list[Path] | None,
    matrix: list[Path] | None,
    chart: Path | None,
    display: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Measure how well cues agree with people's judgments, with 95% intervals."""
    from cisbop.evaluation.agreement import evaluate_dataset, sets_to_score

    if chart:
        from cisbop.charts.figures import figure_path

        figure_path(chart)
    sets = sets_to_score([*cues] if cues else None, embeddings or (), matrix or ())
    dataset = open_dataset(pictures, judgments, sets, display)
    with progress("Scoring", "queries") as on_progress:
        found = evaluate_dataset(
            dataset,
            sets,
            embeddings=embeddings or (),
            matrix=matrix or (),
            seed=seed,
            on_progress=on_progress,
        )
    say_notes(found)
    if as_json:
        print_json([result._asdict() for result in found])
    else:
        print_results(found)
    if chart:
        from cisbop.charts.figures import save

        save(found.chart(), chart)


def open_dataset(
    pictures: Path, judgments: Path | None, cues: "CueSets", display: str | None
) -> "Dataset":
    from cisbop import assessment

    with progress("Describing") as on_progress:
        return assessment.open_dataset(pictures, judgments, cues, display, on_progress=on_progress)


def say_notes(found: "Evaluation") -> None:
    for note in found.notes:
        say(note)


def print_results(found: "Evaluation") -> None:
    print_table(("cues", "measure", "value", "low", "high"), found)
