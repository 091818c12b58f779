"""Finding a picture's plain margins: letterbox bars, a frame, or the ground around a product.

A colour is a margin's if two edges of the picture have nothing else. So a plain sky, which
fills only one edge from end to end, stays part of the picture.
"""

import math
from itertools import combinations
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image, ImageChops

from cisbop.decoding.decode import ENOUGH_PIXELS, Decoded, decode

PixelBox = tuple[int, int, int, int]
"""Left, top, right and bottom, as Pillow's `crop` takes them."""

_Colour = tuple[int, ...]

_PLAIN = 16  # The levels, of 255, by which a margin's pixels may differ from its colour.
# Compression disturbs a margin within this many pixels of an edge, by this share of its contrast.
_RINGING_PIXELS, _RINGING = 8, 0.3
_MOST_FRAMES = 3  # One within another.
_SPECK = 0.05  # What spans less of the picture than this is not what the picture is of.
_MOST_PIXELS = 1 << 21  # A larger picture is searched in a reduced copy.


def content_box(image: Image.Image) -> PixelBox:
    """What lies inside the plain margins of an RGB image: all of it, if it has none."""
    box = (0, 0, *image.size)
    for _ in range(_MOST_FRAMES):
        colour = _margin_colour(image, box)
        inner = box if colour is None else _inside(image, box, colour)
        if inner == box or not _holds_a_picture(image, inner):
            break
        box = inner
    return box


def without_margins(image: Image.Image) -> Image.Image:
    """`image` cut to its `content_box`, or the very same object if it has no margins."""
    box = content_box(image)
    return image if box == (0, 0, *image.size) else image.crop(box)


def file_without_margins(data: bytes, decoded: Decoded) -> Image.Image:
    """As `without_margins`, but the file is decoded again, larger, if too few pixels are left."""
    image = decoded.image
    inner = without_margins(image)
    if inner is image or min(inner.size) >= ENOUGH_PIXELS or image.width >= decoded.width:
        return inner
    larger = decode(data, math.ceil(min(image.size) * ENOUGH_PIXELS / min(inner.size))).image
    sharper = without_margins(larger)
    # Noise that the reduction averaged away can hide the margins in the larger picture.
    return inner if sharper is larger else sharper


def _margin_colour(image: Image.Image, box: PixelBox) -> _Colour | None:
    left, top, right, bottom = box
    edges = [(left, y, right, y + 1) for y in (top, bottom - 1)]
    edges += [(x, top, x + 1, bottom) for x in (left, right - 1)]
    plain = [line for line in map(image.crop, edges) if _is_plain(line.getextrema())]
    for pair in combinations(plain, 2):
        pixels = np.concatenate([np.asarray(line).reshape(-1, 3) for line in pair])
        if np.ptp(pixels, axis=0).max() <= _PLAIN:
            return tuple(np.median(pixels, axis=0).astype(int).tolist())
    return None


def _is_plain(extrema: Any) -> bool:
    return all(high - low <= _PLAIN for low, high in extrema)


def _inside(image: Image.Image, box: PixelBox, colour: _Colour) -> PixelBox:
    """`box` without the rows and columns at its edges that have only this colour."""
    left, top, right, bottom = box
    step = math.ceil(math.sqrt((right - left) * (bottom - top) / _MOST_PIXELS))
    part = image.reduce(step, box)
    differences = np.asarray(ImageChops.difference(part, Image.new("RGB", part.size, colour)))
    rows = differences.reshape(part.height, -1).max(axis=1)
    columns = differences.max(axis=0).max(axis=1)
    return (
        left + step * _margin_width(columns),
        top + step * _margin_width(rows),
        right - step * _margin_width(columns[::-1]),
        bottom - step * _margin_width(rows[::-1]),
    )


def _margin_width(differences: NDArray[np.uint8]) -> int:
    """How many lines are plain, given each one's largest difference from the margin's colour."""
    ahead = sliding_window_view(np.pad(differences, (0, _RINGING_PIXELS)), _RINGING_PIXELS + 1)
    return int(np.argmax(differences > np.fmax(_PLAIN, _RINGING * ahead.max(axis=1))))


def _holds_a_picture(image: Image.Image, box: PixelBox) -> bool:
    """Not if it is a speck, or is plain itself, like the middle stripe of a flag."""
    left, top, right, bottom = box
    width, height = right - left, bottom - top
    if min(width, height) < 1 or max(width / image.width, height / image.height) < _SPECK:
        return False
    samples = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST, box))
    return bool(np.ptp(samples[1:-1, 1:-1], axis=(0, 1)).max() > _PLAIN)
