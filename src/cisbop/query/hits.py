"""The results of a search."""

from collections.abc import Mapping
from typing import Any, NamedTuple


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
