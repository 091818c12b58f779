"""Applying a query's filter to the catalogue."""

import operator
import sqlite3
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.query.applicability import check_applicable
from cisbop.query.conditions import Condition, Filter, Value
from cisbop.query.fields import FIELDS, demands_value, predicates
from cisbop.query.predicates import Predicate
from cisbop.sources.locations import span
from cisbop.store.columns import Column, Columns, integers, metadata_fields

_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Selection(NamedTuple):
    """The pictures that pass a filter."""

    passes: Mask
    """By id."""
    rows: Ints
    """The row of each picture that passes."""
    undated: int
    """The pictures that were left out only because they have no capture date."""


def select(db: sqlite3.Connection, columns: Columns, chosen: Filter) -> Selection:
    """Apply a filter whose folders are canonical locations."""
    rows = columns.rows(db)
    passes, is_undated = rows >= 0, np.zeros(len(rows), bool)
    if chosen.folders:
        query = "SELECT group_concat(id) FROM files WHERE location >= ? AND location < ?"
        inside = [integers(db.execute(query, span(each)).fetchone()[0]) for each in chosen.folders]
        passes &= _mask(len(rows), *inside)
    for condition in chosen.conditions:
        meets, has_value = _apply(db, columns, condition)
        if demands_value(condition):
            is_undated |= ~has_value
            meets |= ~has_value
        passes &= meets
    undated = int(np.count_nonzero(passes & is_undated))
    passes &= ~is_undated

    def is_met(condition: Condition) -> bool:
        return bool(_apply(db, columns, condition)[0][rows >= 0].any())

    if chosen.conditions:
        check_applicable(chosen, metadata_fields(db), is_met, found_any=bool(passes.any()))
    return Selection(passes, rows[passes], undated)


def _apply(db: sqlite3.Connection, columns: Columns, condition: Condition) -> tuple[Mask, Mask]:
    """By id, whether each file meets a condition, and whether it has a value for its field."""
    size, field = len(columns.rows(db)), condition.field
    built_in, of_metadata = predicates(condition, metadata_fields(db))
    meets, has_value = np.zeros((2, size), bool)
    if built_in:
        column = columns.built_in(db, field)
        has_value = _mask(size, column.ids)
        meets = _mask(size, _matching(column, built_in))
        meets[~has_value] = _is_met_by(FIELDS[field].missing, built_in)
        meets ^= built_in.is_negated
    if of_metadata:
        texts, numbers = columns.metadata(db, field)
        has_field = _mask(size, texts.ids, numbers.ids)
        texts = texts.folded() if of_metadata.contains else texts
        own = _mask(size, _matching(texts, of_metadata), _matching(numbers, of_metadata))
        own[~has_field] = None in of_metadata.values
        own ^= of_metadata.is_negated
        meets = np.where(has_field, own, meets) if built_in else own
        has_value |= has_field
    return meets, has_value


def _matching(column: Column, predicate: Predicate) -> Ints:
    """The ids whose value meets a predicate, apart from its negation."""
    ids, values = column
    matches = np.zeros(len(ids), bool)
    is_text = bool(len(ids)) and isinstance(values[0], str)
    if wanted := set(predicate.values):
        matches |= np.fromiter(map(wanted.__contains__, values), bool, len(ids))
    if (text := predicate.contains) is not None:
        matches |= np.fromiter([text in str(value) for value in values], bool, len(ids))
    for comparisons in predicate.ranges:
        if isinstance(comparisons[0][1], str) == is_text:
            matches |= np.all([_OPERATORS[sign](values, end) for sign, end in comparisons], axis=0)
    return ids[matches]


def _is_met_by(value: Value, predicate: Predicate) -> bool:
    if value is None:
        return None in predicate.values
    return len(_matching(Column(np.zeros(1, int), np.array([value], object)), predicate)) > 0


def _mask(size: int, *ids: Ints) -> Mask:
    mask = np.zeros(size, bool)
    for some in ids:
        mask[some] = True
    return mask
