"""The changes that can be made to items. Each checks its key and metadata when it is created."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cisbop import limits
from cisbop.errors import QueryError
from cisbop.store.records import as_json

Scalar: TypeAlias = str | int | float | bool
Metadata: TypeAlias = Mapping[str, Scalar | Sequence[Scalar] | None]


@dataclass(frozen=True)
class Put:
    """Add an item or replace its picture. `metadata` replaces all of its fields, unless None."""

    key: str
    picture: Any = field(repr=False)
    metadata: Metadata | None = None

    def __post_init__(self) -> None:
        check_key(self.key)
        if self.metadata is not None:
            object.__setattr__(self, "metadata", checked_metadata(self.metadata))


@dataclass(frozen=True)
class SetMetadata:
    """Set some of an item's fields, and remove those given as None. `replace` drops the others."""

    key: str
    metadata: Metadata
    replace: bool = False

    def __post_init__(self) -> None:
        check_key(self.key)
        object.__setattr__(self, "metadata", checked_metadata(self.metadata))


@dataclass(frozen=True)
class Delete:
    """Remove an item, if it is there."""

    key: str

    def __post_init__(self) -> None:
        check_key(self.key)


Change: TypeAlias = Put | SetMetadata | Delete


class Written(NamedTuple):
    """What a change came to. `id` is None for the deletion of an item that was not there."""

    id: int | None
    existed: bool
    changed: bool


def check_key(key: object) -> None:
    if not isinstance(key, str) or not key:
        raise QueryError(f"an item's key is text of one character or more, not {key!r}")
    limits.check(len(key), limits.KEY_CHARACTERS, "characters in a key")
    _check_text(key)


def checked_metadata(metadata: object) -> dict[str, Any]:
    """A copy as plain JSON, if it is within the limit and nests no further than lists."""
    if not isinstance(metadata, Mapping):
        raise QueryError(f"metadata maps field names to values, not {type(metadata).__name__}")
    plain = {name: _plain(name, value) for name, value in metadata.items()}
    limits.check(len(as_json(plain).encode()), limits.METADATA_BYTES, "bytes of metadata")
    return plain


def _plain(name: object, value: object) -> object:
    if not isinstance(name, str) or not name:
        raise QueryError(f"a field's name is text of one character or more, not {name!r}")
    _check_text(name)
    if isinstance(value, list | tuple | np.ndarray):
        return [_scalar(name, each) for each in value]
    return None if value is None else _scalar(name, value)


def _scalar(name: str, value: object) -> object:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        _check_text(value)
    elif isinstance(value, int | float):
        if not (abs(value) < 2**63 if isinstance(value, int) else math.isfinite(value)):
            raise QueryError(f"the field {name} is not a finite number of 64 bits: give it as text")
    else:
        kind = type(value).__name__
        raise QueryError(
            f"the field {name} holds a {kind}: give text, a number, true, false or a list of those"
        )
    return value


def _check_text(text: str) -> None:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise QueryError(f"{text[:40]!r} holds a null character or broken Unicode: remove that")
