"""Which of a search's hits show one picture, by their stored fingerprints alone."""

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.cues.fingerprint import Fingerprints, unpack
from cisbop.duplicates.candidates import each_turned, fine_detail, turned_outlines
from cisbop.duplicates.registration import MOST_GAIN, TURNS


def same_picture_groups(fingerprints: Floats) -> list[list[int]]:
    """The groups of rows that show one picture, resized, recompressed, brightened or turned.

    Each row is compared with its group's first, so that chains cannot join different pictures.
    A change too small to show in a fingerprint goes unseen: this is good for folding results,
    while advice on deleting needs the files themselves. The time grows as the rows squared.
    """
    pictures = unpack(fingerprints)
    turns = turned_outlines(pictures.grey)
    free = np.abs(fine_detail(pictures.grey, rim=5)).max(axis=1) > 4  # Blank pages stay apart.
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
    one = pictures.grey[first]
    other = each_turned(Fingerprints(*(part[others] for part in pictures)), turns)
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
