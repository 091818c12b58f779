"""Whether a picture was made from another: cut, turned, recoloured, marked or put in a screenshot.

Geometry proposes where it lies, and the pixels must then agree nearly wherever either has detail.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from PIL import Image

from cisbop.arrays import Floats, Mask, Pixels
from cisbop.cues.fingerprint import fingerprint
from cisbop.decoding.resizing import working_picture
from cisbop.duplicates import registration
from cisbop.duplicates.registration import Keypoints, to_pixels
from cisbop.query import Box

SOURCE_SIDE, PICTURE_SIDE = 208, 400
"""The long sides at which they are matched. There are many sources to try, and one picture."""

_INSET = 2
_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
_CORNERS = np.array([[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]])
_UNIT_SQUARE = _CORNERS[:2].T.astype(np.float32)

# What the two have in common is most of one of them, and more than a logo's worth of the other.
_MOST_OF_ONE, _SOME_OF_THE_OTHER = 0.6, 0.04
_MOST_SQUEEZED = 2.5
_COMPARED_PIXELS, _FEWEST_PIXELS = 112 * 112, 36 * 36
_WINDOW = 3.0  # The deviation, in those pixels, of the window in which detail is correlated.
_PLAIN = 1.0  # The deviation in levels below which a window has no detail.
_AGREES, _CONFLICTS = 0.8, 0.4
# The least share of the detail that agrees, and the most that conflicts. A mark may fill a part.
_OVERALL, _IN_A_PART = (0.6, 0.15), (0.5, 0.3)
_LEAST_AREA = 0.12  # The least share of all pixels that agrees.


class Sample:
    """A picture at the size for matching. Its keypoints are found when they are first needed."""

    def __init__(self, image: Image.Image, side: int) -> None:
        self.image = image.copy()
        self.image.thumbnail((side, side))
        self.grey: Pixels = np.asarray(self.image.convert("L"))
        self.zones = np.ones_like(self.grey)
        """1, or `_INSET` within its inset."""

    @cached_property
    def fingerprint(self) -> Floats:
        return fingerprint(working_picture(self.image))

    @cached_property
    def keypoints(self) -> Keypoints:
        return registration.keypoints(self.grey)

    @cached_property
    def mirrored_keypoints(self) -> Keypoints:
        return registration.keypoints(np.ascontiguousarray(self.grey[:, ::-1]))


def samples_of(picture: Image.Image) -> list[Sample]:
    """The ways to see a picture that is traced: any inset alone, and then all of it."""
    whole = Sample(picture, PICTURE_SIDE)
    if (box := _inset(whole.image)) is None:
        return [whole]
    left, top, right, bottom = box
    whole.zones[top:bottom, left:right] = _INSET
    scale = picture.width / whole.image.width
    inner = picture.crop((left * scale, top * scale, right * scale, bottom * scale))
    return [Sample(inner, PICTURE_SIDE), whole]


def _inset(image: Image.Image) -> tuple[int, int, int, int] | None:
    """The largest solid thing on a plain ground, such as the photograph in a screenshot."""
    pixels = np.asarray(image, np.int16)
    cells = (pixels >> 3) @ np.array([1024, 32, 1])
    is_ground = cells == np.bincount(cells.ravel()).argmax()
    differs = np.abs(pixels - pixels[is_ground].mean(axis=0)).max(axis=2) > 8
    solid = cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    boxes = cv2.connectedComponentsWithStats(solid)[2][1:]
    if is_ground.mean() < 0.15 or not len(boxes):
        return None
    x, y, width, height, area = boxes[boxes[:, 4].argmax()].tolist()
    is_inset = 0.08 < width * height / is_ground.size < 0.8 and area > 0.6 * width * height
    return (x, y, x + width, y + height) if is_inset else None


def shown_box(source: Sample, picture: Sample) -> Box | None:
    """The box of `source` that `picture` shows, or None if it was not made from it."""
    for placement in _proposals(source, picture):
        if (common := _common(source, picture, placement)) is None:
            continue
        (left, top), (right, bottom) = common.min(axis=0), common.max(axis=0)
        box = Box(*(round(float(each), 3) for each in (left, top, right - left, bottom - top)))
        if _agree(*_aligned(source, picture, placement, box)):
            return box
    return None


def _proposals(source: Sample, picture: Sample) -> Iterator[Floats]:
    if match := registration.by_outline(source.fingerprint, picture.fingerprint):
        yield registration.placement_of(match.window, match.turn)
    if (found := registration.by_keypoints(source.keypoints, picture.keypoints)) is not None:
        yield found
    found = registration.by_keypoints(source.keypoints, picture.mirrored_keypoints)
    if found is not None:
        yield found @ _MIRROR


def _stretches(source: Sample, picture: Sample, placement: Floats) -> Floats:
    """How many of the source's pixels one of the picture's spans: the most, and the least."""
    in_pixels = to_pixels(source.grey) @ placement @ np.linalg.inv(to_pixels(picture.grey))
    return np.linalg.svdvals(in_pixels[:2, :2])


def _common(source: Sample, picture: Sample, placement: Floats) -> Floats | None:
    """The corners of what both show, in shares of the source, unless no edit would do that."""
    most, least = _stretches(source, picture, placement)
    if not 0 < most <= _MOST_SQUEEZED * least:
        return None
    corners = np.ascontiguousarray((placement @ _CORNERS)[:2].T, np.float32)
    area, common = cv2.intersectConvexConvex(corners, _UNIT_SQUARE)
    less, more = sorted([area, area / abs(np.linalg.det(placement))])
    if less < _SOME_OF_THE_OTHER or more < _MOST_OF_ONE:
        return None
    return np.clip(common.reshape(-1, 2), 0, 1)


def _aligned(
    source: Sample, picture: Sample, placement: Floats, box: Box
) -> tuple[Pixels, Pixels, Pixels]:
    """The source's box and the picture on one coarse grid, and the zones of that, or else 0."""
    size = np.multiply(box[2:], source.grey.shape[::-1])
    most, least = _stretches(source, picture, placement)
    scale = min(1, 1 / most, np.sqrt(_COMPARED_PIXELS / size.prod()))
    whole, part = _shrunk(source.grey, scale), _shrunk(picture.grey, min(1, scale * least))
    better = registration.refined(whole, part, placement)
    if better is not None and np.abs(better - placement).max() < 0.1:
        placement = better
    warp = (to_pixels(whole) @ placement @ np.linalg.inv(to_pixels(part)))[:2]
    moved = cv2.warpAffine(part, warp, whole.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    warp = (to_pixels(whole) @ placement @ np.linalg.inv(to_pixels(picture.zones)))[:2]
    zones = cv2.warpAffine(picture.zones, warp, whole.shape[::-1], flags=cv2.INTER_NEAREST)
    x, y, width, height = cv2.boundingRect(zones)
    cut = np.s_[y : y + height, x : x + width]
    return whole[cut], np.asarray(moved[cut], np.uint8), np.asarray(zones[cut], np.uint8)


def _shrunk(grey: Pixels, scale: float) -> Pixels:
    width, height = (max(2, round(side * scale)) for side in grey.shape[::-1])
    return np.asarray(Image.fromarray(grey).resize((width, height), Image.Resampling.BILINEAR))


def _agree(one: Pixels, other: Pixels, zones: Pixels) -> bool:
    """A shared logo, caption or frame agrees too, so the middle and any inset are judged apart."""
    if (covered := zones > 0).sum() < _FEWEST_PIXELS:
        return False
    correlation, deviations = _local_correlation(one, other, covered)
    detailed = covered & (deviations.max(axis=0) > _PLAIN)
    agrees = detailed & (correlation > _AGREES)
    conflicts = covered & (deviations.min(axis=0) > _PLAIN) & (correlation < _CONFLICTS)
    down, across = (side // 5 for side in one.shape)
    middle = np.s_[down : -down or None, across : -across or None]

    def holds(place: Any, least_agreeing: float, most_conflicting: float) -> bool:
        details = detailed[place].sum()
        enough = max(least_agreeing * details, _LEAST_AREA * covered[place].sum())
        return bool(
            agrees[place].sum() >= enough and conflicts[place].sum() <= most_conflicting * details
        )

    return holds(..., *_OVERALL) and all(
        holds(place, *_IN_A_PART) for place in (middle, zones == _INSET)
    )


def _local_correlation(one: Pixels, other: Pixels, covered: Mask) -> tuple[Floats, Floats]:
    """In a window about each pixel: their correlation, and both deviations (2, height, width)."""
    weights = np.fmax(cv2.GaussianBlur(covered.astype(float), (0, 0), _WINDOW), 1e-6)

    def mean(plane: Floats) -> Floats:
        local: Floats = cv2.GaussianBlur(plane * covered, (0, 0), _WINDOW) / weights
        return local

    a, b = one.astype(float), other.astype(float)
    mean_a, mean_b = mean(a), mean(b)
    deviations = np.sqrt(np.fmax([mean(a * a) - mean_a**2, mean(b * b) - mean_b**2], 1e-2))
    return (mean(a * b) - mean_a * mean_b) / deviations.prod(axis=0), deviations
