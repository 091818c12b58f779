"""Telling a condition that no file happens to meet from one that is written in the wrong form."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace

from cisbop.errors import QueryError
from cisbop.query.conditions import Condition, Filter, Value
from cisbop.query.fields import predicates
from cisbop.query.predicates import ISO_DATE, of_metadata, spelled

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
            mapping = json.dumps({field: [*map(spelled, parts)]}, ensure_ascii=False)
            raise QueryError(f"no {field} is {text!r:.60}: for any of several, write {mapping}")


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
