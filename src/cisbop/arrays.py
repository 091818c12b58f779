"""The kinds of array that are passed around, and how to take one a part at a time."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
"""sRGB code values, shape (height, width, 3)."""

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

_Scalar = TypeVar("_Scalar", bound=np.generic)


class Vectors(Protocol):
    """An array (rows, length), or a library's, which verifies what is read from it."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, rows: int | Sequence[int] | Ints, /) -> Floats: ...

    def __array__(self) -> Floats: ...


def chunks(array: NDArray[_Scalar], most: int) -> list[NDArray[_Scalar]]:
    """Nearly equal parts of at most `most` rows. An empty array is one part."""
    return np.array_split(array, 1 + len(array) // most)
