"""What a condition means for each kind of field, in a form that any database can be given."""

import re
import unicodedata
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple, TypeAlias

from cisbop.errors import QueryError
from cisbop.query.conditions import Condition, Value

Comparison: TypeAlias = tuple[str, str | float]
"""One of < <= > >=, and what the field is compared with."""

_DATE = re.compile(
    r"(\d{4})(?:[-/:](\d\d?)(?:[-/:](\d\d?)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d))?)?)?)?)?", re.ASCII
)
_NUMBER = re.compile(r"([-+]?(?:\d{1,18}\.?\d*|\.\d+)(?:e[-+]?\d\d?)?)\s*([a-z]*)", re.ASCII | re.I)
ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ][\d:]+)?)?", re.ASCII)
_BYTE_UNITS = {"": 1, "b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9}
_SHAPES = {name: name for name in ("landscape", "portrait", "square")} | {"upright": "portrait"}
_FORMAT_SPELLINGS = {"jpg": "jpeg", "tif": "tiff", "heic": "heif"}
_AFTER_ANY_DATE = "~"  # It sorts after every character that can continue an ISO date.


class Predicate(NamedTuple):
    """A value passes if it is one of `values`, lies in one of `ranges`, or has `contains` in it.

    A value lies in a range if it meets all of the range's comparisons, and is text or a number
    just as they are. `contains` is looked for in the `folded` text, or in a number's digits.
    None among the `values` stands for having no value. With `is_negated`, a file passes unless it
    has such a value.
    """

    values: tuple[Value, ...] = ()
    ranges: tuple[tuple[Comparison, ...], ...] = ()
    contains: str | None = None
    is_negated: bool = False


def folded(text: str) -> str:
    """`text` without the differences of case and of Unicode composition."""
    return unicodedata.normalize("NFC", text).casefold()


def spelled(text: str) -> str | bool | int | float:
    """The truth value or number that a written value spells, or else the text itself."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if not (found := _NUMBER.fullmatch(text)) or found[2]:
        return text
    return int(text) if text.lstrip("+-").isdigit() else float(text)


def of_text(condition: Condition, normalise: Callable[[str], str] = folded) -> Predicate:
    if condition.operator not in ("=", "!=", "~"):
        raise QueryError(f"{condition.field} is text: compare it with =, != or ~")
    if condition.operator == "~":
        return Predicate(contains=folded(str(condition.values[0])))
    values = (normalise(str(value)) for value in condition.values)
    return Predicate(tuple(values), is_negated=condition.operator == "!=")


def format_name(text: str) -> str:
    name = folded(text).removeprefix(".")
    return _FORMAT_SPELLINGS.get(name, name)


def shape_name(text: str) -> str:
    if folded(text) not in _SHAPES:
        raise QueryError(f"a shape is landscape, portrait or square, not {text!r:.60}")
    return _SHAPES[folded(text)]


def _of_ordered(
    condition: Condition, extent: Callable[[str], tuple[str | float, str | float]]
) -> Predicate:
    """`extent` gives the first and last value that some text stands for, as for the year 2019."""
    operator = condition.operator
    if operator == "~":
        raise QueryError(f"{condition.field} is not text: compare it with =, !=, <, <=, > or >=")
    texts = [str(value) for value in condition.values if value is not None]
    if operator not in ("=", "!="):
        first, last = extent(texts[0])
        return Predicate(ranges=(((operator, first if operator in ("<", ">=") else last),),))
    ranges = []
    for text in texts:
        start, dots, end = map(str.strip, text.partition(".."))
        end = end if dots else start
        comparisons: list[Comparison] = [(">=", extent(start)[0])] if start or not end else []
        comparisons += [("<=", extent(end)[1])] if end else []
        if len(comparisons) == 2 and comparisons[0][1] > comparisons[1][1]:  # type: ignore[operator]
            raise QueryError(f"the range {text} ends before it starts: write {end}..{start}")
        ranges.append(tuple(comparisons))
    none = tuple(value for value in condition.values if value is None)
    return Predicate(none, tuple(ranges), is_negated=operator == "!=")


def of_date(condition: Condition) -> Predicate:
    return _of_ordered(condition, _period)


def of_number(condition: Condition) -> Predicate:
    return _of_ordered(condition, _number)


def of_bytes(condition: Condition) -> Predicate:
    return _of_ordered(condition, partial(_number, units=_BYTE_UNITS))


def _period(text: str) -> tuple[str, str]:
    found = _DATE.fullmatch(text)
    given = [int(number) for number in found.groups() if number] if found else [0]
    year, month, day, hour, minute, second = given + [1, 1, 1, 0, 0, 0][len(given) :]
    try:
        moment = datetime(year, month, day, hour, minute, second)
    except ValueError:
        raise QueryError(
            f"cannot read the date {text!r:.60}: write 2019, 2019-07, 2019-07-21 or 2018-06..2020"
        ) from None
    start = moment.isoformat()[: 1 + 3 * len(given)]
    # A picture that is dated by its day alone counts as taken at midnight.
    return start.removesuffix("T00:00:00"), start + _AFTER_ANY_DATE


def _number(text: str, units: dict[str, int] | None = None) -> tuple[float, float]:
    found, units = _NUMBER.fullmatch(text), units or {"": 1}
    if not found or found[2].lower() not in units:
        example = "500000 or 2.5MB" if len(units) > 1 else "4 or 2.5"
        raise QueryError(f"cannot read the number {text!r:.60}: write one such as {example}")
    number = float(found[1]) * units[found[2].lower()]
    return number, number


def of_megapixels(condition: Condition) -> Predicate:
    """No picture has exactly 12 megapixels, so equality allows for rounding."""

    def rounded(text: str) -> tuple[float, float]:
        number, half = _number(text)[0], 0.5 / 10 ** len(text.partition(".")[2])
        return number - half, number + half

    is_equality = condition.operator in ("=", "!=") and ".." not in str(condition.values)
    return _of_ordered(condition, rounded if is_equality else _number)


def of_metadata(condition: Condition) -> Predicate:
    """A written value matches as text, and also as the number, truth value or range it spells."""
    operator = condition.operator
    if not condition.is_written:
        return Predicate(condition.values)
    text = str(condition.values[0])
    if operator == "~":
        return Predicate(contains=folded(text))
    value = spelled(text)
    if operator not in ("=", "!="):
        return Predicate(ranges=(((operator, value),),))
    ends = [spelled(end.strip()) for end in text.split("..")]
    kinds = {type(end) for end in ends if end != ""}
    is_range = len(ends) == 2 and kinds and kinds <= {int, float}
    ranges = _of_ordered(condition, _number).ranges if is_range else ()
    if len(ends) == 2 and any(ends) and all(ISO_DATE.fullmatch(str(end)) for end in ends if end):
        ranges = _of_ordered(condition, _period).ranges
    # As a number, 007 would also find 7, and 1E5 would find 100000.
    is_code = re.fullmatch(r"0\d+|\d+E\d+", text)
    values = (text,) if is_code else tuple(dict.fromkeys([text, value]))
    return Predicate(values, ranges, is_negated=operator == "!=")
