"""Feeds: spreadsheets with a key, a picture and any metadata for each item."""

import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urljoin

from cisbop.errors import SourceError
from cisbop.sources.locations import is_local, name_of, scheme_of
from cisbop.sources.protocols import Source, open_source
from cisbop.spreadsheets import parse_table
from cisbop.spreadsheets.fields import CellValue, read_fields
from cisbop.text import decode_text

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
    fields = {name: read_fields(table, name) for name in others}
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
