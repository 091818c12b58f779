"""`cisbop study`."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cisbop import study as studies
from cisbop.cli.options import CUES_HELP, folders_option, json_option, library_option
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.query.learned import is_metric_file
from cisbop.study.design.specification import ODD_ONE_OUT, TRIPLETS
from cisbop.text import counted

if TYPE_CHECKING:
    from cisbop.study import Analysis

folder_argument = click.argument("folder", type=Path, metavar="DIR", help="The study's folder.")
simulated_option = click.option(
    "--simulated", is_flag=True, help="Take the simulated answers even though there are people's."
)


participant_argument = click.argument("participant", help="Their id.")


@click.group()
def study() -> None:
    """Test similarity metrics on people."""


@study.command()
@folder_argument
@click.option(
    "--design",
    required=True,
    metavar="D",
    help="poster, exp1, exp2, exp3, triplets, odd-one-out, or a TOML file.",
)
@click.option(
    "--trials", type=int, metavar="N", help="Trials an observer. Default: 900, or 300 triplets."
)
@click.option("--catch", type=int, metavar="N", help="Catch trials besides. Default: none.")
@click.option("--size", type=int, metavar="PX", help="The largest long side. Default: 1024.")
@click.option("--seed", type=int, metavar="N", help="What all draws follow from. Default: 0.")
@folders_option
@library_option
def create(
    folder: Path,
    design: str,
    trials: int | None,
    catch: int | None,
    size: int | None,
    seed: int | None,
    under: list[str] | None,
    library: Path | None,
) -> None:
    """Draw a study from the library into a new folder. Options replace the design's settings."""
    with progress("Making stimuli", "pictures") as on_progress:
        made = studies.create(
            folder,
            design,
            library,
            under=under,
            on_progress=on_progress,
            trials=trials,
            catch=catch,
            size=size,
            seed=seed,
        )
    trials_text = counted(made.design.trials, "trial")
    kind = f"in {counted(len(made.conditions), 'condition')}"
    kind = {TRIPLETS: "of triplets", ODD_ONE_OUT: "of odd one out"}.get(made.design.task, kind)
    say(
        f"Created {folder}: {trials_text} {kind}, "
        f"showing {len(made.pictures):,} of {made.library_size:,} pictures"
    )
    if made.reduced:
        say(f"Reduced {counted(made.reduced, 'picture')} to {made.long_side:,} px: see --size")
    for name, file in made.design.embeddings.items():
        # To learn a metric further, `fit` needs the file itself and not just its vectors.
        commands = "`evaluate`" if is_metric_file(file) else "`evaluate`, `fit`"
        say(f"For {commands} and `simulate`, {file} is --cues {name}")


@study.command()
@folder_argument
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="H",
    help="The address to listen on. 0.0.0.0 is every one.",
)
@click.option("--port", type=click.IntRange(0, 65535), default=8001, metavar="P")
@click.option("--domain", metavar="NAME", help="The public name of an HTTPS proxy in front of it.")
def serve(folder: Path, host: str, port: int, domain: str | None) -> None:
    """Run the study for observers, who reach their own trials and nothing else."""
    from cisbop.web import serving
    from cisbop.web.observers.routes import create_app

    opened = studies.open_study(folder)
    link = f"/?{opened.design.id_parameter}=ID"

    def announce(url: str) -> None:
        public = f"https://{domain}" if domain else url
        say(f"Serving {folder} until Ctrl-C. Give each observer an id: {public}{link}")
        print(url)

    application = create_app(opened, any_host=not serving.is_loopback(host), domain=domain)
    serving.serve(application, host, port, announce)


@study.command()
@folder_argument
@json_option
def status(folder: Path, as_json: bool) -> None:
    """List the observers and how far each has come."""
    everyone = studies.status(folder)
    if as_json:
        print_json([observer._asdict() for observer in everyone])
        return
    rows = [(o.participant, o.answered, o.trials, o.consented) for o in everyone if not o.simulated]
    print_table(("participant", "answered", "of", "consented"), rows)
    finished = sum(answered == trials for _, answered, trials, _ in rows)
    besides = f"; {len(everyone) - len(rows):,} simulated" if len(everyone) > len(rows) else ""
    say(f"{counted(len(rows), 'observer')}, {finished:,} finished{besides}")


@study.command()
@folder_argument
@participant_argument
def reset(folder: Path, participant: str) -> None:
    """Let an observer carry on in another browser. Their answers are kept."""
    studies.reset(folder, participant)
    say(f"The next browser that consents as {participant} carries on where they stopped")


@study.command()
@folder_argument
@participant_argument
def withdraw(folder: Path, participant: str) -> None:
    """Erase an observer and their answers for good. The server may be running."""
    answers = counted(studies.withdraw(folder, participant), "answer")
    say(f"Erased {participant} and {answers}, and their reports and figures in {folder}")
    say("Exports, backups and reports elsewhere are unchanged: replace them")


@study.command()
@folder_argument
@click.option("--observers", type=click.IntRange(1), default=20, metavar="N")
@click.option(
    "--slope",
    type=float,
    default=-0.03,
    metavar="B",
    help="The change in preference for each unit of ln(rank).",
)
@click.option(
    "--cues",
    metavar="CUES",
    help=f"What the observers go by. {CUES_HELP} "
    "Default: chroma, or without ranks the first series.",
)
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N")
@click.option(
    "--power",
    type=click.IntRange(1),
    metavar="RUNS",
    help="Store nothing; print how often each test finds p < 0.05 in this many runs.",
)
@json_option
def simulate(
    folder: Path,
    observers: int,
    slope: float,
    cues: str | None,
    seed: int,
    power: int | None,
    as_json: bool,
) -> None:
    """Rehearse with simulated observers, in place of any earlier simulated ones."""
    who = counted(observers, "simulated observer")
    opened = studies.open_study(folder)
    cues = opened.design.cue_sets[0] if cues is None else cues
    if power is None:
        studies.simulate(opened, observers, slope, cues=cues, seed=seed)
        say(f"Stored the answers of {who}, choosing by {cues}. They are never pooled with people's")
        if as_json:
            print_json({"simulated": True, "observers": observers, "slope": slope, "seed": seed})
        return
    with progress("Simulating", "runs") as on_progress:
        seeds = range(seed, seed + power)
        shares = studies.power(
            opened, observers, slope, cues=cues, seeds=seeds, on_progress=on_progress
        )
    say(f"{counted(power, 'run')} of {who} at slope {slope:g}, choosing by {cues}")
    if as_json:
        print_json(shares)
    else:
        print_table(("test", "share with p < 0.05"), shares.items())


@study.command()
@folder_argument
@click.option("--output", "-o", type=Path, metavar="OUT.csv", help="Default: standard output.")
@simulated_option
def export(folder: Path, output: Path | None, simulated: bool) -> None:
    """Write the answers as CSV, one row a trial."""
    if output is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    for note in studies.export(folder, output or sys.stdout, simulated=simulated):
        say(note)


@study.command()
@click.argument(
    "source", type=Path, metavar="DIR|CSV", help="A study's folder, or its exported answers."
)
@click.option(
    "--output",
    "-o",
    type=Path,
    metavar="DIR",
    help="Where the report goes. Default: report in the study, or NAME-report by the CSV.",
)
@click.option(
    "--min-catch",
    type=click.FloatRange(0, 1),
    default=0.75,
    metavar="SHARE",
    help="Exclude observers who pass less of the catch trials.",
)
@simulated_option
@json_option
def analyse(
    source: Path, output: Path | None, min_catch: float, simulated: bool, as_json: bool
) -> None:
    """Analyse the answers, and write a report with a figure and a methods paragraph."""
    analysis = studies.analyse(source, simulated=simulated, min_catch=min_catch)
    if as_json:
        print_json(analysis.to_json())
    elif not analysis.is_ranked:
        shares = [(a.series, a.share.value, a.share.low, a.share.high) for a in analysis.agreements]
        print_table(("series", "choices predicted", "95% from", "to"), shares)
    else:
        rows = [(f.series, f.b, f.a, f.r, f.p, f.slope.low, f.slope.high) for f in analysis.fits]
        print_table(("series", "b", "a", "r", "p", "b, 95% from", "to"), rows, digits=4)
        say("As in the thesis, r and p rest on a series's few rates. The interval uses all trials")
    _remark_on(analysis)
    name = "report-simulated" if analysis.simulated else "report"
    default = source / name if source.is_dir() else source.with_name(f"{source.stem}-{name}")
    say(f"Report: {analysis.report(output or default)}")


def _remark_on(analysis: "Analysis") -> None:
    from cisbop.study.analysis.findings import describe_test

    for difference in analysis.differences:
        say(f"Do the series differ in {difference.of}? {describe_test(difference.test)}")
    for observer in analysis.excluded:
        passed = f"{observer.catch_passed} of {observer.catch_trials}"
        say(f"Excluded {observer.participant}: passed {passed} catch trials")
    for note in analysis.notes:
        say(note)
    if analysis.simulated:
        say("These answers are simulated: they check the analysis and replicate no human result")
