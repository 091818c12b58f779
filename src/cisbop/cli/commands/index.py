"""`cisbop index`."""

import sys
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from cisbop.cli.options import (
    arguments,
    display_option,
    json_option,
    library_option,
    repeated_option,
)
from cisbop.cli.output import print_json, print_table, progress, say
from cisbop.library import Library
from cisbop.sources import read_list
from cisbop.store.summary import Report
from cisbop.text import counted

_CHANGES = ("added", "updated", "moved", "removed")
_COUNTS = (*_CHANGES, "unchanged")


@click.command()
@arguments(
    "sources",
    metavar="[SOURCE]...",
    help="Folders, files, http(s), ftp or s3 URLs, a .txt file that lists them, "
    "- to read that list from standard input, or a .csv feed of items. "
    "With none, refresh the known ones.",
)
@click.option(
    "--cues", metavar="CUES", help="Also compute these cues from now on, such as the preset best."
)
@repeated_option(
    "--exclude",
    metavar="GLOB",
    help="Leave out matching names or relative paths from now on. '' clears the list.",
)
@click.option("--reread", is_flag=True, help="Read every file again, even if it seems unchanged.")
@click.option("--watch", is_flag=True, help="Keep running, and follow changes to the sources.")
@display_option
@click.option(
    "--workers", type=click.IntRange(0), metavar="N", help="Processes. Default: one a core."
)
@click.option("--scheduler", metavar="URL", help="Decode and describe on this Dask cluster.")
@library_option
@json_option
def index(
    sources: list[str] | None,
    cues: str | None,
    exclude: list[str] | None,
    reread: bool,
    watch: bool,
    display: str | None,
    workers: int | None,
    scheduler: str | None,
    library: Path | None,
    as_json: bool,
) -> None:
    """Add pictures to the library, or bring it up to date. Your files are only ever read."""
    given = [read_list(sys.stdin.buffer.read()) if each == "-" else each for each in sources or ()]
    options: dict[str, Any] = {
        "cues": cues,
        "exclude": exclude or (),
        "reread": reread,
        "workers": workers,
        "scheduler": scheduler,
        "on_backfill": lambda names: say(
            f"The pictures can be searched now. Computing {', '.join(names)}."
        ),
    }
    with Library(library, display) as opened:
        if watch:
            _watch(opened, given, options, as_json)
            return
        with progress("Indexing") as on_progress:
            report = opened.index(*given, on_progress=on_progress, **options)
    for remark in _remarks(report):
        say(remark)
    _print_counts(report, as_json)
    if report.offline:
        sys.exit(1)


def _watch(library: Library, given: list[Any], options: dict[str, Any], as_json: bool) -> None:
    """After the first run, only what is new is printed."""
    said: set[str] = set()
    runs = 0

    def show(report: Report) -> None:
        nonlocal runs, said
        first_run.close()
        remarks = _remarks(report)
        for remark in (each for each in remarks if each not in said):
            say(remark)
        if not runs or any(getattr(report, name) for name in _CHANGES):
            _print_counts(report, as_json)
        if not runs:
            say("Watching for changes. Press Ctrl-C to stop.")
        sys.stdout.flush()
        runs, said = runs + 1, said | set(remarks)

    with suppress(KeyboardInterrupt), ExitStack() as first_run:
        on_progress = first_run.enter_context(progress("Indexing"))
        library.watch(*given, on_progress=on_progress, on_report=show, **options)


def _remarks(report: Report) -> list[str]:
    remarks = [f"skipped {skipped.location}: {skipped.reason}" for skipped in report.skipped]
    remarks += [
        f"offline {location}: {cause}. Any entries are kept until `cisbop forget`"
        for location, cause in report.causes.items()
    ]
    if report.placeholders:
        unread = counted(report.placeholders, "cloud placeholder")
        remarks.append(f"left {unread} unread: download them to have them indexed")
    return [*remarks, *report.notes]


def _print_counts(report: Report, as_json: bool) -> None:
    fields = asdict(report)
    if as_json:
        print_json(
            {name: fields[name] for name in (*_COUNTS, "skipped", "offline", "placeholders")}
        )
    else:
        counts = [(name, fields[name]) for name in _COUNTS]
        print_table(("", "pictures"), [*counts, ("skipped", len(report.skipped))])
