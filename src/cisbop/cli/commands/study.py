"""`cisbop study`."""

from typing import Annotated

import typer

from cisbop import study as studies
from cisbop.cli.options import FoldersOption, JsonOption, LibraryOption
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.cli.study_results import Folder, analyse, export, simulate
from cisbop.text import counted

app = typer.Typer()
study = typer.Typer(no_args_is_help=True, help="Test similarity metrics on people.")
app.add_typer(study, name="study")

Participant = Annotated[str, typer.Argument(metavar="PARTICIPANT", help="Their id.")]


@study.command()
def create(
    folder: Folder,
    design: Annotated[
        str,
        typer.Option(metavar="D", help="poster, exp1, exp2, exp3, odd-one-out, or a TOML file."),
    ],
    trials: Annotated[
        int | None, typer.Option(metavar="N", help="Trials an observer. Default: 900.")
    ] = None,
    catch: Annotated[
        int | None, typer.Option(metavar="N", help="Catch trials besides. Default: none.")
    ] = None,
    size: Annotated[
        int | None, typer.Option(metavar="PX", help="The largest long side. Default: 1024.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="What all draws follow from. Default: 0.")
    ] = None,
    under: FoldersOption = None,
    library: LibraryOption = None,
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
    kind = (
        "of odd one out"
        if made.design.is_odd_one_out
        else f"in {counted(len(made.conditions), 'condition')}"
    )
    say(
        f"Created {folder}: {trials_text} {kind}, "
        f"showing {len(made.pictures):,} of {made.library_size:,} pictures"
    )
    if made.reduced:
        say(f"Reduced {counted(made.reduced, 'picture')} to {made.long_side:,} px: see --size")
    for name, file in made.design.embeddings.items():
        say(f"For `evaluate`, `fit` and `simulate`, {file} is --cues {name}")


@study.command()
def serve(
    folder: Folder,
    host: Annotated[
        str, typer.Option(metavar="H", help="The address to listen on. 0.0.0.0 is every one.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P")] = 8001,
    domain: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The public name of an HTTPS proxy in front of it."),
    ] = None,
) -> None:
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
def status(folder: Folder, as_json: JsonOption = False) -> None:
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
def reset(folder: Folder, participant: Participant) -> None:
    """Let an observer carry on in another browser. Their answers are kept."""
    studies.reset(folder, participant)
    say(f"The next browser that consents as {participant} carries on where they stopped")


@study.command()
def withdraw(folder: Folder, participant: Participant) -> None:
    """Erase an observer and their answers for good. The server may be running."""
    answers = counted(studies.withdraw(folder, participant), "answer")
    say(f"Erased {participant} and {answers}, and their reports and figures in {folder}")
    say("Exports, backups and reports elsewhere are unchanged: replace them")


for command in (simulate, export, analyse):
    study.command()(command)
