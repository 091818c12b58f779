"""The one question that every shell asks, and its answer."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from cisbop import limits
from cisbop.cuetree import Cues
from cisbop.errors import QueryError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | Image | NDArray[Any]"
"""A path, a URL, a file's bytes, a PIL image, or uint8 pixels."""

Example: TypeAlias = "Picture | int | Hit | Mapping[str, NDArray[Any]]"
"""A picture, the id of a catalogue entry, a hit, or what `describe` returned."""

Examples: TypeAlias = "Example | Sequence[Example]"


@dataclass(frozen=True)
class Query:
    """What to look for.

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
        limits.check(len(self.like) + len(self.unlike), limits.EXAMPLES, "example pictures")
        if not self.like and not self.palette:
            raise QueryError("nothing to look for: give an example picture or a palette")
        if self.match not in ("all", "any"):
            raise QueryError(f"match is 'all' or 'any', not {self.match!r}")


class Round(NamedTuple):
    """In the search for a remembered picture: the ids shown, and those picked as the closest."""

    shown: tuple[int, ...]
    picked: tuple[int, ...] = ()


class CueScore(NamedTuple):
    """How one cue sees a hit. The hit's score is the sum of ``weight * z`` over its cues."""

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
    """The query that the arguments of `search` stand for. A list holds several examples."""
    fields = {
        name: _several(value) if name in ("unlike", "exclude") else value
        for name, value in fields.items()
        if value is not None
    }
    if isinstance(like, Query):
        return replace(like, **fields) if fields else like
    return Query(_several(like), **fields)


def _several(given: Any) -> tuple[Any, ...]:
    is_many = isinstance(given, list | tuple | set) and not isinstance(given, Hit)
    return tuple(given) if is_many else (given,)
