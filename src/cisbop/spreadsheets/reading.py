"""Reading a CSV file: its header, its separator and its rows."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path

from cisbop import limits
from cisbop.errors import SpreadsheetError
from cisbop.spreadsheets.table import Header, Table
from cisbop.text import decode_text

# R's write.table separates by spaces.
_DELIMITERS = ",;\t| "
_TITLE_LINES = 100
_FILE_OR_URL = re.compile(r".*\w\.[A-Za-z]\w{2,3}|\w+://\S+")


def read_table(path: str | os.PathLike[str], *headers: Header) -> Table:
    """The file's table, whose header has all the columns of one of `headers`, in any order."""
    file = Path(path).expanduser()
    try:
        limits.check(file.stat().st_size, limits.FILE_BYTES, "bytes")
        data = file.read_bytes()
    except OSError as error:
        raise SpreadsheetError(f"cannot read {file}: {error.strerror}") from error
    return parse_table(data, str(file), *headers)


def parse_table(data: bytes, file: str, *headers: Header, ranked: bool = False) -> Table:
    """As `read_table`, for a file's bytes. Messages call it `file`.

    A file that has several of the `headers` is refused, unless they are `ranked`, best first.
    """
    lines = io.StringIO(_text(data, file), newline=None).readlines()
    start, header, delimiter = _find_header(file, lines, headers, ranked)
    (_, titles), *rows = _rows(file, lines, start, delimiter)
    names = [_name(title) for title in titles]
    for name in header:
        if names.count(name) != 1:
            raise SpreadsheetError(f"{file}, line {start + 1}: it needs one column named {name}")
    names = _numbered(names)
    # Files that were joined end to end repeat the header.
    rows = [(line, cells) for line, cells in rows if cells != titles]
    if not rows:
        raise SpreadsheetError(f"{file} has a header but no rows")
    title_of = {name: title for name, title in zip(names, titles, strict=True) if name}
    if _has_row_names([cells for _, cells in rows], len(names)):
        names.insert(0, "")
    needed = [names.index(name) for name in header]
    for line, cells in rows:
        if "\n" in "".join(cells) and _holds_rows(cells, needed, delimiter):
            raise SpreadsheetError(f"{file}, line {line}: a quote is never closed")
        if any(cells[len(names) :]):
            raise SpreadsheetError(
                f"{file}, line {line}: more cells than the header has: "
                f"put quotes round a value that holds {delimiter!r}"
            )
        cells.extend([""] * (len(names) - len(cells)))
    columns = {name: [cells[at] for _, cells in rows] for at, name in enumerate(names) if name}
    return Table(file, header, columns, title_of, [line for line, _ in rows], delimiter)


def _text(data: bytes, file: str) -> str:
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise SpreadsheetError(f"{file} is a workbook: save it as CSV")
    text = decode_text(data)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise SpreadsheetError(f"{file}, line {line}: a null character: save it as CSV in UTF-8")
    return text


def _name(title: str) -> str:
    bare = unicodedata.normalize("NFKC", title).strip("\ufeff#'\" \t\n")
    return re.sub(r"[\s.\-]+", "_", bare).lower()


def _numbered(names: Sequence[str]) -> list[str]:
    """The same names, with a number added to each repeat."""
    unique: list[str] = []
    for name in names:
        forms = chain([name], (f"{name}_{number}" for number in count(2)))
        unique.append(name and next(form for form in forms if form not in unique))
    return unique


def _find_header(
    file: str, lines: Sequence[str], headers: Sequence[Header], ranked: bool
) -> tuple[int, Header, str]:
    """The first line that a delimiter splits into one of `headers`, with those two."""
    for start, line in enumerate(lines[:_TITLE_LINES]):
        for delimiter in _DELIMITERS:
            names = {*map(_name, line.split(delimiter))}
            found = [header for header in headers if names.issuperset(header)]
            if len(found) > 1 and not ranked:
                both = " and ".join(",".join(header) for header in found)
                raise SpreadsheetError(
                    f"{file}, line {start + 1}: it has {both}: keep one set of columns"
                )
            if found:
                return start, found[0], delimiter
    expected = " or ".join(",".join(header) for header in headers)
    problem = "has no header that cisbop knows" if "".join(lines).strip() else "is empty"
    raise SpreadsheetError(f"{file} {problem}: it needs the columns {expected}")


def _rows(
    file: str, lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its first line."""
    # An empty last line comes out as an empty row, unless an open quote swallows it.
    reader = csv.reader([*lines[start:], "\n"], delimiter=delimiter, skipinitialspace=True)
    line = start + 1
    with suppress(csv.Error):  # A cell that is too long has that cause too.
        for row in reader:
            if start + reader.line_num > len(lines):
                if row:
                    break
                return
            if len(spanned := lines[line - 1 : start + reader.line_num]) > 1:
                # This raises if the quote met one that opens a cell of a later row.
                next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            if any(cells := [cell.strip().lstrip("\ufeff") for cell in row]):
                yield line, cells
            line = start + reader.line_num + 1
    raise SpreadsheetError(f"{file}, line {line}: a quote is never closed")


def _holds_rows(cells: Sequence[str], needed: Sequence[int], delimiter: str) -> bool:
    """Whether a cell's lines name pictures in the `needed` columns, just as rows do.

    An inch mark closes an open quote in due form, so nothing else shows that rows were swallowed.
    """
    for column, cell in enumerate(cells):
        first, *later = (line.split(delimiter) for line in cell.split("\n"))
        rows = [[""] * (column + 1) + first[1:], *later] if later else []
        named = (row[at] for row in rows if len(row) > 1 for at in needed if at < len(row))
        if any(_FILE_OR_URL.fullmatch(each.strip()) for each in named):
            return True
    return False


def _has_row_names(rows: Sequence[Sequence[str]], width: int) -> bool:
    """R's write.table begins each row with a name of its own, for which the header has no cell."""
    return (
        all(len(row) == width + 1 for row in rows)
        and any(row[-1] for row in rows)
        and len({row[0] for row in rows}) == len(rows)
    )
