"""The forms in which a query may be given a picture."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from io import IOBase
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from cisbop.errors import QueryError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from PIL.Image import Image

Picture: TypeAlias = "str | os.PathLike[str] | bytes | Image | NDArray[Any]"
"""A path, a URL, a file's bytes, a PIL image, or an array of pixels."""

_ROUNDING = 1e-3  # Shares that were rounded may reach this far past the edge.


class HasId(Protocol):
    """A hit or a catalogue entry."""

    @property
    def id(self) -> int: ...


Identity: TypeAlias = int | HasId


class Box(NamedTuple):
    """In shares of the upright picture, from its top left corner."""

    x: float
    y: float
    width: float
    height: float

    def checked(self) -> Box:
        """The box, provided that it lies within the picture."""
        if not all(isinstance(share, Real) for share in self) or not all(
            0 <= start < 1 and size > 0 and start + size <= 1 + _ROUNDING
            for start, size in (self[0::2], self[1::2])
        ):
            raise QueryError(
                "a region is x, y, width and height as shares of the picture, such as "
                f"0.1,0.2,0.5,0.5, and lies within it: {','.join(map(str, self))} does not"
            )
        return self


@dataclass(frozen=True)
class Region:
    """A box within an example, in shares of the upright picture from its top left corner."""

    picture: Picture | Identity
    x: float
    y: float
    width: float
    height: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "picture", plain(self.picture))
        self.box.checked()

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.width, self.height)


Example: TypeAlias = "Picture | Identity | Region | Mapping[str, NDArray[Any]]"
"""A picture, one of the library's own, a region of either, or what `describe` returned."""

Examples: TypeAlias = "Example | Iterable[Example]"


def several(given: Any) -> tuple[Any, ...]:
    """The members of a collection, or else a tuple of the one example, id or folder given."""
    is_one = isinstance(given, str | bytes | Mapping | IOBase) or hasattr(given, "id")
    is_pixels = getattr(given, "ndim", 0) in (2, 3)
    return tuple(given) if isinstance(given, Iterable) and not (is_one or is_pixels) else (given,)


def as_id(picture: object) -> int:
    """The id of a hit or an entry, or an id as a plain int."""
    try:
        return operator.index(getattr(picture, "id", picture))  # type: ignore[arg-type]
    except TypeError:
        raise QueryError(f"this takes an id, a hit or an entry, not {picture!r:.60}") from None


def plain(example: Example) -> Example:
    """A hit or an entry as its id, and any other example as it is."""
    return as_id(example) if isinstance(example, Integral) or hasattr(example, "id") else example
