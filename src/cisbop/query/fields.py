"""The record of a picture, and the one table of the fields by which pictures are filtered."""

import os
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from cisbop.errors import QueryError
from cisbop.query.filters import (
    ISO_DATE,
    Condition,
    Filter,
    Predicate,
    Value,
    folded,
    format_name,
    of_bytes,
    of_date,
    of_megapixels,
    of_metadata,
    of_number,
    of_text,
    shape_name,
)


class Entry(NamedTuple):
    """One picture file in the catalogue. Copies of it have the same `hash` and `row`."""

    id: int
    location: str
    size: int
    stamp: str | None
    row: int
    hash: bytes
    width: int
    height: int
    captured: str | None
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    format: str | None = None
    keywords: tuple[str, ...] = ()
    key: str | None = None
    metadata: Mapping[str, Any] | None = None
    caption: str | None = None
    iso: int | None = None

    def __hash__(self) -> int:
        """Its metadata is a dict, which has no hash."""
        return hash((self.id, self.location, self.hash))


LOCAL_ATTRIBUTES: dict[str, Any] = {"row": -1, "stamp": None}
"""Those of an entry that mean nothing outside its library, and their values there."""


class Field(NamedTuple):
    """A built-in field.

    Attributes:
        attributes: Those of an `Entry` that its value comes from.
        predicate: What a condition on it means.
        derive: From those attributes to the value, unless that is the one attribute itself.
        missing: What a picture without a value counts as having.
        is_folded: Whether its text is compared without regard to case.
        is_list: Whether a picture has several values, of which any may match.
        is_required: Whether a picture without a value fails even a negated condition.
    """

    attributes: tuple[str, ...]
    predicate: Callable[[Condition], Predicate]
    derive: Callable[..., Any] | None = None
    missing: Value = None
    is_folded: bool = False
    is_list: bool = False
    is_required: bool = False

    def values(self, entry: Entry) -> list[Value]:
        """What a condition is compared with."""
        value, *others = (getattr(entry, name) for name in self.attributes)
        if value and self.derive:
            value = self.derive(value, *others)
        found = [] if value is None else [*value] if self.is_list else [value]
        return [*map(folded, found)] if self.is_folded and found else found or [self.missing]


def _shape(width: int, height: int) -> str:
    return "landscape" if width > height else "portrait" if width < height else "square"


def _name(location: str) -> str:
    return location.rpartition("/")[2].rpartition(os.sep)[2]


_text = partial(Field, predicate=of_text, missing="", is_folded=True)

FIELDS = {
    "taken": Field(("captured",), of_date, is_required=True),
    "camera": _text(("camera",)),
    "lens": _text(("lens",)),
    "iso": Field(("iso",), of_number),
    "rating": Field(("rating",), of_number, missing=0),
    "keyword": _text(("keywords",), is_list=True),
    "caption": _text(("caption",), derive=str.splitlines, is_list=True),
    "shape": Field(("width", "height"), partial(of_text, normalise=shape_name), _shape),
    "width": Field(("width",), of_number),
    "height": Field(("height",), of_number),
    "megapixels": Field(("width", "height"), of_megapixels, lambda x, y: x * y / 1e6),
    "format": _text(("format",), predicate=partial(of_text, normalise=format_name)),
    "bytes": Field(("size",), of_bytes),
    "name": _text(("location",), derive=_name),
    "key": Field(("key",), partial(of_text, normalise=str), missing=""),
}


def predicates(
    condition: Condition, metadata_fields: Collection[str]
) -> tuple[Predicate | None, Predicate | None]:
    """The predicate for the built-in field of this name, and that for items' metadata.

    Either may be None. An item that has the field in its metadata is judged by that alone.
    """
    name = condition.field
    if name not in metadata_fields:
        if name not in FIELDS:
            known = ", ".join([*FIELDS, *sorted(set(metadata_fields) - FIELDS.keys())])
            raise QueryError(f"no field {name!r}: choose from {known}")
        return _built_in(condition), None
    try:
        return _built_in(condition), of_metadata(condition)
    except (KeyError, QueryError):  # Such as shape=round, which only a shop's own field can be.
        return None, of_metadata(condition)


def demands_value(condition: Condition) -> bool:
    """Whether a condition leaves out the pictures without a value, which are then counted."""
    field = FIELDS.get(condition.field)
    return bool(field and field.is_required and None not in condition.values)


def _built_in(condition: Condition) -> Predicate:
    field = FIELDS[condition.field]
    values = tuple(field.missing if each is None else each for each in condition.values)
    return field.predicate(replace(condition, values=values))


IsMet = Callable[[Condition], bool]

_COMPARISON = re.compile(r"\s*(?:[<>=~]|!=).+|[\d.]*\.\.[\d.]*")


def check_applicable(
    chosen: Filter, metadata_fields: Collection[str], is_met: IsMet, *, found_any: bool
) -> None:
    """Raise a `QueryError` with the right form for a condition that cannot apply to its field.

    Args:
        chosen: The filter that was applied.
        metadata_fields: The names in any item's metadata.
        is_met: Whether any file meets a condition.
        found_any: Whether a file passed, which clears every condition that is not negated.
    """
    for condition in chosen.conditions:
        is_negated = condition.operator == "!="
        wanted = replace(condition, operator="=") if is_negated else condition
        is_doubtful = (is_negated or not found_any) and not is_met(wanted)
        if is_doubtful:
            _check_form(wanted, is_met)
        # A stray "on request" among the prices meets price>$30, so hits do not clear that.
        is_odd_bound = wanted.operator[0] in "<>" and _is_meant_as_number(wanted, wanted.values[0])
        if is_doubtful or is_odd_bound:
            built_in, _ = predicates(wanted, metadata_fields)
            if not built_in:
                _check_kind(wanted, is_met)


def _is_meant_as_number(condition: Condition, value: Value) -> bool:
    """Whether it is text such as $30, 9,90 or 10-20, but no date, and no code such as 007."""
    if not isinstance(value, str) or ISO_DATE.match(value) or _compared_as(condition, value)[1]:
        return False
    is_bound = condition.operator[0] in "<>"
    return bool(re.fullmatch(r"\D{0,4}\d.*" if is_bound else r"(?!0\d)\W*\d[\W\d]*", value))


def _check_form(condition: Condition, is_met: IsMet) -> None:
    """Refuse a comparison where a value belongs, and several values where one does."""
    field = condition.field
    for text in (value for value in condition.values if isinstance(value, str)):
        if not condition.is_written and _COMPARISON.fullmatch(text):
            raise QueryError(
                f"a mapping only asks for equal values, and no {field} is {text!r:.60}: "
                f"write the condition as text, such as '{field}<30'"
            )
        parts = [part.strip() for part in re.split("[,;|]", text) if part.strip()]
        is_list = len(parts) > 1 and condition.is_written and condition.operator in ("=", "~")
        alone = (replace(condition, values=(each,)) for p in parts for each in {p, p.lower()})
        if is_list and any(map(is_met, alone)):
            any_of = f"'{field} in {','.join(parts)}'"
            raise QueryError(f"no {field} is {text!r:.60}: for any of several, write {any_of}")


def _check_kind(condition: Condition, is_met: IsMet) -> None:
    """Refuse text for a field that holds numbers, and the reverse."""
    field = condition.field
    has_texts, has_numbers = (
        is_met(Condition(field, ">=", (least,), True)) for least in ("", "-9e99")
    )
    for value in (each for each in condition.values if each not in (None, "")):
        as_text, as_number = _compared_as(condition, value)
        fits = (as_text and has_texts) or (as_number and has_numbers)
        if has_numbers and (not fits or _is_meant_as_number(condition, value)):
            raise QueryError(
                f"{field} holds numbers or truth values, and {value!r:.60} is compared as text: "
                f"write a condition such as {field}<9.90, {field}=1..5 or {field}=true"
            )
        if has_texts and not fits:
            raise QueryError(
                f"{field} holds text, and {value!r:.60} is compared as a number: "
                f"write a condition such as {field}=XL, {field}~X or {field}>=2020-01-01"
            )


def _compared_as(condition: Condition, value: Value) -> tuple[bool, bool]:
    """Whether a value may match a text, and whether it may match a number."""
    predicate = of_metadata(replace(condition, values=(value,)))
    if predicate.contains is not None:
        return True, True
    ends = (end for range_ in predicate.ranges for _, end in range_)
    are_texts = {isinstance(each, str) for each in (*predicate.values, *ends)}
    return True in are_texts, False in are_texts
