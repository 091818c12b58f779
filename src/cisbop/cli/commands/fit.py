"""`cisbop fit`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cisbop.cli.commands import evaluate
from cisbop.cli.options import cues_option, display_option, json_option
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.query.learned import is_metric_file

if TYPE_CHECKING:
    from cisbop.evaluation import Evaluation
    from cisbop.evaluation.metric_fit import MetricFit


@click.command()
@evaluate.pictures_argument
@click.option(
    "--output",
    "-o",
    type=Path,
    required=True,
    metavar="OUT",
    help="NAME.metric learns a metric, and NAME.json only the cues' weights.",
)
@evaluate.judgments_argument
@cues_option
@click.option(
    "--embeddings",
    type=Path,
    metavar="FILE",
    help="Learn a metric from your own vectors, as in `evaluate`.",
)
@display_option
@evaluate.seed_option
@json_option
def fit(
    pictures: Path,
    output: Path,
    judgments: Path | None,
    cues: str | None,
    embeddings: Path | None,
    display: str | None,
    seed: int,
    as_json: bool,
) -> None:
    """Learn a metric or cue weights from people's judgments, and test them on held-out ones."""
    from cisbop.evaluation.agreement import sets_to_score
    from cisbop.evaluation.fitting import fit_dataset, fit_file
    from cisbop.evaluation.metric_fit import MetricFit

    target, given = fit_file(output), embeddings or ()
    dataset = evaluate.open_dataset(pictures, judgments, sets_to_score(cues, given), display)
    wrote = f"wrote {target} for --cues{', from simulated votes' * dataset.simulated}"
    if is_metric_file(target):
        for note in dataset.notes:
            say(note)
        with progress("Learning", "tests") as on_progress:
            learning = MetricFit(
                dataset, cues, embeddings=given, seed=seed, on_progress=on_progress
            )
            learning.metric.save(target)
            tests = learning.tests
        _report_metric(wrote, learning, tests, as_json)
        return
    with progress("Fitting", "queries") as on_progress:
        fitted = fit_dataset(dataset, cues, embeddings=given, seed=seed, on_progress=on_progress)
    fitted.save(target)
    evaluate.say_notes(fitted.held_out)
    say(f"{wrote}: " + ",".join(f"{label}={weight:g}" for label, weight in fitted.weights.items()))
    if as_json:
        held_out = [result._asdict() for result in fitted.held_out]
        print_json({"weights": fitted.weights, "held_out": held_out, "supported": fitted.supported})
    else:
        say(f"on held-out {'questions' if dataset.by_query else 'pictures'}:")
        evaluate.print_results(fitted.held_out)


def _report_metric(
    wrote: str, fit: "MetricFit", tests: "dict[str, Evaluation]", as_json: bool
) -> None:
    ridge, is_learned = fit.ridge, math.isfinite(fit.ridge)
    nothing = "it is the start, as cross-validation found no clear gain. Each test decided anew"
    say(f"{wrote}: {f'learned at a ridge of {ridge:g}' if is_learned else nothing}")
    for given in (each.label for each in fit.metric.inputs if each.version is None):
        say(f"it cannot search, as cisbop cannot compute {given} for other pictures")
    if as_json:
        listed = {f"held_out_{what}": [r._asdict() for r in each] for what, each in tests.items()}
        print_json({"ridge": ridge if is_learned else None, **listed})
    else:
        rows = [(what, *result) for what, each in tests.items() for result in each]
        print_table(("held out", "cues", "measure", "value", "low", "high"), rows)
