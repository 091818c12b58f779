"""Settling which of some suspected pictures are copies, from the files themselves."""

from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from cisbop.arrays import Floats
from cisbop.duplicates import keeping
from cisbop.duplicates.candidates import matches
from cisbop.duplicates.enlargement import is_enlargement
from cisbop.duplicates.files import File, distinct_files, picture_of
from cisbop.duplicates.grouping import Check, Kind, Pair, groups
from cisbop.duplicates.overlay import copied_window
from cisbop.duplicates.registration import is_crop, turned
from cisbop.store.view import Entry

_PICTURES_HELD = 4
# A crop with over twice the resolution of the uncropped picture is not replaced by it.
_MOST_PIXELS_IN_A_CROP = 4


class Verdict(NamedTuple):
    """A group of files, starting with the one to keep, and the reason for keeping that."""

    kind: Kind
    files: list[File]
    why: str


def conflict(one: str | None, other: str | None) -> bool:
    """Whether a camera's record of two pictures, where both have one, sets them apart."""
    return bool(one and other and one != other)


def settle(
    contents: Sequence[Sequence[Entry]], fingerprints: Floats, pairs: Sequence[Pair]
) -> list[Verdict]:
    """The groups among `pairs` of rows, each row having its entries and its fingerprint."""
    rows = sorted({row for pair in pairs for row in pair})
    twins = {row: files for row in rows if (files := distinct_files(contents[row]))}
    lead = {row: keeping.best(files) for row, files in twins.items()}
    comparable = {row for row, files in twins.items() if not any(f.stands_alone for f in files)}
    check, is_enlarged = _checker(lead, fingerprints), cache(is_enlargement)

    def best(rows: Sequence[int]) -> int:
        row_of = {lead[row]: row for row in rows}
        first = keeping.best([*row_of])
        # An enlargement gives way to the best of the smaller files, if that is its original.
        while smaller := [f for f in row_of if keeping.pixels(f) < keeping.pixels(first)]:
            second = keeping.best(smaller)
            if not (is_enlarged(first, second) and check("same", row_of[second], row_of[first])):
                break
            first = second
        return row_of[first]

    def verdict(kind: Kind, rows: Sequence[int]) -> Verdict:
        keep, files = lead[rows[0]], [file for row in rows for file in twins[row]]
        rivals = files if kind == "identical" else [lead[row] for row in rows]
        files.sort(key=lambda file: (file != keep, file.entry.location))
        return Verdict(kind, files, "uncropped" if kind == "cropped" else keeping.why(keep, rivals))

    found = groups(
        sorted(comparable, key=lambda row: keeping.worth(lead[row]), reverse=True),
        [pair for pair in pairs if comparable.issuperset(pair)],
        check,
        best,
    )
    return [*(verdict("identical", [row]) for row in twins), *(verdict(*group) for group in found)]


def _checker(files: Mapping[int, File], fingerprints: Floats) -> Check:
    """Metadata first, then fingerprints, and only then pixels, which cost a thousand times more."""
    picture = lru_cache(_PICTURES_HELD)(picture_of)

    @cache
    def check(kind: Kind, whole_row: int, part_row: int) -> bool:
        whole, part = files[whole_row], files[part_row]
        if any(map(conflict, whole.shot, part.shot)):
            return False
        if keeping.pixels(part) > _MOST_PIXELS_IN_A_CROP * keeping.pixels(whole):
            return False
        match = next(matches(fingerprints, np.array([[whole_row, part_row]])), None)
        if match is None or not _may_be(kind, match.window):
            return False
        first, second = picture(whole), picture(part)
        if first is None or second is None:
            return False
        window = copied_window(first, _turned(second, match.turn), match.window)
        return window is not None and is_crop(window) == (kind == "cropped")

    return check


def _may_be(kind: Kind, guess: Floats) -> bool:
    """Fingerprints place a window too roughly to tell a slight crop from none."""
    kept = np.diff(guess).min()
    return bool(kept < 0.992 if kind == "cropped" else kept > 0.96)


def _turned(image: Image.Image, turn: int) -> Image.Image:
    if not turn:
        return image
    return Image.merge("RGB", [Image.fromarray(turned(np.asarray(b), turn)) for b in image.split()])
