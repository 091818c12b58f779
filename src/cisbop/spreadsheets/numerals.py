"""Numbers as people write them, with a decimal point or a decimal comma."""

import math
import re
import unicodedata
from collections.abc import Collection


class AmbiguousError(ValueError):
    """Cells such as 1,234, in a column that does not show which mark is the decimal one."""

    def __init__(self, cells: Collection[str]) -> None:
        super().__init__(cells)
        self.cells = cells


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:[{thousands} '’]\d{{3}})+|{lakhs}"
    return re.compile(rf"([+-]?)({whole})(?:[{decimal}](\d*))?([eE][+-]?\d+)? ?(%?)")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}


def read_numbers(
    cells: Collection[str], *, comma_expected: bool, grouped: Collection[str] = ()
) -> dict[str, float]:
    """The value of each of a column's cells that is a finite number.

    A cell that reads both ways, such as 1,234, is read only if all the evidence is for one decimal
    mark. More cells can therefore get it refused, but can never change its value.

    Args:
        cells: The column.
        comma_expected: Whether the file is of a kind that has decimal commas.
        grouped: The cells that cannot have three decimals, such as most prices.
    """
    readings = {cell: _readings(cell) for cell in cells}
    doubtful = {cell for cell, each in readings.items() if len(set(each.values())) > 1}
    marks = {mark for each in readings.values() if len(each) == 1 for mark in each}
    marks.update("." if "," in cell else "," for cell in doubtful.intersection(grouped))
    if not comma_expected:  # Such a file is as programs write it, with 1.250 for one and a quarter.
        marks.update("." for cell in doubtful if "." in cell)
    if doubtful and len(marks) != 1:
        raise AmbiguousError(doubtful)
    return {
        cell: each[next(iter(marks if cell in doubtful else each))]
        for cell, each in readings.items()
        if each
    }


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(_readings(cell))


def whole_digits(cell: str) -> str:
    """For what cannot be a fraction: a spreadsheet's 2,000 and 2.000 are 2000, and 20.00 is 20."""
    return re.sub(r"(?<=\d)\W(?=\d{3}\b)", "", re.sub(r"[.,]00?$", "", cell))


def _readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that can explain it."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    readings = {}
    for mark, pattern in _PATTERNS.items():
        if (found := pattern.fullmatch(text)) and (found[2] or found[3]):
            sign, whole, fraction, exponent, percent = found.groups("")
            digits = "".join(filter(str.isdigit, whole))
            value = float(f"{sign}{digits}.{fraction}{exponent}") / (100 if percent else 1)
            if math.isfinite(value):
                readings[mark] = value
    return readings
