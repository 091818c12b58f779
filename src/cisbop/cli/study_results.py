"""The commands of `cisbop study` that simulate, export and analyse answers."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cisbop import study as studies
from cisbop.cli.options import CUES_HELP, JsonOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.text import counted

if TYPE_CHECKING:
    from cisbop.study import Analysis

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
SimulatedOption = Annotated[
    bool,
    typer.Option("--simulated", help="Take the simulated answers even though there are people's."),
]


def simulate(
    folder: Folder,
    observers: Annotated[int, typer.Option(min=1, metavar="N")] = 20,
    slope: Annotated[
        float, typer.Option(metavar="B", help="The change in preference for each unit of ln(rank).")
    ] = -0.03,
    cues: Annotated[
        str | None,
        typer.Option(
            metavar="CUES",
            help=f"What the observers go by. {CUES_HELP} "
            "Default: chroma, or for odd one out the first series.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N")] = 0,
    power: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="RUNS",
            help="Store nothing; print how often each test finds p < 0.05 in this many runs.",
        ),
    ] = None,
    as_json: JsonOption = False,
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


def export(
    folder: Folder,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT.csv", help="Default: standard output."),
    ] = None,
    simulated: SimulatedOption = False,
) -> None:
    """Write the answers as CSV, one row a trial."""
    if output is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    for note in studies.export(folder, output or sys.stdout, simulated=simulated):
        say(note)


def analyse(
    source: Annotated[
        Path, typer.Argument(metavar="DIR|CSV", help="A study's folder, or its exported answers.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Where the report goes. Default: report in the study, or NAME-report by the CSV.",
        ),
    ] = None,
    min_catch: Annotated[
        float,
        typer.Option(
            min=0,
            max=1,
            metavar="SHARE",
            help="Exclude observers who pass less of the catch trials.",
        ),
    ] = 0.75,
    simulated: SimulatedOption = False,
    as_json: JsonOption = False,
) -> None:
    """Analyse the answers, and write a report with a figure and a methods paragraph."""
    analysis = studies.analyse(source, simulated=simulated, min_catch=min_catch)
    if as_json:
        print_json(analysis.to_json())
    elif analysis.is_odd_one_out:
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
    from cisbop.study.analysis.formatting import verdict

    for difference in analysis.differences:
        say(f"Do the series differ in {difference.of}? {verdict(difference.test)}")
    for observer in analysis.excluded:
        passed = f"{observer.catch_passed} of {observer.catch_trials}"
        say(f"Excluded {observer.participant}: passed {passed} catch trials")
    for note in analysis.notes:
        say(note)
    if analysis.simulated:
        say("These answers are simulated: they check the analysis and replicate no human result")
