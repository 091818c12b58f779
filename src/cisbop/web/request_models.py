"""What a request may hold. Nothing here is a path or URL that the server would read."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query import cue_tree

Id = Annotated[int, Field(strict=True, ge=0, le=2**53, description="A picture in the library.")]
UploadId = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="The id of an upload.")]
PictureId = Id | UploadId
Vectors = Annotated[dict[str, list[float]], Field(description="What /api/describe returned.")]


def _with_one_cause(value: object, validate: Callable[[object], object]) -> object:
    """Pydantic would complain once for each form that an example may take."""
    try:
        return validate(value)
    except ValidationError:
        cause = "an example is a picture's id, an upload's id or vectors, and never a path or URL"
        raise QueryError(cause) from None


Given = Annotated[PictureId | Vectors, WrapValidator(_with_one_cause)]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Looking(Question):
    like: list[Given] = Field([], description="Examples that results should resemble.")
    palette: str | None = Field(None, examples=["teal=60,#ff7f00=10,red=0"])
    cues: str | dict[str, Any] | None = Field(
        None, description="A preset, a list of cues, or a query tree.", examples=["thesis"]
    )
    under: str | None = Field(None, description="A folder, spelled as in the hits' locations.")

    @property
    def tree(self) -> cue_tree.Tree:
        """Unlike `cuetree.parse`, this never takes text for a file's name."""
        return cue_tree.from_json(cue_tree.DEFAULT_PRESET if self.cues is None else self.cues)


class Search(_Looking):
    """A query, and which page of its hits to return."""

    match: Literal["all", "any"] = "all"
    unlike: list[Given] = Field([], description="Examples that push similar results away.")
    exclude: list[Id] = Field([], max_length=limits.RESULTS, description="Pictures to leave out.")
    n: int = Field(10, ge=1)
    offset: int = Field(0, ge=0)
    copies: bool = Field(False, description="Mark each hit that is a copy of an earlier one.")


class Answered(Question):
    """One round: the pictures shown, and those among them that were picked as the closest."""

    shown: list[Id] = Field(max_length=limits.SHOWN)
    picked: list[Id] = Field([], max_length=limits.SHOWN)


class Recall(_Looking):
    """The rounds so far in finding a remembered picture. `like` or `palette` may start it."""

    rounds: list[Answered] = []
    n: int = Field(9, ge=1)
    seed: int = Field(0, ge=0, le=2**53)


class Lookup(Question):
    """Text to compare with the catalogue's locations."""

    locations: list[str] = Field(max_length=limits.RESULTS)


class Selection(Question):
    """Some pictures, such as a mood board or a page of hits."""

    pictures: list[PictureId] = Field(min_length=1, max_length=120)
