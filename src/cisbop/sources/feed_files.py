"""Feeds: spreadsheets with a key, a picture and any metadata for each item."""

import re
import unicodedata
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import urljoin

from cisbop.errors import SourceError
from cisbop.sources.locations import is_local, name_of, scheme_of
from cisbop.sources.protocols import Source, open_source
from cisbop.spreadsheets import Table, parse_table
from cisbop.spreadsheets.numerals import read_numbers
from cisbop.text import decode_text

Field: TypeAlias = str | bool | int | float

_SUFFIXES = (".csv", ".tsv")
# As spreadsheets write them in their languages. Yes, no, T and F may be a shop's own words.
_TRUTHS = {
    **dict.fromkeys(("true", "wahr", "vrai", "verdadero", "vero", "waar", "verdadeiro"), True),
    **dict.fromkeys(("false", "falsch", "faux", "falso", "onwaar"), False),
}
# As numbers these would lose a leading zero, a telephone number's plus, or their last digits.
_CODE = re.compile(r"0\d+|\+\d{7,}|\d{16,}")
_AMOUNT = re.compile(
    r"([$€£¥₹]?)\s*([-+−]?[\d.,'’\s]*\d(?:[eE][-+]\d\d?)?)\s*([$€£¥₹]|\s[A-Z]{3}|)"
)


class FeedRow(NamedTuple):
    """`picture` is the cell as it was written."""

    line: int
    key: str
    picture: str
    metadata: dict[str, Field]


class Feed(NamedTuple):
    """A feed's rows, and what its last line shows of being cut off."""

    rows: list[FeedRow]
    ends_line: bool
    """Whether the file ends with a line break."""
    is_last_row_short: bool


def is_feed(location: str) -> bool:
    """Whether a source is named as a feed is."""
    is_named = name_of(location).lower().endswith(_SUFFIXES)
    return is_named and not (is_local(location) and Path(location).is_dir())


def parse_feed(data: bytes, location: str) -> Feed:
    """Raises `SpreadsheetError`, which names the line, if the feed is empty or malformed."""
    table = parse_table(data, location, ("key", "picture"))
    fields = {name: _values(table, name) for name in table.columns if name not in table.header}
    rows: dict[object, FeedRow] = {}
    cells = zip(table.lines, table.texts("key"), table.texts("picture"), strict=True)
    for at, (line, key, picture) in enumerate(cells):
        metadata = {name: value for name, each in fields.items() if (value := each[at]) is not None}
        row = FeedRow(line, key, picture, metadata)
        if (first := rows.setdefault(key or line, row))[1:] != row[1:]:
            raise table.error(at, f"the key {key!r} is also on line {first.line}: keep one of them")
    lines = re.split(r"\r\n?|\n", decode_text(data))
    separators = "".join(lines[table.lines[-1] - 1 :]).count(table.delimiter)
    return Feed([*rows.values()], not lines[-1].strip(), separators < len(table.columns) - 1)


def picture_source(row: FeedRow, feed: Source) -> Source:
    """Where a row's picture is. A relative path starts from the feed's own folder."""
    if not row.picture:
        raise SourceError("it names no picture")
    if is_local(feed.location):
        is_url = scheme_of(row.picture) or row.picture.startswith("~/")
        return open_source(row.picture if is_url else Path(feed.location).parent / row.picture)
    if scheme_of(row.picture) == "file":
        raise SourceError("a feed on a server cannot name a file on this machine")
    if scheme_of(row.picture):
        return open_source(row.picture)
    if scheme_of(feed.location) == "s3":
        return open_source(f"{feed.location.rpartition('/')[0]}/{row.picture}")
    return open_source(urljoin(feed.address(feed.location), row.picture))


def _values(table: Table, column: str) -> list[Field | None]:
    """A column's values, with None for an empty cell.

    Truth values and numbers are read as such if they make up most of the column, so that a price
    "on request" leaves the other prices numbers, and the title 1984 stays text.
    """
    cells, is_missing = table.texts(column), table.missing(column)
    given = [cell for cell, missing in zip(cells, is_missing, strict=True) if not missing]
    truths = {cell: _TRUTHS[cell.lower()] for cell in set(given) if cell.lower() in _TRUTHS}
    typed: Mapping[str, Field] = truths if _cover(truths, given) else _numbers(table, column, given)
    if not typed:
        return [cell or None for cell in cells]
    pairs = zip(cells, is_missing, strict=True)
    return [None if missing else typed.get(cell, cell) for cell, missing in pairs]


def _cover(kinds: Container[str], cells: Sequence[str]) -> bool:
    return 2 * sum(cell in kinds for cell in cells) >= len(cells)


def _numbers(table: Table, column: str, given: Sequence[str]) -> Mapping[str, Field]:
    """The value of each cell that is a number, perhaps with the column's one currency."""
    cells = table.texts(column)
    amounts = {
        cell: found
        for cell in set(cells)
        if (found := _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell)))
        and read_numbers([found[2]], comma_expected=False)
    }
    currencies = {(found[1] + found[3]).strip() for found in amounts.values()} - {""}
    if not _cover(amounts, given) or len(currencies) > 1 or any(map(_CODE.fullmatch, amounts)):
        return {}
    bare = [amounts[cell][2] if cell in amounts else "" for cell in cells]
    values = replace(table, columns={column: bare}).numbers(column).tolist()
    return {
        cell: int(value) if value.is_integer() and abs(value) < 2**53 else value
        for cell, value in zip(cells, values, strict=True)
        if cell in amounts
    }
