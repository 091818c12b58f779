"""What the API returns. These classes are also its schema in /openapi.json."""

from dataclasses import dataclass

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


@dataclass
class Picture:
    """One of the library's pictures, or an upload, which has no location."""

    id: int | str
    location: str | None
    width: int
    height: int
    size: int
    captured: str | None
    hash: str
    preview: str
    camera: str | None = None
    lens: str | None = None
    rating: int | None = None
    keywords: tuple[str, ...] = ()
    format: str | None = None
    key: str | None = None
    metadata: dict[str, str | float | bool | None] | None = None


@dataclass(kw_only=True)
class Coloured(Picture):
    """A picture with its main colours, unless the library is yet to compute them."""

    palette: list[Colour] | None


@dataclass
class Palettes:
    """The main colours of each picture asked about."""

    palettes: list[list[Colour] | None]


@dataclass
class Score:
    """How one cue sees a hit."""

    distance: float
    z: float
    weight: float


@dataclass(kw_only=True)
class FoundPicture(Picture):
    """A hit. Lower scores are nearer, and 0 is an average picture."""

    rank: int
    score: float
    cues: dict[str, Score]
    colours_shared: float | None
    example: int | None
    copy_of: int | None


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
