"""What every format's loader takes and gives, and the steps that they share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PIL import Image

from cisbop import limits
from cisbop.decoding.metadata import ExifHints, read_metadata

Size = tuple[int, int]
Need = Callable[[Size], int]
"""From the size of a full picture to the least short side that will do."""

CUT_OFF = "the file is cut off"
_BYTES_A_PIXEL = 12  # About the most that a decoder takes.


class Loaded(NamedTuple):
    """Pixels as the file has them, perhaps reduced from `full_size`, and not yet turned."""

    image: Image.Image
    full_size: Size
    metadata: ExifHints


def check_size(size: Size) -> None:
    """Refuse a picture before any memory is set aside for it."""
    limits.check(size[0] * size[1], limits.PIXELS, "pixels")


def check_memory(size: Size) -> None:
    """Raise `MemoryError` if a picture of this size may not fit. No memory is actually touched."""
    np.empty((*size, _BYTES_A_PIXEL), np.uint8)


def load_reduced(image: Image.Image, need: Need) -> Loaded:
    """Decode a freshly opened `image` at the smallest size on offer that meets the `need`."""
    full_size = image.size
    check_size(full_size)
    side = max(1, need(full_size))
    reduced = image.draft(None, (side, side))
    try:
        image.load()
    except Exception:
        check_memory(full_size)  # Most decoders report too little memory as a damaged file.
        raise
    # Some formats know their true size only now.
    return Loaded(image, full_size if reduced else image.size, read_metadata(image))
