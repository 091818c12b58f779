"""The cells of a column whose type nobody has declared, each read as what it is."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from cisbop.spreadsheets.numerals import is_number
from cisbop.spreadsheets.table import FALSE_WORDS, TRUE_WORDS, Table

CellValue: TypeAlias = str | bool | int | float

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


def read_fields(table: Table, column: str) -> list[CellValue | None]:
    """A column's truth values, numbers, prices and texts, with None for an empty cell."""
    cells = table.texts(column)
    amounts = {cell: amount for cell in set(cells) if (amount := _amount(cell))}
    grouped = {
        n for n, currency in amounts.values() if currency and currency not in _THREE_DECIMALS
    }
    bare = [amounts[cell].number if cell in amounts else "" for cell in cells]
    numbers = replace(table, columns={column: bare}).numbers(column, grouped).tolist()
    return [
        _whole(number) if cell in amounts else _WORDS.get(cell, _KEPT_AS_TEXT.sub("", cell))
        for cell, number in zip(cells, numbers, strict=True)
    ]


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
