"""Results go to standard output; messages and progress go to standard error."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

import click

from cisbop.errors import CisbopError
from cisbop.query.backend import Backend
from cisbop.text import counted, printable


def say(message: str) -> None:
    """One line for the user."""
    print(printable(message), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False, indent=2 if sys.stdout.isatty() else None))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], digits: int = 3) -> None:
    """A table on a terminal; in a pipe, tab-separated lines without the header."""
    rows = list(rows)
    cells = [[_cell(value, digits) for value in row] for row in rows]
    if not sys.stdout.isatty():
        sys.stdout.writelines("\t".join(line) + "\n" for line in cells)
    elif rows:
        from rich.console import Console
        from rich.table import Table

        table = Table(box=None, pad_edge=False)
        for title, value in zip(header, rows[0], strict=True):
            is_text = isinstance(value, str)
            table.add_column(title, justify="left" if is_text else "right", overflow="fold")
        for line in cells:
            table.add_row(*line)
        Console(markup=False, emoji=False, highlight=False).print(table)


@contextmanager
def progress(doing: str, unit: str = "files") -> Iterator[Callable[[int, int], None]]:
    """A bar with rate and time left, on a terminal. Call what it yields with (done, total)."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress as parts
    from rich.console import Console

    from cisbop.models.networks import around_download

    columns = (
        parts.TextColumn(doing),
        parts.BarColumn(),
        parts.MofNCompleteColumn(),
        parts.TextColumn("{task.fields[rate]}"),
        parts.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with parts.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(doing, total=None, rate="")

        def advance(done: int, total: int) -> None:
            if not done:  # A new stage, whose rate and time left owe nothing to the last.
                bar.reset(task, total=total)
            speed = bar.tasks[0].speed
            rate = f"{speed:,.0f} {unit}/s" if speed else ""
            bar.update(task, completed=done, total=total, rate=rate)

        @contextmanager
        def hidden() -> Iterator[None]:
            bar.stop()
            yield
            bar.start()

        token = around_download.set(hidden)
        try:
            yield advance
        finally:
            around_download.reset(token)


def _cell(value: object, digits: int) -> str:
    if isinstance(value, float):
        return f"{value:.{digits}f}"
    return "" if value is None else printable(str(value))


_MOST_NAMED = 10


def size_in_words(size: int) -> str:
    """Such as ``3.2 MB``."""
    from rich.filesize import decimal

    return decimal(size)


def say_not_compared(problems: Mapping[str, str]) -> None:
    """Name the first few files that could not be compared, each with its reason."""
    for location, reason in islice(problems.items(), _MOST_NAMED):
        say(f"left out {location}: {reason}")
    if problems:
        count = counted(len(problems), "file")
        say(f"left out {count} in all: plug in any missing drive, or run `cisbop index`")


paths_option = click.option("--paths", is_flag=True, help="Print only the locations, one a line.")
null_option = click.option(
    "--null", "-0", is_flag=True, help="As --paths, but end each with a null byte, for xargs -0."
)
link_option = click.option(
    "--link-to",
    type=Path,
    metavar="DIR",
    help="Also fill this folder with links to them, in order.",
)
copy_option = click.option(
    "--copy-to", type=Path, metavar="DIR", help="Also copy them here, with their sidecars."
)
size_option = click.option(
    "--size",
    type=click.IntRange(1),
    metavar="PX",
    help="With --copy-to, write JPEGs at most this long.",
)
fold_option = click.option(
    "--fold", is_flag=True, help="Give only the best file of each picture, as with the next two."
)
show_option = click.option("--show", is_flag=True, help="Draw the pictures in the terminal.")

_PICTURE_ROWS = 10


class ResultLine(NamedTuple):
    """One picture for a person to read: what precedes its location, and what stands below it."""

    id: int
    lead: str
    location: str
    facts: list[str]


def check_one_form(paths: bool, as_json: bool, show: bool) -> None:
    if paths + as_json + show > 1:
        raise click.UsageError("choose just one of --paths, --json and --show")
    if show and not _can_draw():
        say("--show draws only in a terminal that reports its size")


def _can_draw() -> bool:
    return sys.stdout.isatty() and all(os.get_terminal_size())


def print_paths(locations: Sequence[str], null: bool) -> None:
    """In a pipe each name is written byte for byte, so that another program can open it."""
    if sys.stdout.isatty():
        sys.stdout.writelines(f"{printable(location)}\n" for location in locations)
        return
    broken = next((location for location in locations if "\n" in location), None)
    if broken and not null:
        # Its two halves would pass for the names of other files.
        raise CisbopError(f"{broken} has a line break in its name: use --null and xargs -0")
    end = b"\0" if null else b"\n"
    sys.stdout.flush()
    sys.stdout.buffer.writelines(os.fsencode(location) + end for location in locations)


def make_links(folder: Path, locations: Sequence[str]) -> None:
    from cisbop.export.links import link_to

    made = link_to(folder, locations)
    say(f"linked {counted(made, 'picture')} in {folder}")
    if made < len(locations):
        say(f"left out {counted(len(locations) - made, 'picture')} without a file on this machine")
    if away := sum(Path(each).is_absolute() and not Path(each).exists() for each in locations):
        say(f"{counted(away, 'link')} will open only once the drive is back")


def check_size(size: int | None, copy_to: Path | None) -> None:
    if size and not copy_to:
        raise click.UsageError("--size is for --copy-to")


def make_copies(library: Backend, folder: Path, ids: Sequence[int], size: int | None) -> None:
    """A server's pictures are read where it says that they are."""
    from cisbop.library import Library
    from cisbop.library.picture_files import copy_to

    entries = [entry for group in library.fold(ids) for entry in group]
    own = library.folder if isinstance(library, Library) else None
    with progress("Copying") as on_progress:
        copied = copy_to(folder, entries, size, own, on_progress)
    for skipped in copied.skipped:
        say(f"left out {skipped.location}: {skipped.reason}")
    say(f"copied {counted(len(copied.files), 'picture')} to {folder}")
    if copied.skipped:
        sys.exit(1)


def say_left_out(undated: int, unread: int) -> None:
    if undated:
        say(f"left out {counted(undated, 'picture')} without a capture date")
    if unread:
        say(f"the details of {counted(unread, 'picture')} are yet to be read: run `cisbop index`")


def print_for_people(
    header: str, lines: Iterable[ResultLine], preview: Callable[[int], bytes] | None
) -> None:
    """Each location stands whole on a line, to be copied or clicked. `preview` adds pictures."""
    from rich.console import Console
    from rich.padding import Padding
    from rich.style import Style
    from rich.text import Text

    console = Console(markup=False, emoji=False, highlight=False)
    console.print(header, style="bold")
    for line in lines:
        location = Text(printable(line.location), Style(link=_url(line.location)))
        console.print(Text.assemble(line.lead, location), soft_wrap=True)
        facts = printable(" · ".join(line.facts))
        console.print(Padding.indent(facts, len(line.lead)), style="dim")
        if preview and _can_draw():
            console.print(_picture(preview, line.id))


def _url(location: str) -> str | None:
    if PurePath(location).is_absolute():
        return Path(location).as_uri()
    return printable(location) if location.startswith(("http://", "https://", "ftp://")) else None


def _picture(preview: Callable[[int], bytes], entry_id: int) -> object:
    """In real pixels where the terminal has Sixel or Kitty graphics, and elsewhere in blocks."""
    from textual_image.renderable import Image

    try:
        return Image(io.BytesIO(preview(entry_id)), width="auto", height=_PICTURE_ROWS)
    except CisbopError as error:
        return printable(f"(no preview: {error})")
