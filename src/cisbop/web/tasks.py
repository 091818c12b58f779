"""What the server's worker processes do. They import this module, and so nothing of FastAPI."""

import io
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cisbop import limits
from cisbop.arrays import Pixels
from cisbop.decoding.decode import decode
from cisbop.decoding.details import read_details
from cisbop.decoding.resizing import cut_region, preview, read_sketch
from cisbop.descriptors import Sizes, open_picture, reduce_file, reduce_image
from cisbop.query import Box

UPLOAD_PREVIEW_SIDE = 2048
"""Regions of an upload are cut from its preview."""


class Reduced(NamedTuple):
    """All that is kept of an uploaded file."""

    sizes: Sizes
    preview: bytes
    sketch: Pixels
    width: int
    height: int
    captured: str | None


def reduce(path: Path, sizes: Collection[int]) -> Reduced:
    """Decode a file just as a local search would, and keep only small pictures of it."""
    data = path.read_bytes()
    decoded = decode(data)
    pictures, shape = reduce_file(data, decoded, sizes), (decoded.width, decoded.height)
    del decoded  # A large picture is not held twice while its preview is decoded.
    captured = read_details(data, "", {}).captured
    return Reduced(
        pictures, preview(data, UPLOAD_PREVIEW_SIDE), read_sketch(data), *shape, captured
    )


def reduce_region(data: bytes, box: Box, sizes: Collection[int]) -> Sizes:
    """Cut a box from a file just as a local search would."""
    return reduce_image(cut_region(data, box), sizes)


def draw_board(pictures: Sequence[tuple[bytes | None, str]]) -> bytes:
    """A contact sheet, as PNG, of previews and their names. None is a picture that is offline."""
    from cisbop.charts import figures, sheet

    tiles = [
        sheet.Tile(open_picture(jpeg) if jpeg else None, str(number), name)
        for number, (jpeg, name) in enumerate(pictures, 1)
    ]
    return figures.render(sheet.draw_tiles(tiles))


def wake() -> None:
    """Do nothing. Running it makes a new worker import this module, and so the decoders."""


def full_size_jpeg(data: bytes) -> bytes:
    """Upright, in sRGB and without metadata, at a quality that adds no flaws of its own."""
    image = decode(data, limits.PIXELS).image
    image.thumbnail((limits.JPEG_SIDE, limits.JPEG_SIDE))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=100, subsampling="4:4:4")
    return jpeg.getvalue()
