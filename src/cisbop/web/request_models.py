"""What a request may hold. Nothing here is a path or URL that the server would read."""

from pydantic import Field

from cisbop import limits
from cisbop.query.wire import (
    FilterBody,
    Id,
    PictureId,
    QueryBody,
    RequestBody,
)


class Search(QueryBody):  # type: ignore[misc]
    """A query, and which page of its hits to return."""

    n: int = Field(10, ge=1)
    offset: int = Field(0, ge=0)
    copies: bool = Field(False, description="Mark each hit that is a copy of an earlier one.")


class Browse(FilterBody):  # type: ignore[misc]
    """A filter, and which page of its pictures to return."""

    n: int = Field(10, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)


class Count(FilterBody):  # type: ignore[misc]
    """A filter, and the names of the cues that a picture needs to be ranked."""

    cues: list[str] = Field([], max_length=limits.TREE_LEAVES)


class AnsweredRound(RequestBody):
    """One round: the pictures shown, and those among them that were picked as the closest."""

    shown: list[Id] = Field(max_length=limits.SHOWN)
    picked: list[Id] = Field([], max_length=limits.SHOWN)


class Recall(QueryBody):  # type: ignore[misc]
    """The rounds so far in finding a remembered picture. A query's parts may start it."""

    rounds: list[AnsweredRound] = Field([])
    n: int = Field(9, ge=1)
    seed: int = Field(0, ge=0, le=2**53)


class Lookup(RequestBody):
    """Text to compare with the catalogue's locations."""

    locations: list[str] = Field(max_length=limits.RESULTS)


class SomePictures(RequestBody):
    """Some pictures, such as a mood board or a page of hits."""

    pictures: list[PictureId] = Field(min_length=1, max_length=120)
