"""The one question that every shell asks, and its answer."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from io import IOBase
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query.cue_tree import Cues

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | Image | NDArray[Any]"
"""A path, a URL, a file's bytes, a PIL image, or uint8 pixels."""


class HasId(Protocol):
    """A hit or a catalogue entry."""

    @property
    def id(self) -> int: ...


Identity: TypeAlias = int | HasId

Example: TypeAlias = "Picture | Identity | Mapping[str, NDArray[Any]]"
"""A picture, one of the library's own, or what `describe` returned."""

Examples: TypeAlias = "Example | Iterable[Example]"


@dataclass(frozen=True)
class Query:
    """What to look for. One example or id may stand for a tuple, and hits and entries become ids.

    Attributes:
        like: Examples that results should resemble.
        match: ``all`` takes the mean score over the examples, ``any`` the best.
        unlike: Examples that push similar results away.
        palette: Colours to look for, such as ``"teal=60,#ff7f00=10,red=0"``.
        cues: Which cues compare the examples; by default the preset ``look``.
        under: Only pictures in this folder.
        exclude: Ids of catalogue entries to leave out.
    """

    like: tuple[Example, ...] = ()
    match: Literal["all", "any"] = "all"
    unlike: tuple[Example, ...] = ()
    palette: str | None = None
    cues: Cues = None
    under: str | os.PathLike[str] | None = None
    exclude: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        for name, plain in (("like", _plain), ("unlike", _plain), ("exclude", as_id)):
            object.__setattr__(self, name, tuple(map(plain, several(getattr(self, name)))))
        limits.check(len(self.like) + len(self.unlike), limits.EXAMPLES, "example pictures")
        if not self.like and not self.palette:
            raise QueryError("nothing to look for: give an example picture or a palette")
        if not isinstance(self.palette, str | None):
            raise QueryError(f"a palette is text such as 'teal=60,red=0', not {self.palette!r:.60}")
        if self.match not in ("all", "any"):
            raise QueryError(f"match is 'all' or 'any', not {self.match!r}")


class Round(NamedTuple):
    """In the search for a remembered picture: the ids shown, and those picked as the closest."""

    shown: tuple[int, ...]
    picked: tuple[int, ...] = ()


class CueScore(NamedTuple):
    """How one cue sees a hit. But for any `unlike`, the score is the sum of ``weight * z``."""

    distance: float
    z: float
    weight: float


class Hit(NamedTuple):
    """One result. Lower scores are nearer, and 0 is an average picture."""

    rank: int
    location: str
    score: float
    cues: Mapping[str, CueScore]
    colours_shared: float | None
    """The percent of colours shared with the example; None for a palette alone."""
    id: int
    width: int
    height: int


def as_query(like: Query | Examples, **fields: Any) -> Query:
    """The query that the arguments of `search` stand for."""
    given = {name: value for name, value in fields.items() if value is not None}
    if isinstance(like, Query):
        return replace(like, **given) if given else like
    return Query(several(like), **given)


def several(given: Any) -> tuple[Any, ...]:
    """The members of a collection of examples or ids, or else just the one."""
    is_one = isinstance(given, str | bytes | Mapping | IOBase) or hasattr(given, "id")
    is_pixels = getattr(given, "ndim", 0) in (2, 3)
    return tuple(given) if isinstance(given, Iterable) and not (is_one or is_pixels) else (given,)


def as_id(picture: object) -> int:
    """The id of a hit or an entry, or an id as a plain int."""
    try:
        return operator.index(getattr(picture, "id", picture))  # type: ignore[arg-type]
    except TypeError:
        raise QueryError(f"this takes an id, a hit or an entry, not {picture!r:.60}") from None


def _plain(example: Example) -> Example:
    return as_id(example) if isinstance(example, Integral) or hasattr(example, "id") else example
