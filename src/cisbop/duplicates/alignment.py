"""Where one picture lies in another, if it is a copy or a crop of it.

Resizing and compression spread their errors over a picture, in step with its local contrast.
A bird that flew on, or a changed word, leaves one place far worse than the rest.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import fingerprint
from cisbop.decoding.margins import content_box, without_margins
from cisbop.decoding.resizing import working_picture
from cisbop.duplicates import registration
from cisbop.duplicates.candidates import (
    MOST_GAIN,
    NEARLY_WHOLE,
    WHOLE,
    Match,
    is_crop,
    turned_image,
)
from cisbop.duplicates.contents import FINEST
from cisbop.duplicates.differences import pooled, smoothed, worst_block_error, ycbcr_planes

_SMALLEST = 32
"""The short side below which there is too little to go by."""

# The least that will do, of what `_detail` measures.
_SHARED_DETAIL, _SHARED_DETAIL_IN_A_CROP, _DETAILED_SHARE_IN_A_CROP = 0.75, 0.9, 0.2
_MOST_IN_ONE_PLACE = 4.5  # This leaves room for a JPEG of quality 30 at half the size.


@dataclass(frozen=True)
class Alignment:
    """After `turn`, a picture covers the `region` (x, y, width, height) of another, in shares.

    A turn is the sum of 4 for swapping rows and columns, and then 1 for mirroring from left to
    right and 2 for mirroring from top to bottom.
    """

    turn: int = 0
    region: tuple[float, float, float, float] = (0, 0, 1, 1)


def find_alignment(whole: Image.Image, part: Image.Image, cropped: bool) -> Alignment | None:
    """Where `part` lies in `whole`: as a crop, or else as all of it but for any margins."""
    if found := _placed(whole, part, cropped):
        return Alignment(found.turn, _region(found.window))
    # A second try without margins is worth it only if they take up different shares.
    inner = _content_window(whole)
    if abs(np.prod(np.diff(inner)) - np.prod(np.diff(_content_window(part)))) < 0.02:
        return None
    if found := _placed(without_margins(whole), without_margins(part), cropped):
        around = _around(_content_window(turned_image(part, found.turn)))
        return Alignment(found.turn, _region(_within(inner, _within(found.window, around))))
    return None


def inverse_alignment(alignment: Alignment) -> Alignment:
    """Where the other picture lies in this one."""
    x, y, width, height = alignment.region
    turn = {5: 6, 6: 5}.get(alignment.turn, alignment.turn)  # The others undo themselves.
    window = _around(np.array([(y, y + height), (x, x + width)]))
    window = window[::-1] if turn & 4 else window
    is_flipped = np.array([[bool(turn & 2)], [bool(turn & 1)]])
    return Alignment(turn, _region(np.where(is_flipped, 1 - window[:, ::-1], window)))


def _placed(whole: Image.Image, part: Image.Image, cropped: bool) -> Match | None:
    """The fingerprints of a very faint picture say nothing, so it is tried just as it lies."""
    pair = (fingerprint(working_picture(each)) for each in (whole, part))
    guess = registration.by_outline(*pair) or Match(0, 1, 0, WHOLE)
    kept = np.diff(guess.window).min()
    if kept >= 0.992 if cropped else kept <= NEARLY_WHOLE:
        return None
    window = copied_window(whole, turned_image(part, guess.turn), guess.window)
    return None if window is None or is_crop(window) != cropped else guess._replace(window=window)


def _content_window(image: Image.Image) -> Floats:
    left, top, right, bottom = content_box(image)
    return np.divide([(top, bottom), (left, right)], [[image.height], [image.width]])


def _within(outer: Floats, inner: Floats) -> Floats:
    """The window `inner` of the window `outer`."""
    return outer[:, :1] + inner * np.diff(outer)


def _around(window: Floats) -> Floats:
    """The whole picture, as seen from one of its windows."""
    return (WHOLE - window[:, :1]) / np.diff(window)


def _region(window: Floats) -> tuple[float, float, float, float]:
    (top, bottom), (left, right) = window.astype(float).tolist()
    return round(left, 5), round(top, 5), round(right - left, 5), round(bottom - top, 5)


def copied_window(whole: Image.Image, part: Image.Image, guess: Floats) -> Floats | None:
    """The window of `whole`, near `guess`, of which `part` is a copy; None if it is no copy.

    Both are RGB, and the same way up.
    """
    if min(*whole.size, *part.size) < _SMALLEST:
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
    if views is None or (brightened := _equally_bright(*views)) is None:
        return False
    *pair, change = brightened
    first, second = map(ycbcr_planes, pair)
    # A dropped colour profile changes the saturation a little, and black and white entirely.
    saturation = np.sqrt((np.square(second[1:]).mean() + 4) / (np.square(first[1:]).mean() + 4))
    first[1:] *= saturation
    # Editors brighten vivid colours and highlights each in their own way, which no curve follows.
    worst = max(map(worst_block_error, map(smoothed, first), map(smoothed, second)))
    if worst > _MOST_IN_ONE_PLACE + 2 * change or not 1 / MOST_GAIN < saturation < MOST_GAIN:
        return False
    shared_detail, detailed_share = _detail(first[0], second[0])
    if not is_crop(window):
        return shared_detail >= _SHARED_DETAIL
    # With four edges free to move, a lone shape on a plain ground fits any other such shape.
    return shared_detail >= _SHARED_DETAIL_IN_A_CROP and detailed_share >= _DETAILED_SHARE_IN_A_CROP


def _refined(whole: Image.Image, part: Image.Image, window: Floats) -> Floats | None:
    """The window to a fraction of a pixel, from coarse to fine; None if it runs away."""
    greys = [image.convert("L") for image in (whole, part)]
    for side in (48, 96, 256):
        one, other = (
            np.asarray(grey.resize([min(n, side) for n in grey.size], Image.Resampling.BILINEAR))
            for grey in greys
        )
        placement = registration.refined(one, other, registration.placement_of(window))
        if placement is None:
            return None
        if np.abs((window := registration.window_of(placement)) - WHOLE).max() > 0.45:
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
    if size.min() < _SMALLEST / 2 or (np.maximum(-starts, ends - 1) * size).max() > 1:
        return None
    inner = np.array([1 / size, 1 - 1 / size])
    boxes = np.clip(starts + inner * (ends - starts), 0, 1) * whole.size, inner * part.size
    return [
        image.resize((int(size[0]) - 2, int(size[1]) - 2), Image.Resampling.LANCZOS, (*box.flat,))
        for image, box in zip((whole, part), boxes, strict=True)
    ]


def _equally_bright(*views: Image.Image) -> tuple[Image.Image, Image.Image, float] | None:
    """The darker, brightened to match and clipped, the other, and the mean change in levels.

    None if that takes too much.
    """
    side = max(4, min(views[0].size) // 100)
    shares = np.linspace(0.02, 0.98, 25)
    ranks = [np.quantile(np.asarray(view.reduce(side)), shares) for view in views]
    darker = int(ranks[0].mean() > ranks[1].mean())
    dark, light = ranks[darker], ranks[1 - darker]
    gain, change = (light.std() + 1) / (dark.std() + 1), float(light.mean() - dark.mean())
    if not 1 / MOST_GAIN < gain < MOST_GAIN or change > (MOST_GAIN - 1) * dark.mean() + 30:
        return None
    curve = np.arange(256) + np.interp(np.arange(256), dark, light - dark)
    return views[darker].point(curve.clip(0, 255).tolist() * 3), views[1 - darker], change


def _detail(first: Floats, second: Floats) -> tuple[float, float]:
    """The correlation of two planes' fine detail, and the share of blocks that have any.

    Blank pages share their shading and their frame, but not their grain: so both are left out.
    """
    planes = pooled(first, 2), pooled(second, 2)
    down, across = (size // 10 + 2 for size in planes[0].shape)
    one, other = ((p - smoothed(smoothed(p)))[down:-down, across:-across] for p in planes)
    power = (np.mean(one * one) + 0.02) * (np.mean(other * other) + 0.02)
    shared = pooled(one * other, 2)
    return float(shared.mean() / np.sqrt(power)), float(np.mean(shared > 1))
