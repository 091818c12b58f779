"""Feeds: spreadsheets with a key, a picture and any metadata for each item."""

import json
import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import urljoin

from cisbop.errors import SourceError
from cisbop.sources.locations import is_local, name_of, scheme_of
from cisbop.sources.source import Source, open_source
from cisbop.spreadsheets import FALSE_WORDS, TRUE_WORDS, Table, is_number, parse_table
from cisbop.text import decode_text

_Scalar: TypeAlias = str | bool | int | float
CellValue: TypeAlias = _Scalar | list[_Scalar]

# Spreadsheets translate TRUE and FALSE, in capitals. Faux, yes and NA may be a shop's own words.
_WORDS: dict[str, bool | None] = {
    **dict.fromkeys(["true", "True", *map(str.upper, TRUE_WORDS)], True),
    **dict.fromkeys(["false", "False", *map(str.upper, FALSE_WORDS)], False),
    **dict.fromkeys(["", "N/A", "n/a", "#N/A", "NaN", "NULL"]),
}
# As numbers these would lose a leading zero, a telephone number's plus, or their last digits.
_CODE = re.compile(r"0\d+|\+\d{7,}|\d{16,}")
_KEPT_AS_TEXT = re.compile(r"^'(?=\d+$)")  # As Shopify marks a barcode.
_AMOUNT = re.compile(
    r"(?P<sign>[-+−]?)(?P<before>[^\d\s.,][^\d\s.,+−-]{0,3}\.?\s?)??"
    r"(?P<digits>[-+−]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]\d\d?)?)(?:[.,][-–])?(?P<after>\D{0,6})"
)
_THREE_DECIMALS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}  # By ISO 4217.
_ALSO_WORDS = {"ALL", "CUP", "PEN", "TOP"}


class _Amount(NamedTuple):
    number: str
    currency: str


def _read_fields(table: Table, column: str) -> list[CellValue | None]:
    """A column's truth values, numbers, prices, lists and texts, with None for an empty cell."""
    cells = table.texts(column)
    amounts = {cell: amount for cell in set(cells) if (amount := _amount(cell))}
    grouped = {
        n for n, currency in amounts.values() if currency and currency not in _THREE_DECIMALS
    }
    bare = [amounts[cell].number if cell in amounts else "" for cell in cells]
    numbers = replace(table, columns={column: bare}).numbers(column, grouped).tolist()
    return [
        _whole(number) if cell in amounts else _WORDS.get(cell, _list_or_text(cell))
        for cell, number in zip(cells, numbers, strict=True)
    ]


def _list_or_text(cell: str) -> CellValue:
    """A list is written as in JSON. Commas alone would also split every description."""
    if cell.startswith("["):
        with suppress(ValueError, RecursionError):
            if all(isinstance(each, _Scalar) for each in json.loads(cell)):
                return list(json.loads(cell))
    return _KEPT_AS_TEXT.sub("", cell)


def _amount(cell: str) -> _Amount | None:
    found = _AMOUNT.fullmatch(unicodedata.normalize("NFKC", cell))
    if not found or _CODE.fullmatch(cell):
        return None
    sign, before, digits, after = found.groups("")
    units = [unit.strip(" .") for unit in (before, after) if unit]
    # RM5 and TOP 10 are names, though RM and TOP are currencies.
    may_be_name = re.fullmatch("[A-Z]+", before + after) or {*units} & _ALSO_WORDS
    if may_be_name and not re.search(r"[.,]\d\d$", digits):
        return None
    if not all(map(_is_currency, units)) or not is_number(sign + digits):
        return None
    return _Amount(sign + digits, units[-1] if units else "")


@lru_cache
def _is_currency(unit: str) -> bool:
    from price_parser import Price

    return (Price.fromstring(f"1 {unit}.").currency or "-").rstrip(".") == unit


def _whole(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


_SUFFIXES = (".csv", ".tsv")
# The columns of the key and the picture: cisbop's own, Google Merchant's, and Shopify's.
_SHOPIFY = [("handle", "image_src"), ("url_handle", "product_image_url")]
_HEADERS = [("key", "picture"), ("id", "image_link"), *_SHOPIFY]


class FeedRow(NamedTuple):
    """`picture` is a URL or a path, which is yet to be resolved."""

    line: int
    key: str
    picture: str
    metadata: dict[str, CellValue]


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
    table = parse_table(data, location, *_HEADERS, ranked=True)
    others = [name for name in table.columns if name not in table.header]
    fields = {name: _read_fields(table, name) for name in others}
    rows: dict[object, FeedRow] = {}
    cells = zip(table.lines, *map(table.texts, table.header), strict=True)
    for at, (line, key, picture) in enumerate(cells):
        metadata = {name: value for name, each in fields.items() if (value := each[at]) is not None}
        # Windows separates folders by backslashes.
        row = FeedRow(
            line, key, picture if scheme_of(picture) else picture.replace("\\", "/"), metadata
        )
        first = rows.setdefault(key or line, row)
        # Shopify follows a product's own row with one for each further variant or picture.
        if first[1:] != row[1:] and table.header not in _SHOPIFY:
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
