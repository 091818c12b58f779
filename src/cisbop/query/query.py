"""The question that the command line, the HTTP API and Python all put to a library."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, NamedTuple

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query.conditions import Filter, Folders, Where
from cisbop.query.cue_tree import Cues, check_weight
from cisbop.query.example_forms import Example, Examples, Picture, as_id, plain, several

# For each kind of part, its label and the field of `Query` that holds it.
_FIELDS = {"examples": "like", "words": "text", "palette": "palette", "sketch": "sketch"}


@dataclass(frozen=True)
class Query:
    """Weighted parts that say what to look for, and a filter that says which files may be hits.

    One example or id may stand for a tuple of them, and hits and entries become ids.

    Attributes:
        like: Examples that results should resemble.
        match: ``all`` takes the mean score over the examples, ``any`` the best.
        unlike: Examples that push similar results away.
        palette: Colours to look for, such as ``"teal=60,#ff7f00=10,red=0"``.
        cues: Which cues compare the examples; by default the preset ``look``.
        under: Only pictures in this folder, or in any of these.
        exclude: Ids of catalogue entries to leave out.
        text: Words that describe the picture.
        sketch: A picture whose patches of colour results should have in the same places.
        where: Conditions such as ``"taken>=2019"``, or a mapping from fields to values.
        weights: How much ``examples``, ``words``, ``palette`` and ``sketch`` count: 1 by default.
    """

    like: tuple[Example, ...] = ()
    match: Literal["all", "any"] = "all"
    unlike: tuple[Example, ...] = ()
    palette: str | None = None
    cues: Cues = None
    under: Folders = None
    exclude: tuple[int, ...] = ()
    text: str | None = None
    sketch: Picture | None = None
    where: Where = None
    weights: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        for name, convert in (("like", plain), ("unlike", plain), ("exclude", as_id)):
            object.__setattr__(self, name, tuple(map(convert, several(getattr(self, name)))))
        for name in ("under", "where"):
            if isinstance(given := getattr(self, name), Iterator):  # It can be read only once.
                object.__setattr__(self, name, tuple(given))
        limits.check(len(self.like) + len(self.unlike), limits.EXAMPLES, "example pictures")
        if not isinstance(self.palette, str | None):
            raise QueryError(f"a palette is text such as 'teal=60,red=0', not {self.palette!r:.60}")
        if not isinstance(self.text, str | None):
            raise QueryError(f"words to look for are text, not {self.text!r:.60}")
        limits.check(len(self.text or ""), limits.TEXT_CHARACTERS, "characters of words")
        if self.match not in ("all", "any"):
            raise QueryError(f"match is 'all' or 'any', not {self.match!r}")
        if not self.parts:
            raise QueryError("nothing to look for: give an example, words, a palette or a sketch")
        # Both are computed now, so that a malformed query is refused when it is made.
        _ = self.shares, self.filter

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The value of each part that was given, by the part's label."""
        values = {label: getattr(self, field) for label, field in _FIELDS.items()}
        return {label: value for label, value in values.items() if not is_blank(value)}

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each part's share of the score. They sum to 1."""
        given = self.weights or {}
        if not isinstance(given, Mapping) or given.keys() - _FIELDS.keys():
            raise QueryError(f"weights are numbers for {', '.join(_FIELDS)}, not {given!r:.60}")
        for weight in given.values():
            check_weight(weight)
        weights = {label: given.get(label, 1) for label in self.parts}
        if not (total := sum(weights.values())):
            raise QueryError("no part of the query counts: give one a weight above 0")
        return {label: weight / total for label, weight in weights.items()}

    @cached_property
    def filter(self) -> Filter:
        """`under` and `where` together."""
        return Filter.of(self.under, self.where)


class Round(NamedTuple):
    """In the search for a remembered picture: the ids shown, and those picked as the closest."""

    shown: tuple[int, ...]
    picked: tuple[int, ...] = ()


def as_query(like: Query | Examples, **fields: Any) -> Query:
    """The query that the arguments of `search` stand for."""
    given = {name: value for name, value in fields.items() if value is not None}
    if isinstance(like, Query):
        return replace(like, **given) if given else like
    return Query(several(like), **given)


def check_count(n: object, least: int = 1) -> None:
    """Refuse what cannot be a number of results."""
    if not isinstance(n, Integral) or int(n) < least:
        raise QueryError(f"the number of results is a whole number, {least} or more, not {n!r}")


def is_blank(value: object) -> bool:
    """Whether a part of a query is left out: None, no examples, or nothing but spaces."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, tuple) and not value)
