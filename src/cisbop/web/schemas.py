"""What the API takes and returns. These classes are also its schema in /openapi.json."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from fastapi import Depends, Path, Query, Response
from pydantic import Field

from cisbop import limits
from cisbop.query.fields import Entry
from cisbop.query.records import CueScore, Hit
from cisbop.query.wire import (
    FilterBody,
    Id,
    JsonObject,
    PictureId,
    QueryBody,
    RequestBody,
    schema_of,
)
from cisbop.store.filtering import FolderSummary
from cisbop.store.summary import Status
from cisbop.web.jobs import Stage

BINARY = {"type": "string", "format": "binary"}
_FILE = {"schema": BINARY}
TAKES_A_FILE = {"requestBody": {"required": True, "content": {"application/octet-stream": _FILE}}}


def returns(media_type: str) -> dict[str, Any]:
    """The arguments that declare a route's response to be a file."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: _FILE}}}}


async def _picture_id(
    picture: Annotated[
        str, Path(pattern="^([0-9]{1,16}|[0-9a-f]{64})$", description="A picture's or upload's id.")
    ],
) -> int | str:
    return picture if len(picture) == 64 else int(picture)


PictureInPath = Annotated[int | str, Depends(_picture_id)]


PageSize = Annotated[int, Query(ge=1, le=1000)]
Offset = Annotated[int, Query(ge=0, le=2**31)]


EntryInPath = Annotated[int, Path(ge=0, le=2**53)]


class Search(QueryBody):  # type: ignore[misc]
    """A query, and which page of its hits to return."""

    n: int = Field(10, ge=1)
    offset: int = Field(0, ge=0)
    copies: bool = Field(False, description="Mark copies of earlier hits, and the best file.")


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


class LibraryPictures(RequestBody):
    """Some of the library's pictures, such as a selection."""

    pictures: list[Id] = Field(max_length=limits.RESULTS)


@dataclass
class Refusal:
    """The cause in one line, and the name of the class in `cisbop.errors` that stands for it."""

    detail: str
    kind: str


@dataclass
class Colour:
    """An sRGB colour as #rrggbb, and its share of the picture."""

    hex: str
    percent: int


_CHANGES: dict[str, Any] = {
    "id": int | str,
    "location": str | None,
    "hash": str,
    "metadata": dict[str, str | float | bool | list[str | float | bool] | None] | None,
    "preview": str,
}
Picture: TypeAlias = Annotated[
    JsonObject, schema_of("Picture", "One of the library's pictures.", Entry, **_CHANGES)
]
Coloured: TypeAlias = Annotated[
    JsonObject,
    schema_of(
        "Coloured",
        "A picture with its main colours, if they are computed. An upload has no location.",
        Entry,
        **_CHANGES,
        palette=list[Colour] | None,
    ),
]
_Score: TypeAlias = Annotated[JsonObject, schema_of("Score", "How one cue sees a hit.", CueScore)]
FoundPicture: TypeAlias = Annotated[
    JsonObject,
    schema_of(
        "FoundPicture",
        "A hit. Lower scores are nearer, and 0 is an average picture.",
        Entry,
        Hit,
        **_CHANGES,
        cues=dict[str, _Score],
        copy_of=int | None,
        is_best=bool,
    ),
]


_Source: TypeAlias = Annotated[
    JsonObject,
    schema_of(
        "Source",
        "A picture, and its `region` that another shows: x, y, width and height, in shares.",
        Entry,
        **_CHANGES,
        region=list[float],
    ),
]


@dataclass
class Sources:
    """The files that a picture was made from, the best first."""

    sources: list[_Source]


@dataclass
class Palettes:
    """The main colours of each picture asked about."""

    palettes: list[list[Colour] | None]


@dataclass
class Results:
    """A page of hits. `next` is the offset of the next page, if there is one.

    `lacking` pictures were left out because `index` has yet to read them, and `undated` ones
    because the filter asks for a date.
    """

    hits: list[FoundPicture]
    next: int | None
    lacking: int
    undated: int


@dataclass
class Pictures:
    """`next` is the offset of the next page, if there is one."""

    pictures: list[Coloured]
    next: int | None = None


@dataclass
class Entries:
    """For each id asked about, its picture, or null if that has left the library."""

    pictures: list[Picture | None]


@dataclass
class Groups:
    """Each group shows one picture, and has its best file first."""

    groups: list[list[Picture]]


@dataclass(kw_only=True)
class ListedPictures(Pictures):
    """A page of the `total` pictures that pass a filter. The rest is as for a search."""

    total: int
    lacking: int
    undated: int


@dataclass(kw_only=True)
class RecallRound(Pictures):
    """The pictures to show next. `lacking` and `undated` are as for a search."""

    lacking: int
    undated: int


@dataclass
class Counts:
    """The `pictures` that pass a filter, of which `lacking` ones lack one of the cues.

    `undated` ones were left out for having no date, and `unread` ones have details yet to be read.
    """

    pictures: int
    lacking: int
    undated: int
    unread: int


@dataclass
class FolderList:
    """Folders that hold pictures."""

    folders: list[FolderSummary]


@dataclass
class Ids:
    """For each location asked about, its picture's id, or null."""

    ids: list[int | None]


@dataclass
class CueOption:
    """A cue that this library can rank by. The first metric is its default."""

    name: str
    title: str
    meaning: str
    filters: list[str]
    metrics: list[str]


@dataclass
class PresetOption:
    """A preset's weights by leaf label. It is `ready` if the library has all of its cues."""

    name: str
    title: str
    meaning: str
    weights: dict[str, float]
    ready: bool


@dataclass
class ModelOffer:
    """Whether the library holds some models. If not, what `command` would cost, in words."""

    ready: bool
    cost: str
    command: str


@dataclass
class CueOptions:
    """What a query's `cues` may name, and the `default` that ranks if it names none."""

    default: str
    presets: list[PresetOption]
    cues: list[CueOption]
    words: ModelOffer
    models: ModelOffer


@dataclass
class Progress:
    """`done` of `total` files have been read, or at the `stage` "download" bytes have come.

    `total` is 0 while the files are being listed. A server that is `watching` follows its sources.
    """

    indexing: bool
    done: int
    total: int
    error: str | None
    stage: Stage
    watching: bool


@dataclass(frozen=True, kw_only=True)
class ServedStatus(Status):
    """`identity` lasts as long as the library, and `revision` is new after each change to it.

    `unreadable` counts the skipped files. `may_write` says that this request has the write token.
    """

    identity: str
    revision: str
    unreadable: int
    may_write: bool
