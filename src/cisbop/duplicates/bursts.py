"""Frames that were taken within seconds of each other, and look alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np

from cisbop.arrays import Floats, Ints, Mask
from cisbop.cues.fingerprint import unpack
from cisbop.duplicates.advice import Adviser
from cisbop.duplicates.candidates import outlines
from cisbop.duplicates.evidence import Comparer, Frame
from cisbop.duplicates.groups import Pair
from cisbop.duplicates.local_files import Variant
from cisbop.duplicates.suspects import LookUp

_LONGEST_PAUSE = timedelta(seconds=5)
"""Between one frame of a burst and the next."""

_EARLIER_FRAMES = 8
_LEAST_SIMILARITY = 0.7
_MOST_TINT_CHANGE = 12
_PAIRS_AT_ONCE = 256


@dataclass(frozen=True)
class Burst:
    """Frames of one scene, sharpest first. None of them is spare.

    Attributes:
        locations: The frames.
        ids: Their catalogue entries.
        sharpness: For each frame, the crispness of its edges as a share of the first frame's.
        sizes: For each frame, its bytes.
        hashes: For each frame, its SHA-256 in hexadecimal.
        captured: When the last frame was taken.
    """

    locations: tuple[str, ...]
    ids: tuple[int, ...]
    sharpness: tuple[float, ...]
    sizes: tuple[int, ...]
    hashes: tuple[str, ...]
    captured: str


def burst_pairs(job: LookUp) -> Iterator[Pair]:
    """The pairs of rows that follow closely on each other, from one camera, and look alike."""
    series = defaultdict(list)
    for row, (entry, *_) in enumerate(job.entries):
        if entry.captured and "T" in entry.captured:
            series[entry.camera].append((datetime.fromisoformat(entry.captured[:19]), row))
    close = []
    for frames in series.values():
        frames.sort()
        for at, (time, row) in enumerate(frames):
            earlier = frames[max(0, at - _EARLIER_FRAMES) : at]
            close += [(other, row) for before, other in earlier if time - before <= _LONGEST_PAUSE]
    pairs = np.array(close, np.intp).reshape(-1, 2)
    pairs = pairs[job.is_new[pairs].any(axis=1)]
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        yield from map(tuple, some[_look_alike(job.fingerprints, some)].tolist())


def _look_alike(fingerprints: Floats, pairs: Ints) -> Mask:
    """Whether some windows of two pictures share an outline, as when a hand or a subject moves."""
    rows, places = np.unique(pairs, return_inverse=True)
    grey, tint, _ = unpack(fingerprints[rows])
    (one, other), tints = outlines(grey)[places.T], tint[places.T]
    is_tinted_alike = np.abs(tints[0] - tints[1]).mean(axis=(1, 2, 3)) < _MOST_TINT_CHANGE
    alike: Mask = is_tinted_alike & ((one @ other.mT).max(axis=(1, 2)) > _LEAST_SIMILARITY)
    return alike


def resolve_bursts(
    variants: Mapping[int, Variant], _: Sequence[Pair], adviser: Adviser
) -> list[Burst]:
    """The bursts among linked frames. A camera that saves RAW and JPEG gives one of each."""
    comparer, frames = adviser.comparer, dict[Variant, Frame]()
    if len(variants) < 2:
        return []
    by_time = defaultdict[str | None, list[Variant]](list)
    for variant in sorted(variants.values(), key=lambda each: (-each.pixels, each.modified)):
        variant.files = adviser.in_order(variant)
        if frame := comparer.frame(variant):
            same_time = by_time[variant.entry.captured]
            twin = next((k for k in same_time if _are_one_frame(comparer, k, variant)), None)
            if twin is None or ((found := comparer.comparison(twin, variant)) and found.advantage):
                same_time[:] = [*(k for k in same_time if k is not twin), variant]
                frames[variant] = frame
                if twin:
                    del frames[twin]
    kinds = defaultdict(list)
    for variant in sorted(frames, key=lambda each: -frames[each].sharpness):
        kinds[variant.entry.format, variant.pixels].append(variant)
    return [_burst(some, frames) for some in kinds.values() if len(some) > 1]


def _burst(variants: list[Variant], frames: Mapping[Variant, Frame]) -> Burst:
    entries, scores = [v.entry for v in variants], [frames[v].sharpness for v in variants]
    return Burst(
        locations=tuple(entry.location for entry in entries),
        ids=tuple(entry.id for entry in entries),
        sharpness=tuple(np.exp(np.subtract(scores, scores[0])).round(3).clip(0.001).tolist()),
        sizes=tuple(entry.size for entry in entries),
        hashes=tuple(entry.hash.hex() for entry in entries),
        captured=max(str(entry.captured) for entry in entries),
    )


def _are_one_frame(comparer: Comparer, one: Variant, other: Variant) -> bool:
    """Of two files with one capture time. A copy is no frame of its own."""
    first, second = comparer.frame(one), comparer.frame(other)
    if not (first and second):
        return False
    if first.encoding == second.encoding:
        return first.sharpness == second.sharpness
    return comparer.comparison(one, other) is not None
