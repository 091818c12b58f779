"""The record of a picture, and the one table of the fields by which pictures are filtered."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from cisbop.errors import QueryError
from cisbop.query.conditions import Condition, Value
from cisbop.query.predicates import (
    Predicate,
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
    "shape": Field(("width", "height"), partial(of_text, normalise=shape_name), _shape, missing=""),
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
