"""Frames that were taken within seconds of each other, and look alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import unpack
from cisbop.duplicates.advice import Adviser
from cisbop.duplicates.candidates import outlines
from cisbop.duplicates.evidence import Comparer, Frame
from cisbop.duplicates.groups import Pair
from cisbop.duplicates.local_files import Variant
from cisbop.duplicates.suspects import LookUp

_MOST_SECONDS = 5
"""Between one frame of a burst and the next."""

_EARLIER_FRAMES = 8
_LEAST_SIMILARITY = 0.7
_MOST_TINT_CHANGE = 12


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
    for frames in series.values():
        frames.sort()
        for at, (time, row) in enumerate(frames):
            for before, other in frames[max(0, at - _EARLIER_FRAMES) : at]:
                is_close, pair = (time - before).total_seconds() <= _MOST_SECONDS, [other, row]
                if is_close and job.is_new[pair].any() and _look_alike(job.fingerprints[pair]):
                    yield other, row


def _look_alike(fingerprints: Floats) -> bool:
    """Whether some windows of two pictures share an outline, as when a hand or a subject moves."""
    grey, tint, _ = unpack(fingerprints)
    one, other = outlines(grey)
    is_tinted_alike = np.abs(tint[0] - tint[1]).mean() < _MOST_TINT_CHANGE
    return bool(is_tinted_alike and (one @ other.T).max() > _LEAST_SIMILARITY)


def resolve_bursts(
    variants: Mapping[int, Variant], _: Sequence[Pair], adviser: Adviser
) -> list[Burst]:
    """The bursts among linked frames. A camera that saves RAW and JPEG gives one of each."""
    comparer, frames = adviser.comparer, dict[Variant, Frame]()
    if len(variants) < 2:
        return []
    for variant in sorted(variants.values(), key=lambda each: (-each.pixels, each.modified)):
        variant.files = adviser.in_order(variant)
        if frame := comparer.frame(variant):
            twin = next((k for k in frames if _are_one_frame(comparer, k, variant)), None)
            if twin is None or ((found := comparer.comparison(twin, variant)) and found.advantage):
                frames = {k: each for k, each in frames.items() if k is not twin} | {variant: frame}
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
    """A copy has its frame's capture time, but is no frame of its own."""
    first, second = comparer.frame(one), comparer.frame(other)
    if one.entry.captured != other.entry.captured or not (first and second):
        return False
    if first.encoding == second.encoding:
        return first.sharpness == second.sharpness
    return comparer.comparison(one, other) is not None
