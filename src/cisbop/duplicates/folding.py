"""Folding a list of pictures, so that each is shown once, by its best file. No file is read."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from cisbop.arrays import Floats
from cisbop.duplicates.candidates import same_picture_groups
from cisbop.query.fields import Entry
from cisbop.sources.companions import count_sidecars

# Saving a picture again changes its number of bytes by more than this. Typing a word does not.
_LIKE_SIZES = 0.85


def fold(entries: Sequence[Entry], fingerprints: Mapping[int, Floats]) -> list[list[Entry]]:
    """Groups that each show one picture, in the order of their first entries, the best file first.

    `fingerprints` is by id. An entry without one is grouped only with identical files.
    """
    by_hash: dict[bytes, list[Entry]] = {}
    for entry in entries:
        by_hash.setdefault(entry.hash, []).append(entry)
    known = [files[0] for files in by_hash.values() if files[0].id in fingerprints]
    vectors = np.array([fingerprints[entry.id] for entry in known])
    for alike in same_picture_groups(vectors) if known else ():
        groups: list[list[Entry]] = []
        for entry in (known[row] for row in alike):
            open_to = (
                g for g in groups if not any(_differ(entry, other, fingerprints) for other in g)
            )
            if group := next(open_to, None):
                group.append(entry)
                by_hash[group[0].hash] += by_hash.pop(entry.hash)
            else:
                groups.append([entry])
    return [best_first(files) for files in by_hash.values()]


def _differ(one: Entry, other: Entry, fingerprints: Mapping[int, Floats]) -> bool:
    """Whether two files that look alike when tiny are still two frames, or two screenshots."""
    if np.array_equal(fingerprints[one.id], fingerprints[other.id]):
        return False  # The same pixels, with other metadata.
    times = {each.captured[:19] for each in (one, other) if each.camera and each.captured}
    amounts = (one.width, other.width), (one.height, other.height), (one.size, other.size)
    is_as_large = all(min(pair) > _LIKE_SIZES * max(pair) for pair in amounts)
    return len(times) > 1 or (one.format == other.format and is_as_large)


def best_first(files: Sequence[Entry]) -> list[Entry]:
    """By pixels, the camera's record, bytes, and then by being within reach and having sidecars.

    A file with more pixels than an older one of its format, yet fewer bytes, counts as enlarged.
    """
    if len(files) < 2:
        return list(files)
    dates = {each: _modified(each) for each in files}
    dated = [each for each in files if not math.isnan(dates[each])]
    oldest = {
        (e.format, e.width * e.height, e.size): dates[e]
        for e in sorted(dated, key=dates.__getitem__, reverse=True)
    }

    def merits(entry: Entry) -> tuple[int, ...]:
        pixels = entry.width * entry.height
        is_enlarged = any(
            f == entry.format and p < pixels and b > entry.size and date < dates[entry]
            for (f, p, b), date in oldest.items()
        )
        at_hand = os.access(entry.location, os.R_OK), count_sidecars(entry.location)
        return not is_enlarged, pixels, bool(entry.camera), entry.size, *at_hand, entry.rating or 0

    return sorted(files, key=merits, reverse=True)


def _modified(entry: Entry) -> float:
    """When the file was last written, or NaN, which is neither older nor newer than any."""
    try:
        return Path(entry.location).stat().st_mtime
    except (OSError, ValueError):
        return math.nan
