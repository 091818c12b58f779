"""The question that the command line, the HTTP API and Python all put to a library."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, NamedTuple, TypeAlias

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query.cue_tree import Cues, check_weight
from cisbop.query.example_forms import Example, Examples, Picture, as_id, plain, several
from cisbop.query.filters import Filter, Folders, Where

Form = Literal[
    "examples", "picture", "text", "match", "cues", "folders", "conditions", "ids", "weights"
]
"""What kind of value a field holds, which says how it is checked, read and sent."""

Converters: TypeAlias = Mapping[Form, Callable[[Any], Any]]


class QueryPart(NamedTuple):
    """A thing to look for, and the stored cue that it is compared with.

    The module `cisbop.search.LABEL` scores it.
    """

    label: str
    cue: str | None = None


def _field(form: Form, meaning: str, default: Any = None, part: QueryPart | None = None) -> Any:
    return field(default=default, metadata={"form": form, "meaning": meaning, "part": part})


@dataclass(frozen=True)
class Criteria:
    """The one table of a query's fields. Python's keywords, the API and the client derive from it.

    Unlike a `Query`, it need not look for anything.
    """

    like: tuple[Example, ...] = _field(
        "examples", "Examples that results should resemble.", (), QueryPart("examples")
    )
    match: Literal["all", "any"] = _field(
        "match", "`all` takes the mean score over the examples, and `any` the best.", "all"
    )
    unlike: tuple[Example, ...] = _field("examples", "Examples that push similar results away.", ())
    palette: str | None = _field(
        "text", "Colours, such as teal=60,#ff7f00=10,red=0.", part=QueryPart("palette", "palette")
    )
    cues: Cues = _field(
        "cues", "A preset, a list of cues or a tree. By default, look with the library's models."
    )
    under: Folders = _field("folders", "Only pictures in any of these folders, as hits spell them.")
    exclude: tuple[int | str, ...] = _field("ids", "Pictures to leave out: ids, or item:KEY.", ())
    text: str | None = _field(
        "text", "Words that describe the picture.", part=QueryPart("words", "words")
    )
    sketch: Picture | None = _field(
        "picture",
        "Patches of colour to find in the same places.",
        part=QueryPart("sketch", "layout"),
    )
    where: Where = _field("conditions", "Conditions such as taken>=2019, or a mapping to values.")
    weights: Mapping[str, float] | None = _field(
        "weights", "How much each part counts: 1 by default."
    )
    group_by: str | None = _field(
        "text", "A field, of each value of which only the best hit comes."
    )
    made_from: tuple[int | str, ...] = _field(
        "ids", "Pictures that `like` was read or cut from. They and their groups are no hits.", ()
    )

    def __post_init__(self) -> None:
        for name, form in FORMS.items():
            object.__setattr__(self, name, _checked(name, form, getattr(self, name)))
        limits.check(len(self.like) + len(self.unlike), limits.EXAMPLES, "example pictures")
        limits.check(len(self.text or ""), limits.TEXT_CHARACTERS, "characters of words")

    @cached_property
    def parts(self) -> dict[str, Any]:
        """The value of each part that was given, by the part's label."""
        values = {part.label: getattr(self, name) for name, part in PARTS.items()}
        return {label: value for label, value in values.items() if not _is_blank(value)}

    @cached_property
    def filter(self) -> Filter:
        """`under` and `where` together."""
        return Filter.of(self.under, self.where)

    def needed_cues(self, compared: Iterable[str]) -> list[str]:
        """Those that a picture must have to be ranked, given those that compare examples.

        Chroma is always one: it gives each hit its percent of colours shared.
        """
        # Without parts, these are the criteria of `recall`, whose rounds compare pictures.
        is_compared = self.like or self.unlike or not self.parts
        own = [part.cue for part in PARTS.values() if part.cue and part.label in self.parts]
        return [*dict.fromkeys(["chroma", *own, *(compared if is_compared else ())])]

    def converted(self, converters: Converters) -> dict[str, Any]:
        """The fields, each passed through the function for its form if there is one."""
        return convert({name: getattr(self, name) for name in FORMS}, converters)


FORMS: dict[str, Form] = {each.name: each.metadata["form"] for each in fields(Criteria)}
PARTS: dict[str, QueryPart] = {
    f.name: part for f in fields(Criteria) if (part := f.metadata["part"])
}


@dataclass(frozen=True)
class Query(Criteria):
    """Weighted parts that say what to look for, and a filter that says which files may be hits.

    One example or id may stand for a tuple of them, and hits and entries become ids.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.parts:
            raise QueryError("nothing to look for: give an example, words, a palette or a sketch")
        # Both are computed now, so that a malformed query is refused when it is made.
        _ = self.shares, self.filter

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each part's share of the score. They sum to 1."""
        given, labels = self.weights or {}, [part.label for part in PARTS.values()]
        if not isinstance(given, Mapping) or given.keys() - labels:
            raise QueryError(f"weights are numbers for {', '.join(labels)}, not {given!r:.60}")
        for weight in given.values():
            check_weight(weight)
        weights = {label: given.get(label, 1) for label in self.parts}
        if not (total := sum(weights.values())):
            raise QueryError("no part of the query counts: give one a weight above 0")
        return {label: weight / total for label, weight in weights.items()}


class Round(NamedTuple):
    """In the search for a remembered picture: the ids shown, and those picked as the closest."""

    shown: tuple[int, ...]
    picked: tuple[int, ...] = ()


def as_query(like: Query | Examples, **keywords: Any) -> Query:
    """The query that the arguments of `search` stand for."""
    if isinstance(like, Query):
        return replace(like, **given) if (given := without_none(keywords)) else like
    return Query(several(like), **without_none(keywords))


def without_none(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """A keyword that is None stands for its field's default."""
    return {
        name: value for name, value in keywords.items() if value is not None or name not in FORMS
    }


def convert(values: Mapping[str, Any], converters: Converters) -> dict[str, Any]:
    """Some of a query's fields, each passed through the function for its form if there is one."""
    return {
        name: converters[FORMS[name]](value) if FORMS[name] in converters else value
        for name, value in without_none(values).items()
    }


def check_count(n: object, least: int = 1) -> None:
    """Refuse what cannot be a number of results."""
    if not isinstance(n, Integral) or int(n) < least:
        raise QueryError(f"the number of results is a whole number, {least} or more, not {n!r}")


def _is_blank(value: object) -> bool:
    """Whether a part of a query is left out: None, no examples, or nothing but spaces."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, tuple) and not value)


def _id_or_item(picture: object) -> int | str:
    return picture if isinstance(picture, str) and picture.startswith("item:") else as_id(picture)


def _checked(name: str, form: Form, value: Any) -> Any:
    if form in ("examples", "ids"):
        return tuple(map(plain if form == "examples" else _id_or_item, several(value)))
    if form == "text" and not isinstance(value, str | None):
        raise QueryError(f"`{name}` is text, not {value!r:.60}")
    if form == "match" and value not in ("all", "any"):
        raise QueryError(f"match is 'all' or 'any', not {value!r}")
    is_read_once = form in ("folders", "conditions") and isinstance(value, Iterator)
    return tuple(value) if is_read_once else value
