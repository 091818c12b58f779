"""Results go to standard output; messages and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from cisbop.text import printable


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

    from cisbop.models.hub import around_download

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
