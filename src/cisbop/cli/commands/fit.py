"""`cisbop fit`."""

from pathlib import Path
from typing import Annotated

import typer

from cisbop.cli.commands import evaluate
from cisbop.cli.options import CuesOption, DisplayOption, JsonOption
from cisbop.cli.output import print_json, progress, say

app = typer.Typer()


@app.command()
def fit(
    pictures: evaluate.PicturesArgument,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="WEIGHTS.json", help="The query file to write."),
    ],
    judgments: evaluate.JudgmentsArgument = None,
    cues: CuesOption = None,
    display: DisplayOption = None,
    seed: evaluate.SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Learn cue weights from people's judgments, and test them on held-out pictures."""
    from cisbop.evaluation.fitting import fit_dataset, query_file

    target = query_file(output)
    dataset = evaluate.open_dataset(pictures, judgments, cues, display)
    with progress("Fitting", "queries") as on_progress:
        fitted = fit_dataset(dataset, cues, seed=seed, on_progress=on_progress)
    fitted.save(target)
    evaluate.say_notes(fitted.held_out)
    weights = ",".join(f"{label}={weight:g}" for label, weight in fitted.weights.items())
    say(f"wrote {target} for --cues{', from simulated votes' * dataset.simulated}: {weights}")
    if as_json:
        held_out = [result._asdict() for result in fitted.held_out]
        print_json({"weights": fitted.weights, "held_out": held_out, "supported": fitted.supported})
    else:
        say(f"on held-out {'questions' if dataset.by_query else 'pictures'}:")
        evaluate.print_results(fitted.held_out)
