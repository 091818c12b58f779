"""A file's brightness as it is stored: at full size, unturned, and with no colour management."""

import hashlib
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.decoding.decode import decode
from cisbop.decoding.metadata import read_metadata
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.duplicates import quantisation

Box = tuple[int, int, int, int]

FULLY_READ = {"BMP", "JPEG", "PNG", "TIFF", "WEBP"}
"""The formats in which every part can be accounted for."""
_TILE, _TILES = 128, 6
_MAY_HIDE_COMPRESSION = 3  # A JPEG whose lowest steps are coarser has overwritten the trace.


@dataclass(frozen=True, eq=False)
class Luma:
    """Two grey versions of one picture, and how it was compressed."""

    shown: Image.Image
    """Computed from red, green and blue, as a program that copies the picture would."""
    stored: Image.Image
    """A JPEG's own luma channel, which no clipping of colours has disturbed. Otherwise `shown`."""
    turn: Image.Transpose | None
    """What makes these upright."""
    stated_steps: Floats | None
    """A JPEG's quantisation table for luma, shape (64,)."""
    digest: bytes
    """Of the upright colour pixels."""
    clipped: Image.Image
    """255 where some colour is at the end of its range."""

    @cached_property
    def tiles(self) -> list[Box]:
        """All of a small picture, or the most detailed squares of a large one."""
        width, height = self.stored.size
        if width * height <= _TILES * _TILE**2:
            return [(0, 0, width, height)]
        edges = self.stored.filter(ImageFilter.FIND_EDGES).reduce(_TILE)
        detail = np.asarray(edges)[: max(1, height // _TILE), : max(1, width // _TILE)]
        best = np.argsort(detail, axis=None, kind="stable")[-_TILES:]
        corners = np.column_stack(np.unravel_index(best, detail.shape)) * _TILE
        return [(x, y, min(x + _TILE, width), min(y + _TILE, height)) for y, x in corners.tolist()]

    @cached_property
    def values(self) -> Floats:
        """The coefficients (n, 64) of the blocks in `tiles`."""
        return np.vstack([quantisation.coefficients(self.stored.crop(box)) for box in self.tiles])

    @cached_property
    def earlier_steps(self) -> Floats | None:
        """The steps of a coarser JPEG that this file was saved from, if their trace shows."""
        stated = np.ones(64, np.float32) if self.stated_steps is None else self.stated_steps
        if stated[:3].mean() >= _MAY_HIDE_COMPRESSION:
            return None
        clipped = np.vstack([quantisation.blocks(self.clipped.crop(box)) for box in self.tiles])
        return quantisation.earlier_steps(self.values[~clipped.any(axis=1)], stated)

    @property
    def steps(self) -> Floats | None:
        """The coarsest steps that the picture is known to have been rounded to."""
        return self.stated_steps if self.earlier_steps is None else self.earlier_steps


def read_luma(data: bytes, format_name: str) -> Luma:
    """Decode a file that is known to decode."""
    turn = steps = None
    with pillow_settings:
        if format_name in FULLY_READ:
            opened = Image.open(io.BytesIO(data), formats=[format_name])
            colour, turn = opened.convert("RGB"), read_metadata(opened).turn
        else:
            colour = decode(data, limits.PIXELS).image
        shown = stored = colour.convert("L")
        if format_name == "JPEG":
            opened = Image.open(io.BytesIO(data), formats=["JPEG"])
            opened.draft("L", None)
            stored, steps = opened.convert("L"), luma_steps(opened)
    upright = colour if turn is None else colour.transpose(turn)
    digest = hashlib.sha256(repr(upright.size).encode() + upright.tobytes()).digest()
    red, green, blue = colour.point([255, *[0] * 254, 255] * 3).split()
    clipped = ImageChops.lighter(ImageChops.lighter(red, green), blue)
    return Luma(shown, stored, turn, steps, digest, clipped)


def luma_steps(image: Image.Image) -> Floats | None:
    """The quantisation table (64,) of the first channel, if `image` is an opened JPEG."""
    tables = getattr(image, "quantization", None)
    return np.fmax(np.array(tables[min(tables)], dtype=np.float32), 1) if tables else None
