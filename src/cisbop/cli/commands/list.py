"""`cisbop list`."""

import sys
from pathlib import Path

import click

from cisbop.cli import output
from cisbop.cli.options import (
    folders_option,
    json_option,
    library_option,
    open_library,
    server_option,
    where_option,
)
from cisbop.cli.output import (
    ResultLine,
    copy_option,
    fold_option,
    link_option,
    null_option,
    paths_option,
    print_json,
    print_table,
    say,
    show_option,
    size_option,
)
from cisbop.decoding.details import Details
from cisbop.query.fields import Entry

_JSON_FIELDS = ("id", "location", "width", "height", *Details._fields, "key", "metadata")


@click.command("list")
@where_option
@folders_option
@click.option("-n", type=click.IntRange(1), metavar="N", help="Only the newest N.")
@paths_option
@null_option
@fold_option
@link_option
@copy_option
@size_option
@show_option
@server_option
@library_option
@json_option
def list_pictures(
    where: list[str] | None,
    under: list[str] | None,
    n: int | None,
    paths: bool,
    null: bool,
    fold: bool,
    link_to: Path | None,
    copy_to: Path | None,
    size: int | None,
    show: bool,
    server: str | None,
    library: Path | None,
    as_json: bool,
) -> None:
    """List the pictures that pass a filter, newest first."""
    output.check_one_form(paths or null, as_json, show)
    output.check_size(size, copy_to)
    with open_library(library, server) as opened:
        entries = opened.list(where, under, n=n, fold=bool(fold or link_to or copy_to))
        locations = [entry.location for entry in entries]
        if not entries:
            say("no picture passes the filter" if where else "the library holds no pictures")
        if where:
            output.say_left_out(*opened.count(where, under)[1:])
        if link_to:
            output.make_links(link_to, locations)
        if as_json:
            print_json([{name: getattr(entry, name) for name in _JSON_FIELDS} for entry in entries])
        elif paths or null:
            output.print_paths(locations, null)
        elif not sys.stdout.isatty():
            print_table((), map(_as_row, entries))
        elif entries:
            preview = opened.preview if show else None
            output.print_for_people("taken       picture", map(_as_line, entries), preview)
        if copy_to:
            output.make_copies(opened, copy_to, [entry.id for entry in entries], size)


def _as_row(entry: Entry) -> list[object]:
    details = [entry.camera, entry.rating, ", ".join(entry.keywords)]
    return [entry.location, entry.captured, entry.width, entry.height, *details]


def _as_line(entry: Entry) -> ResultLine:
    facts = [
        f"{entry.width} × {entry.height}",
        entry.camera,
        f"rated {entry.rating}" if entry.rating else None,
        ", ".join(entry.keywords),
        *(f"{name}={value}" for name, value in (entry.metadata or {}).items()),
    ]
    taken = (entry.captured or "undated")[:10]
    return ResultLine(entry.id, f"{taken:12}", entry.location, [*filter(None, facts)])
