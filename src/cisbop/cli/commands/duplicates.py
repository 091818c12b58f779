"""`cisbop duplicates`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cisbop.cli.options import folders_option, json_option, library_option, repeated_option
from cisbop.cli.output import (
    print_json,
    print_table,
    progress,
    say,
    say_not_compared,
    size_in_words,
)
from cisbop.errors import QueryError
from cisbop.library import Library
from cisbop.sources import is_local
from cisbop.text import counted, printable

if TYPE_CHECKING:
    from cisbop.duplicates.groups import Copies


prefer_option = repeated_option(
    "--prefer",
    metavar="DIR",
    help="Keep the files in this folder, and count their copies on other drives as spare.",
)
move_option = click.option(
    "--move-to",
    type=Path,
    metavar="DIR",
    help="Move the spare files to this folder. `cisbop restore DIR` puts them back.",
)
suggested_option = click.option(
    "--suggested", is_flag=True, help="With --move-to, move the suggested files too."
)


@click.command()
@folders_option
@prefer_option
@move_option
@suggested_option
@library_option
@json_option
def duplicates(
    under: list[str] | None,
    prefer: list[str] | None,
    move_to: Path | None,
    suggested: bool,
    library: Path | None,
    as_json: bool,
) -> None:
    """List copies, and which of them are spare or suggested. Nothing is ever deleted."""
    if suggested and not move_to:
        raise QueryError("--suggested says what to move: add --move-to DIR")
    problems: dict[str, str] = {}
    with Library(library) as opened:
        opened.require()
        folder = move_to and opened.check_move_folder(move_to)
        with progress("Comparing", "steps") as on_progress:
            groups = opened.duplicates(
                under, on_progress, prefer=prefer, on_problem=problems.__setitem__
            )
        _print(groups, as_json)
        status = opened.status()
        for source in status.sources:
            if not is_local(source.location):
                say(f"left out {source.location}: only local files can be shown to be distinct")
        say_not_compared(problems)
        say(
            _summary(groups)
            if status.pictures
            else "the library is empty: run `cisbop index FOLDER`"
        )
        if folder:
            _move(opened, groups, folder, suggested)


def _print(groups: "list[Copies]", as_json: bool) -> None:
    if as_json:
        print_json([asdict(group) for group in groups])
    elif not sys.stdout.isatty():
        rows = ((n, g.kind, *line) for n, g in enumerate(groups, 1) for line in _lines(g))
        print_table((), rows)
    else:
        # Each location stands whole on a line, to be copied or clicked.
        for number, group in enumerate(groups, 1):
            print(f"{number}. {group.kind}{', for review' * (group.verdict == 'review')}")
            for verdict, location, note in _lines(group):
                print(printable(f"   {verdict:9}  {location}  ({note})"))


def _lines(group: "Copies") -> list[tuple[str, str, str]]:
    """Each file's verdict, location and reason."""
    others = zip(group.locations[1:], group.differences[1:], strict=True)
    return [("keep", group.keep, group.why), *((group.verdict, *other) for other in others)]


def _summary(groups: "list[Copies]") -> str:
    spare, suggested = (
        [size for group in groups if group.verdict == verdict for size in group.sizes[1:]]
        for verdict in ("spare", "suggested")
    )
    reviews = sum(group.verdict == "review" for group in groups)
    return (
        f"{counted(len(groups), 'group')} of copies: "
        f"{counted(len(spare), 'spare file')} ({size_in_words(sum(spare))}), "
        f"{len(suggested):,} suggested ({size_in_words(sum(suggested))}), "
        f"{counted(reviews, 'group')} for review"
    )


def _move(library: Library, groups: "list[Copies]", folder: Path, suggested: bool) -> None:
    with progress("Moving") as on_progress:
        report = library.move_spares(groups, folder, on_progress, suggested=suggested)
    for location, reason in report.left.items():
        say(f"did not move {location}: {reason}")
    files, size = counted(len(report.locations), "file"), size_in_words(report.size)
    say(f"moved {files} to {folder}: {size} freed once you delete that folder")
    companions = sorted(set(report.locations).difference(*(each.locations for each in groups)))
    if companions:
        say(f"{len(companions):,} of them went with their pictures, such as {companions[0]}")
    if report.locations:
        say("`cisbop restore` puts them back, and `cisbop index` brings the library up to date")
    if not suggested and any(group.suggested for group in groups):
        say("the suggested files stay: look at them, and add --suggested to move them too")
    if report.left:
        sys.exit(1)
