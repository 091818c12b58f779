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


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class PictureRegion(RequestBody):
    """A box of a picture: x, y, width and height, in shares from its top left corner."""

    picture: PictureId
    region: Annotated[list[float], Field(min_length=4, max_length=4)]


def _with_one_cause(value: object, validate: Callable[[object], object]) -> object:
    """Pydantic would complain once for each form that an example may take."""
    try:
        return validate(value)
    except ValidationError:
        raise QueryError(
            "an example is a picture's id, an upload's id, {picture, region: [x, y, w, h]} "
            "or vectors, and never a path or URL"
        ) from None


GivenExample = Annotated[PictureId | PictureRegion | Vectors, WrapValidator(_with_one_cause)]


class Filtered(RequestBody):
    """Which files may be returned."""

    under: str | list[str] | None = Field(
        None, description="A folder, or any of several, spelled as in the hits' locations."
    )
    where: str | list[str] | dict[str, Any] | None = Field(
        None, description="Conditions that must all hold.", examples=[["taken>=2019"]]
    )


class QueryParts(Filtered):
    """What to look for."""

    like: list[GivenExample] = Field([], description="Examples that results should resemble.")
    match: Literal["all", "any"] = "all"
    unlike: list[GivenExample] = Field([], description="Examples that push similar results away.")
    text: str | None = Field(None, description="Words that describe the picture.")
    palette: str | None = Field(None, examples=["teal=60,#ff7f00=10,red=0"])
    sketch: UploadId | None = Field(None, description="An upload with patches of colour.")
    weights: dict[str, float] | None = Field(None, examples=[{"examples": 2, "words": 1}])
    cues: str | dict[str, Any] | None = Field(
        None, description="A preset, a list of cues, or a query tree.", examples=["thesis"]
    )

    @property
    def tree(self) -> cue_tree.Tree:
        """Unlike `cue_tree.parse`, this never takes text for a file's name."""
        return cue_tree.from_json(cue_tree.DEFAULT_PRESET if self.cues is None else self.cues)


class Search(QueryParts):
    """A query, and which page of its hits to return."""

    exclude: list[Id] = Field([], max_length=limits.RESULTS, description="Pictures to leave out.")
    n: int = Field(10, ge=1)
    offset: int = Field(0, ge=0)
    copies: bool = Field(False, description="Mark each hit that is a copy of an earlier one.")


class Browse(Filtered):
    """A filter, and which page of its pictures to return."""

    n: int = Field(10, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)


class AnsweredRound(RequestBody):
    """One round: the pictures shown, and those among them that were picked as the closest."""

    shown: list[Id] = Field(max_length=limits.SHOWN)
    picked: list[Id] = Field([], max_length=limits.SHOWN)


class Recall(QueryParts):
    """The rounds so far in finding a remembered picture. A query's parts may start it."""

    rounds: list[AnsweredRound] = []
    n: int = Field(9, ge=1)
    seed: int = Field(0, ge=0, le=2**53)


class Lookup(RequestBody):
    """Text to compare with the catalogue's locations."""

    locations: list[str] = Field(max_length=limits.RESULTS)


class SomePictures(RequestBody):
    """Some pictures, such as a mood board or a page of hits."""

    pictures: list[PictureId] = Field(min_length=1, max_length=120)
