"""What stored fingerprints alone can say about which pictures are copies."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.cues.fingerprint import SIDE, Fingerprints, unpack
from cisbop.cues.resampling import WHOLE_SPAN, resampling
from cisbop.duplicates.outlines import WINDOWS, Outlines, outlines, turned_outlines
from cisbop.duplicates.registration import MOST_GAIN, TURNS, align, cut, turned

NEARLY_WHOLE = 0.96
"""Fingerprints place a window too roughly to tell a crop that keeps more from none."""

_CHUNK = 4096
_PAIRS_AT_ONCE = 256


class Match(NamedTuple):
    """The picture in row `part`, after `turn`, looks like `window` of that in row `whole`."""

    whole: int
    part: int
    turn: int
    window: Floats


def same_picture_groups(fingerprints: Floats) -> list[list[int]]:
    """The groups of rows that show one picture, resized, recompressed, brightened or turned.

    Each row is compared with its group's first, so that chains cannot join different pictures.
    A change too small to show in a fingerprint goes unseen: this is good for folding results,
    while advice on deleting needs the files themselves. The time grows as the rows squared.
    """
    pictures = unpack(fingerprints)
    turns = turned_outlines(pictures.grey)
    free = np.abs(_detail(pictures.grey, rim=5)).max(axis=1) > 4  # Blank pages stay apart.
    groups = []
    for start in range(0, len(turns), 256):
        likeness = (turns[start : start + 256, 0] @ turns[start:, turn].T for turn in range(TURNS))
        alike = np.array([each > 0.985 for each in likeness])
        for row in np.flatnonzero(np.triu(alike.any(axis=0), 1).any(axis=1)):
            first = start + int(row)
            turn, others = np.nonzero(alike[:, row, row + 1 :] & free[first + 1 :])
            if free[first] and len(others):
                others += first + 1
                copies = np.unique(others[_are_same(pictures, first, others, turn)])
                free[copies] = False
                groups.append([first, *copies.tolist()])
    return [group for group in groups if len(group) > 1]


def _are_same(pictures: Fingerprints, first: int, others: Ints, turns: Ints) -> Mask:
    one, other = pictures.grey[first], _each_turned(_rows(pictures, others), turns)
    gain = ((other.grey.std(axis=(1, 2)) + 0.5) / (one.std() + 0.5))[:, None, None]
    change = np.abs(np.log(gain))
    error = other.grey - gain * one
    error = np.abs(error - error.mean(axis=(1, 2), keepdims=True))
    error /= 1 + np.hypot(*np.gradient(one)) / 15
    # Brightening clips the highlights, which no gain undoes.
    clipping = 120 * change * np.square(np.fmax(one, other.grey) / 255)
    allowed = 1.2 + 6 * np.fmin(np.median(error, axis=(1, 2), keepdims=True), 1) + clipping
    tint_error = np.abs(other.tint - gain[..., None] * pictures.tint[first]).max(axis=1)
    same: Mask = (
        (error <= allowed).all(axis=(1, 2))
        & (tint_error <= 3 + 40 * change).all(axis=(1, 2))
        & (change[:, 0, 0] < np.log(MOST_GAIN))
        & (np.abs(other.grey.mean(axis=(1, 2)) - one.mean()) < 60)
        & (np.abs(other.aspect - pictures.aspect[first]) < 0.03)
    )
    return same


def likely_copies(
    fingerprints: Floats,
    on_progress: Callable[[int], object] = lambda done: None,
    is_new: Mask | None = None,
) -> Iterator[Match]:
    """The pairs that are worth a closer look, without comparing all with all.

    `on_progress` hears how many rows have been dealt with. With `is_new`, two rows that are both
    old make no pair.
    """
    rows = np.arange(len(fingerprints))
    new, old = (rows, rows[:0]) if is_new is None else (rows[is_new], rows[~is_new])
    turns = np.vstack([turned_outlines(unpack(fingerprints[c]).grey) for c in _chunks(rows)])
    done = 0
    for wholes, parts in ((new, rows), (old, new)):
        if len(wholes) and len(parts):
            filed = Outlines(turns[parts], parts)
            for chunk in _chunks(wholes):
                suspects = filed.suspects(unpack(fingerprints[chunk]).grey, chunk)
                yield from matches(fingerprints, suspects)
                on_progress(done := done + len(chunk))


def _chunks(rows: Ints) -> list[Ints]:
    return np.array_split(rows, 1 + len(rows) // _CHUNK)


def matches(fingerprints: Floats, pairs: Ints) -> Iterator[Match]:
    """Those of `pairs` (whole, part) whose fingerprints agree once they are lined up."""
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        wholes, parts = unpack(fingerprints[some[:, 0]]), unpack(fingerprints[some[:, 1]])
        likeness = outlines(wholes.grey) @ turned_outlines(parts.grey).swapaxes(1, 2)
        nearest, turns = np.divmod(likeness.reshape(len(some), -1).argmax(axis=1), TURNS)
        parts = _each_turned(parts, turns)
        windows = align(wholes.grey, parts.grey, WINDOWS[nearest], steps=3)
        for index in np.flatnonzero(_agree(wholes, windows, parts)):
            whole, part = some[index].tolist()
            yield Match(whole, part, int(turns[index]), windows[index].copy())


def _agree(wholes: Fingerprints, windows: Floats, parts: Fingerprints) -> Mask:
    """Whether each part lies inside its whole and has the same detail. No crop is stretched."""
    heights, widths = np.diff(windows)[..., 0].T
    stretch = np.abs(wholes.aspect + np.log(widths / heights) - parts.aspect)
    is_whole = np.fmin(heights, widths) > NEARLY_WHOLE
    # A crop may keep a strip of the frame that the whole picture's fingerprint leaves out.
    inside = (np.abs(windows - 0.5) < 0.55).all(axis=(1, 2))
    seen, given = _detail(cut(wholes.grey, windows, parts.grey.shape)), _detail(parts.grey)
    power = (np.vecdot(seen, seen) + 1) * (np.vecdot(given, given) + 1)
    is_alike = np.vecdot(seen, given) > 0.82 * np.sqrt(power)
    agree: Mask = inside & (is_whole | (stretch < 0.06)) & is_alike
    return agree


def _detail(grey: Floats, rim: int = 1) -> Floats:
    """What an 8×8 version of each picture lacks, inside a rim, as (n, pixels)."""
    blur = resampling(WHOLE_SPAN, 8, SIDE) @ resampling(WHOLE_SPAN, SIDE, 8)
    detail: Floats = grey - blur @ grey @ blur.T
    return detail[:, rim:-rim, rim:-rim].reshape(len(grey), (SIDE - 2 * rim) ** 2)


def _rows(pictures: Fingerprints, rows: Ints) -> Fingerprints:
    return Fingerprints(*(part[rows] for part in pictures))


def _each_turned(pictures: Fingerprints, turns: Ints) -> Fingerprints:
    grey, tint = pictures.grey.copy(), pictures.tint.copy()
    for turn in set(turns.tolist()) - {0}:
        for planes in (grey, tint):
            planes[turns == turn] = turned(planes[turns == turn], turn)
    return Fingerprints(grey, tint, np.where(turns >= 4, -pictures.aspect, pictures.aspect))
