"""What searching and counting return."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from cisbop.query.example_forms import Box
from cisbop.query.fields import Entry


class CueScore(NamedTuple):
    """How one cue sees a hit. Without `unlike`, the score is the sum of ``weight * z``."""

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
    """The percent of colours shared with the example. None if the query has no example."""
    id: int
    width: int
    height: int
    captured: str | None = None
    key: str | None = None
    """The caller's own key, if the picture is an item."""
    metadata: Mapping[str, Any] | None = None
    example: int | None = None
    """With ``match="any"``, the index in `like` of the example that the hit is nearest to."""

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"cues": {label: cue._asdict() for label, cue in self.cues.items()}}


HIT_ATTRIBUTES = tuple(name for name in Hit._fields if name in Entry._fields)
"""What a hit repeats of its picture's entry."""

Reasons: TypeAlias = tuple[Mapping[str, CueScore], float | None, int | None]
"""A hit's `cues`, `colours_shared` and `example`."""


def make_hits(best: Iterable[tuple[float, Sequence[Any], Reasons]]) -> list[Hit]:
    """From each picture's score, `HIT_ATTRIBUTES` and reasons, the best first."""
    return [
        Hit._make((rank, picture[0], score, cues, shared, *picture[1:], example))
        for rank, (score, picture, (cues, shared, example)) in enumerate(best, 1)
    ]


class PictureCount(NamedTuple):
    """The pictures that pass a filter, and those that it left out only for having no date."""

    pictures: int
    undated: int
    unread: int
    """The pictures whose details the filter needs, and that `index` has yet to read."""


class LeftOut(NamedTuple):
    """The pictures that a query could not consider. The last two are as in `PictureCount`."""

    lacking: int
    """Those that pass its filter, but for which one of its cues is yet to be computed."""
    undated: int
    unread: int


class Original(NamedTuple):
    """One of the library's files that a picture was made from, and the `region` that it shows."""

    location: str
    id: int
    key: str | None
    region: Box
    width: int
    height: int
