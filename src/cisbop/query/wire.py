"""The one JSON form of queries, entries and hits, which the server and the client share.

Nothing in a request is a path or URL that the server would read.
"""

from collections.abc import Callable, Container
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal, TypeAlias, TypeVar, get_type_hints

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    WrapValidator,
    create_model,
)

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.query import cue_tree
from cisbop.query.fields import LOCAL_ATTRIBUTES, Entry
from cisbop.query.filters import Filter
from cisbop.query.query import FORMS, Converters, Criteria, Form, convert

T = TypeVar("T")
JsonObject: TypeAlias = dict[str, Any]

Id = Annotated[int, Field(strict=True, ge=0, le=2**53, description="A picture in the library.")]
UploadId = Annotated[str, Field(pattern="^[0-9a-f]{64}$", description="The id of an upload.")]
ItemName = Annotated[str, Field(pattern="^item:", description="An item, as item:KEY.")]
PictureId = Id | UploadId
GivenVectors = Annotated[dict[str, list[float]], Field(description="What /api/describe returned.")]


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
            "an example is a picture's id, an upload's id, item:KEY, "
            "{picture, region: [x, y, w, h]} or vectors, and never a path or URL"
        ) from None


GivenExample = Annotated[
    PictureId | ItemName | PictureRegion | GivenVectors, WrapValidator(_with_one_cause)
]

_TYPES: dict[Form, Any] = {
    "examples": list[GivenExample],
    "picture": UploadId | None,
    "text": str | None,
    "match": Literal["all", "any"],
    "cues": str | dict[str, Any] | None,
    "folders": str | list[str] | None,
    "conditions": str | list[str | dict[str, Any]] | dict[str, Any] | None,
    "ids": Annotated[list[Id | ItemName], Field(max_length=limits.RESULTS)],
    "weights": dict[str, float] | None,
}


def _request(name: str, forms: Container[Form]) -> Any:
    """The model of a request that holds a query's fields of these forms."""
    declared: dict[str, Any] = {
        each.name: (_TYPES[form], Field(each.default, description=each.metadata["meaning"]))
        for each in fields(Criteria)
        if (form := FORMS[each.name]) in forms
    }
    return create_model(name, __base__=RequestBody, **declared)


QueryBody = _request("QueryBody", _TYPES)
FilterBody = _request("FilterBody", ("folders", "conditions"))


def query_to_json(query: Criteria, converters: Converters) -> JsonObject:
    """`converters` turn the examples and pictures into ids, and spell the folders."""
    own: Converters = {
        "cues": lambda cues: cue_tree.to_json(cue_tree.parse(cues)),
        "conditions": lambda where: [*map(str, Filter.of(where=where).conditions)],
        "weights": lambda weights: dict(weights or {}),
    }
    return query.converted({**own, **converters})


def query_from_json(body: RequestBody, converters: Converters) -> dict[str, Any]:
    """The keywords of a query. `converters` find the examples, pictures and folders."""
    given = {name: value for name, value in body if name in FORMS}
    # Unlike `cue_tree.parse`, this never takes text for a file's name.
    return convert(given, {"cues": cue_tree.from_json, **converters})


def entry_to_json(entry: Entry) -> JsonObject:
    found = {name: value for name, value in entry._asdict().items() if name not in LOCAL_ATTRIBUTES}
    return found | {"hash": entry.hash.hex()}


def entry_from_json(found: JsonObject) -> Entry:
    return from_json(Entry, found | LOCAL_ATTRIBUTES | {"hash": bytes.fromhex(found["hash"])})


def from_json(kind: type[T], found: JsonObject) -> T:
    """A record from the API's JSON. What it has no field for is passed over."""
    known = {name: value for name, value in found.items() if name in kind.__annotations__}
    record: T = _adapter(kind).validate_python(known)  # type: ignore[arg-type]
    return record


_adapter = cache(TypeAdapter)


def schema_of(name: str, meaning: str, *records: type, **changes: Any) -> GetPydanticSchema:
    """The annotation that declares a JSON object with the attributes of these records."""
    types = {key: kind for record in records for key, kind in get_type_hints(record).items()}
    declared: dict[str, Any] = {
        key: (kind, ...) for key, kind in (types | changes).items() if key not in LOCAL_ATTRIBUTES
    }
    model = create_model(name, __doc__=meaning, **declared)
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(model))
