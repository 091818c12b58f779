"""What the API returns. These classes are also its schema in /openapi.json."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from cisbop.query.fields import Entry
from cisbop.query.hits import CueScore, Hit
from cisbop.query.wire import JsonObject, schema_of
from cisbop.store.facets import FolderSummary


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


_CHANGES: dict[str, Any] = {"id": int | str, "location": str | None, "hash": str, "preview": str}
Picture: TypeAlias = Annotated[JsonObject, schema_of("Picture", "An item.", Entry, **_CHANGES)]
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
    ),
]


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
class WordsOption:
    """Whether the library can be searched by words. If not, what `command` would cost, in words."""

    ready: bool
    cost: str
    command: str


@dataclass
class CueOptions:
    """What a query's `cues` may name."""

    default: str
    presets: list[PresetOption]
    cues: list[CueOption]
    words: WordsOption


@dataclass
class Progress:
    """`done` of `total` files have been read. `total` is 0 while they are being listed."""

    indexing: bool
    done: int
    total: int
    error: str | None
