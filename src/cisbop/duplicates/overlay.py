"""Whether one picture, laid over another, differs by no more than copying explains.

Resizing and compression spread their errors over a picture, in step with its local contrast.
A bird that flew on, or a changed word, leaves one place far worse than the rest.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import TO_YCBCR
from cisbop.duplicates.registration import MOST_GAIN, WHOLE, align, is_crop

FINEST = 1024
"""The short side, in pixels, to which larger pictures are reduced for the comparison."""
SMALLEST = 32
"""The short side below which there is too little to go by."""

_BLOCK = 4
# The least that will do, of what `_detail` measures.
_SHARED_DETAIL, _SHARED_DETAIL_IN_A_CROP = 0.75, 0.9
_DETAILED_SHARE_IN_A_CROP = 0.2


class _Tolerance(NamedTuple):
    """In code values: the worst block may be off by `floor` plus `factor` typical blocks."""

    floor: float
    factor: float
    ceiling: float


# Each leaves room for a JPEG of quality 30 at half the size.
_FINE = _Tolerance(floor=2.0, factor=5.0, ceiling=10.0)
_BROAD = _Tolerance(floor=1.5, factor=4.0, ceiling=4.0)
_COLOUR = _Tolerance(floor=2.0, factor=3.0, ceiling=5.5)


def copied_window(whole: Image.Image, part: Image.Image, guess: Floats) -> Floats | None:
    """The window of `whole`, near `guess`, of which `part` is a copy; None if it is no copy.

    Both are RGB, and the same way up.
    """
    if min(*whole.size, *part.size) < SMALLEST:
        return None
    # Most copies line up exactly, and clipped highlights would only pull them out of line.
    tried_whole = not is_crop(guess)
    if tried_whole and _shows(whole, WHOLE, part):
        return WHOLE
    window = _refined(whole, part, guess)
    if window is None or (tried_whole and np.abs(window - WHOLE).max() < 1e-4):
        return None
    return window if _shows(whole, window, part) else None


def _shows(whole: Image.Image, window: Floats, part: Image.Image) -> bool:
    views = _common_views(whole, part, window)
    if views is None or (pair := _equally_bright(*views)) is None:
        return False
    # Every resampling filter treats the rim in its own way, so both are given the same one.
    first, second = pair[1].copy(), pair[1]
    first.paste(ImageOps.crop(pair[0], 2), (2, 2))
    small = (np.asarray(view.reduce(_BLOCK)) for view in (first, second))
    coarse = [np.tensordot(TO_YCBCR, pixels, (1, 2)) for pixels in small]
    if any(map(_differ, *coarse, (_BROAD, _COLOUR, _COLOUR))):
        return False
    one, other = (np.asarray(view.convert("F")) for view in (first, second))
    if _differ(one, other, _FINE):
        return False
    shared_detail, detailed_share = _detail(one, other)
    if not is_crop(window):
        return shared_detail >= _SHARED_DETAIL
    # With four edges free to move, a lone shape on a plain ground fits any other such shape.
    return shared_detail >= _SHARED_DETAIL_IN_A_CROP and detailed_share >= _DETAILED_SHARE_IN_A_CROP


def _refined(whole: Image.Image, part: Image.Image, window: Floats) -> Floats | None:
    """The window to a fraction of a pixel, from coarse to fine; None if it runs away."""
    greys = [image.convert("L") for image in (whole, part)]
    for side in (48, 96, 256):
        sizes = [(min(grey.width, side), min(grey.height, side)) for grey in greys]
        small = [
            grey.resize(size, Image.Resampling.BILINEAR)
            for grey, size in zip(greys, sizes, strict=True)
        ]
        wholes, parts = (np.asarray(image, dtype=np.float32)[None] for image in small)
        window = align(wholes, parts, window[None], steps=2)[0]
        if np.abs(window - WHOLE).max() > 0.45:
            return None
    return window


def _common_views(
    whole: Image.Image, part: Image.Image, window: Floats
) -> list[Image.Image] | None:
    """Both on the coarser one's grid of pixels; None if `part` shows more."""
    starts, ends = window[::-1].T
    size = np.minimum(part.size, (ends - starts) * whole.size)
    size = np.rint(size * min(1, FINEST / size.min()))
    # One pixel of slack is for rounding. A frame from a hand-held burst overhangs by more.
    if size.min() < SMALLEST / 2 or (np.maximum(-starts, ends - 1) * size).max() > 1:
        return None
    inner = np.array([1 / size, 1 - 1 / size])
    boxes = np.clip(starts + inner * (ends - starts), 0, 1) * whole.size, inner * part.size
    return [
        image.resize((int(size[0]) - 2, int(size[1]) - 2), Image.Resampling.LANCZOS, (*box.flat,))
        for image, box in zip((whole, part), boxes, strict=True)
    ]


def _equally_bright(*views: Image.Image) -> tuple[Image.Image, Image.Image] | None:
    """Brighten the darker to match, clipping as an editor would; None if that takes too much."""
    side = max(_BLOCK, min(views[0].size) // 100)
    small = [np.asarray(view.reduce(side)).ravel() for view in views]
    darker = int(small[0].mean() > small[1].mean())
    dark, light = small[darker], small[1 - darker]
    levels = np.arange(256.0)
    # Offset, gain, and the bend of a small change of gamma.
    shapes = np.array([np.full(256, 255), levels, levels * np.log((levels + 1) / 256)]).T
    counts, sums = np.bincount(dark, minlength=256), np.bincount(dark, light, 256)
    curve = levels
    for _ in range(3):
        unclipped = shapes.T * (np.abs(curve - 127.5) < 128)
        restraint = np.diag([0, 1, 10]) * len(dark) + 1e-6 * np.eye(3)
        change = np.linalg.solve(
            unclipped * counts @ shapes + restraint, unclipped @ (sums - counts * levels)
        )
        curve = levels + shapes @ change
    gain = (curve[dark].std() + 1) / (dark.std() + 1)
    if not 1 / MOST_GAIN < gain < MOST_GAIN or light.mean() > MOST_GAIN * dark.mean() + 30:
        return None
    return views[darker].point(np.clip(curve, 0, 255).tolist() * 3), views[1 - darker]


def _detail(first: Floats, second: Floats) -> tuple[float, float]:
    """The correlation of two planes' fine detail, and the share of blocks that have any.

    Blank pages share their shading and their frame, but not their grain: so both are left out.
    """
    planes = _pooled(np.array([first, second]), 2)
    down, across = (size // 10 + 2 for size in planes.shape[1:])
    one, other = ((p - _smoothed(_smoothed(p)))[down:-down, across:-across] for p in planes)
    power = (np.mean(one * one) + 0.02) * (np.mean(other * other) + 0.02)
    shared = _pooled(one * other, 2)
    return float(shared.mean() / np.sqrt(power)), float(np.mean(shared > 1))


def _differ(first: Floats, second: Floats, tolerance: _Tolerance) -> bool:
    """Whether the worst block of two planes stands out from the typical one."""
    contrast = np.fmin(_contrast(first), _contrast(second))
    error = np.sqrt(_pooled(np.square(_smoothed(first - second)), _BLOCK)) / (1 + contrast / 30)
    # Weighted, since a plain sky says nothing of how much harm the copying did.
    typical = np.quantile(error, 0.5, weights=contrast + 0.01, method="inverted_cdf")
    return bool(error.max() > min(tolerance.floor + tolerance.factor * typical, tolerance.ceiling))


def _contrast(plane: Floats) -> Floats:
    """The standard deviation around each block."""
    mean, power = _smoothed(_pooled(plane, _BLOCK)), _smoothed(_pooled(plane * plane, _BLOCK))
    deviation: Floats = np.sqrt(np.fmax(power - mean * mean, 0))
    return deviation


def _pooled(planes: Floats, side: int) -> Floats:
    """The means of square blocks of (..., height, width), with the edges repeated to fill them."""
    filling = [(0, 0)] * (planes.ndim - 2) + [(0, -size % side) for size in planes.shape[-2:]]
    planes = np.pad(planes, filling, mode="edge")
    rows = planes.reshape(*planes.shape[:-2], -1, side, planes.shape[-1]).sum(axis=-2)
    means: Floats = rows.reshape(*rows.shape[:-1], -1, side) @ np.full(side, side**-2, np.float32)
    return means


def _smoothed(plane: Floats) -> Floats:
    """A plane under the 3×3 binomial filter."""
    padded = np.pad(plane, 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    smooth: Floats = (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16
    return smooth
