"""What the routes for copies and bursts take and return."""

from dataclasses import dataclass

from pydantic import Field

from cisbop import limits
from cisbop.duplicates.grouping import Kind
from cisbop.web.duplicate_search import SearchState
from cisbop.web.request_models import Id, RequestBody
from cisbop.web.response_models import Coloured


class CopySearchOptions(RequestBody):
    """Folders whose files are kept, and whose copies on other drives count as spare."""

    prefer: list[str] = Field([], max_length=limits.CONDITIONS)


class KeeperChoice(RequestBody):
    """The picture to keep, and the others of its group."""

    picture: Id
    group: list[Id] = Field([], max_length=limits.RESULTS)


class GroupMembers(RequestBody):
    """The pictures of one group."""

    pictures: list[Id] = Field(min_length=2, max_length=limits.RESULTS)


class SomeOrAll(RequestBody):
    """Some pictures, or with null all of them."""

    pictures: list[Id] | None = Field(max_length=limits.RESULTS)


class MoveToUndo(RequestBody):
    """The `batch` of one move, or null for everything in the folder."""

    batch: int | None = Field(ge=1)


@dataclass
class FileCount:
    """A number of files, and their bytes."""

    files: int
    size: int


@dataclass
class FileProblem:
    """A file that was left out, or left where it was."""

    location: str
    reason: str


@dataclass
class MoveOutcome(FileCount):
    """What was moved. `batch` undoes it, and `left` holds the first files that stayed."""

    batch: int | None
    left: list[FileProblem]


@dataclass
class CopyGroup:
    """The first picture is the one to keep, and `why` says why. With no `spare` it is for review.

    `differences` has a few words for each picture on how it differs from the first.
    """

    kind: Kind
    why: str
    pictures: list[Coloured]
    spare: list[int]
    differences: list[str]


@dataclass
class BurstGroup:
    """Frames, sharpest first, and each one's sharpness as a share of the first's."""

    pictures: list[Coloured]
    sharpness: list[float]


@dataclass
class SearchPage:
    """The latest search, with its progress from 0 to 1. `next` is the offset of the next page.

    `left_out` counts the files that could not be read or have changed, and `problems` names the
    first of them. No other count includes them.
    """

    state: SearchState
    progress: float
    finished: str | None
    error: str | None
    left_out: int
    problems: list[FileProblem]
    next: int | None


@dataclass
class CopyGroups(SearchPage):
    """`counts` has the groups of each kind, and `review` those in which nothing is spare.

    `backups` of those span drives, where `prefer` could say which side to keep.

    `may_decide` tells whether this caller may store decisions. `move_to` is null unless it may
    move files too, and `moved` is what lies there.
    """

    groups: list[CopyGroup]
    counts: dict[str, int]
    review: int
    backups: int
    spare: FileCount
    prefer: list[str]
    decisions: int
    may_decide: bool
    move_to: str | None
    moved: FileCount


@dataclass
class BurstGroups(SearchPage):
    """`total` counts the bursts on all pages."""

    groups: list[BurstGroup]
    total: int
