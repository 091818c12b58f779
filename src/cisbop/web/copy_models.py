"""What the routes for copies and bursts take and return."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from cisbop import limits
from cisbop.duplicates.alignment import Alignment
from cisbop.duplicates.groups import Kind
from cisbop.query.wire import Id, RequestBody
from cisbop.web.jobs import JobState
from cisbop.web.schemas import Coloured

Offered = Literal["spare", "smaller", "saved again"]


class CopySearchOptions(RequestBody):
    """Folders whose files are kept, and whose copies on other drives count as spare.

    With null they stay as they were.
    """

    prefer: list[str] | None = Field(None, max_length=limits.CONDITIONS)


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


class DecisionToUndo(RequestBody):
    """What the decision's answer gave."""

    undo: str


class MoveRequest(RequestBody):
    """The `pictures` to set aside. Each must be spare, or with `suggested` may be that.

    With `keep`, they and those make up one group or burst, whatever its verdict. With `plan`,
    the move is refused unless it would take exactly the files of that plan.
    """

    pictures: list[Id] = Field(min_length=1, max_length=limits.RESULTS)
    suggested: bool = False
    keep: list[Id] = Field([], max_length=limits.RESULTS)
    plan: str | None = None


class MoveToUndo(RequestBody):
    """The `batch` of one move, or null for everything that is set aside."""

    batch: int | None = Field(ge=1)


@dataclass
class Decided:
    """`undo` takes back just this decision."""

    undo: str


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
class PlannedFile:
    """A picture or a companion, and its bytes."""

    location: str
    size: int


@dataclass
class PlannedMove:
    """The files that would go to `folders`, and the first of those that cannot."""

    plan: str
    files: list[PlannedFile]
    folders: list[str]
    left: list[FileProblem]


@dataclass
class MoveOutcome(FileCount):
    """What was moved. `batch` undoes it, and `left` holds the first files that stayed."""

    batch: int | None
    left: list[FileProblem]


@dataclass
class CopyGroup:
    """The first picture is the one to keep, and `why` says why.

    The others are all `spare`, or all `suggested`, or else all for review. For each picture,
    `differences` says how it differs from the first, and `alignments` where it lies in it.
    """

    kind: Kind
    why: str
    pictures: list[Coloured]
    spare: list[int]
    suggested: list[int]
    differences: list[str]
    alignments: list[Alignment]


@dataclass
class Offer:
    """Pictures that can be set aside together, and their bytes. Only the first reason is proven."""

    reason: Offered
    pictures: list[int]
    size: int


@dataclass
class BurstGroup:
    """Frames, sharpest first, and each one's sharpness as a share of the first's."""

    pictures: list[Coloured]
    sharpness: list[float]


@dataclass
class SearchPage:
    """The latest search, with its progress from 0 to 1. `next` is the offset of the next page.

    It is `behind` if the library has changed since, and then soon runs again by itself.

    `left_out` counts the files that could not be read or have changed, and `problems` names the
    first of them. No other count includes them.

    `may_move` tells whether this caller may set files aside. `moved` counts those that are, and
    for such a caller `moved_to` names their folders.
    """

    state: JobState
    progress: float
    finished: str | None
    error: str | None
    behind: bool
    left_out: int
    problems: list[FileProblem]
    next: int | None
    may_move: bool
    moved: FileCount
    moved_to: list[str]


@dataclass
class CopyGroups(SearchPage):
    """`counts` has the groups of each kind, and `verdicts` those of each verdict.

    `review` repeats the last of those. `backups` of them span drives, where `prefer` could say
    which side to keep. `offers` cover the groups of the wanted kind and verdict, on all pages.

    `may_decide` tells whether this caller may store decisions. If so, `move_to` is the folder that
    the server was given.
    """

    groups: list[CopyGroup]
    counts: dict[str, int]
    verdicts: dict[str, int]
    offers: list[Offer]
    review: int
    backups: int
    spare: FileCount
    prefer: list[str]
    decisions: int
    may_decide: bool
    move_to: str | None


@dataclass
class BurstGroups(SearchPage):
    """`total` counts the bursts on all pages."""

    groups: list[BurstGroup]
    total: int
