"""Aligning two pictures: the affine map from a part into the whole that it shows.

A *placement* is that map as a matrix (3, 3), from shares of the part's width and height to shares
of the whole's. So it holds at any size of either.
"""

from typing import NamedTuple

import cv2
import numpy as np

from cisbop.arrays import Floats, Pixels
from cisbop.duplicates.candidates import Match, aligned_matches

_MOST_POINTS = 500
_FAINTEST = 0.015  # SIFT's usual contrast of 0.04 finds nothing in mist or under water.
_DISTINCT = 0.85  # The most that a match's distance may be of the next best one's.
_TOLERANCE = 0.01  # In shares of the whole.
_FEWEST_INLIERS = 5


class Keypoints(NamedTuple):
    """Their places (n, 2) in shares, and their descriptors (n, 128) of length 1."""

    places: Floats
    descriptors: Floats


def keypoints(grey: Pixels) -> Keypoints:
    """SIFT's points, with the roots of their descriptors, which match better."""
    found, described = cv2.SIFT.create(_MOST_POINTS, 3, _FAINTEST).detectAndCompute(grey, None)
    if not found:
        return Keypoints(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    places = (np.array([each.pt for each in found]) + 0.5) / grey.shape[::-1]
    roots = np.sqrt(described / np.fmax(described.sum(axis=1, keepdims=True), 1))
    return Keypoints(places.astype(np.float32), roots)


def by_keypoints(whole: Keypoints, part: Keypoints) -> Floats | None:
    """The placement that most matching points agree on, at any angle and size."""
    if min(len(whole.places), len(part.places)) < _FEWEST_INLIERS:
        return None
    squares = np.fmax(2 - 2 * part.descriptors @ whole.descriptors.T, 0)
    nearest = squares.argmin(axis=1)
    best, second = np.partition(squares, 1, axis=1)[:, :2].T
    is_mutual = squares.argmin(axis=0)[nearest] == np.arange(len(nearest))
    kept = is_mutual & (best < _DISTINCT**2 * second)
    # SIFT repeats a point for each of its directions, and those must not count twice.
    pairs = np.unique(np.hstack([part.places[kept], whole.places[nearest[kept]]]), axis=0)
    if len(pairs) < _FEWEST_INLIERS:
        return None
    starts, ends = map(np.ascontiguousarray, np.hsplit(pairs, 2))
    found, inliers = cv2.estimateAffine2D(starts, ends, ransacReprojThreshold=_TOLERANCE)
    if found is None or inliers.sum() < _FEWEST_INLIERS:
        return None
    return np.vstack([found, (0, 0, 1)])


def by_outline(whole: Floats, part: Floats) -> Match | None:
    """From two fingerprints, if the part keeps most of the whole. It needs no corners."""
    return next(aligned_matches(np.array([whole, part]), np.array([[0, 1]])), None)


def placement_of(window: Floats, turn: int = 0) -> Floats:
    """Of a part that, after `turn`, covers a window of the whole."""
    (top, bottom), (left, right) = window
    left, right = (right, left) if turn & 1 else (left, right)
    top, bottom = (bottom, top) if turn & 2 else (top, bottom)
    placement = np.array([[right - left, 0, left], [0, bottom - top, top], [0, 0, 1]], float)
    return placement[:, [1, 0, 2]] if turn & 4 else placement


def window_of(placement: Floats) -> Floats:
    """The window that a part spans, from the middle of each of its sides to the opposite one."""
    xs, ys, _ = placement @ np.array([[0, 1, 0.5, 0.5], [0.5, 0.5, 0, 1], [1, 1, 1, 1]])
    return np.array([(ys.min(), ys.max()), (xs.min(), xs.max())])


def refined(whole: Pixels, part: Pixels, placement: Floats) -> Floats | None:
    """A placement to a fraction of a pixel, by correlation of two greys; None if it runs away."""
    to_whole, to_part = to_pixels(whole), to_pixels(part)
    guess = (to_whole @ placement @ np.linalg.inv(to_part))[:2].astype(np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-5
    try:
        everywhere = np.ones_like(whole)
        _, found = cv2.findTransformECC(part, whole, guess, cv2.MOTION_AFFINE, until, everywhere, 3)
    except cv2.error:
        return None
    better: Floats = np.linalg.inv(to_whole) @ np.vstack([found, (0, 0, 1)]) @ to_part
    return better


def to_pixels(picture: Pixels) -> Floats:
    """The map from shares to OpenCV's coordinates, in which a pixel's middle is a whole number."""
    height, width = picture.shape[:2]
    return np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
