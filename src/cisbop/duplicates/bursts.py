"""Frames that were taken within seconds of each other, and look alike."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import unpack
from cisbop.decoding.decode import decode
from cisbop.duplicates import lineage
from cisbop.duplicates.advice import Adviser, Wishes
from cisbop.duplicates.companions import Companions
from cisbop.duplicates.comparison import Comparer
from cisbop.duplicates.detection import IndexedFiles, thread_pool
from cisbop.duplicates.grouping import Pair, clusters
from cisbop.duplicates.local_files import OnProblem, Variant, read_variant
from cisbop.duplicates.outlines import outlines
from cisbop.duplicates.sharpness import SHORT_SIDE, sharpness
from cisbop.errors import CisbopError
from cisbop.store.entries import Entry

MOST_SECONDS = 5
"""Between one frame of a burst and the next."""

_EARLIER_FRAMES = 8
_LEAST_LIKENESS = 0.7
_MOST_TINT_CHANGE = 12


@dataclass(frozen=True)
class Burst:
    """Frames of one scene, sharpest first. None of them is spare.

    Attributes:
        locations: The frames.
        ids: Their catalogue entries.
        sharpness: For each frame, the crispness of its edges as a share of the first frame's.
    """

    locations: tuple[str, ...]
    ids: tuple[int, ...]
    sharpness: tuple[float, ...]

    def without(self, gone: Collection[str]) -> "Burst | None":
        """The burst less some frames, or None if fewer than two are left."""
        frames = zip(self.locations, self.ids, self.sharpness, strict=True)
        if len(rest := [frame for frame in frames if frame[0] not in gone]) < 2:
            return None
        locations, ids, shares = zip(*rest, strict=True)
        return Burst(locations, ids, tuple(round(share / shares[0], 3) for share in shares))


def find_bursts(
    files: IndexedFiles,
    wishes: Wishes,
    on_progress: Callable[[int, int], None],
    on_problem: OnProblem,
) -> list[Burst]:
    """The bursts among `files`, newest first."""
    cases = [{row for pair in each for row in pair} for each in clusters([*_neighbours(files)])]
    cases.sort(key=lambda rows: max(str(files.entries[r][0].captured) for r in rows), reverse=True)
    bursts, pool = list[Burst](), thread_pool()
    try:
        resolve = partial(_resolve, files, wishes, Companions(), on_problem)
        for done, some in enumerate(pool.map(resolve, cases), 1):
            bursts += some
            on_progress(done, len(cases))
    finally:
        pool.shutdown(cancel_futures=True)
    return bursts


def _neighbours(files: IndexedFiles) -> Iterator[Pair]:
    """The pairs of rows that follow closely on each other, from one camera, and look alike."""
    series = defaultdict(list)
    for row, (entry, *_) in enumerate(files.entries):
        if entry.captured and "T" in entry.captured:
            series[entry.camera].append((datetime.fromisoformat(entry.captured[:19]), row))
    for frames in series.values():
        frames.sort()
        for at, (time, row) in enumerate(frames):
            for before, other in frames[max(0, at - _EARLIER_FRAMES) : at]:
                is_close = (time - before).total_seconds() <= MOST_SECONDS
                if is_close and _look_alike(files.fingerprints[[other, row]]):
                    yield other, row


def _look_alike(fingerprints: Floats) -> bool:
    """Whether some windows of two pictures share an outline, as when a hand or a subject moves."""
    grey, tint, _ = unpack(fingerprints)
    one, other = outlines(grey)
    is_tinted_alike = np.abs(tint[0] - tint[1]).mean() < _MOST_TINT_CHANGE
    return bool(is_tinted_alike and (one @ other.T).max() > _LEAST_LIKENESS)


def _resolve(
    files: IndexedFiles,
    wishes: Wishes,
    companions: Companions,
    on_problem: OnProblem,
    rows: set[int],
) -> list[Burst]:
    """The bursts among linked rows. A camera that saves RAW and JPEG gives one of each."""
    found = {row: read_variant(files.entries[row], on_problem) for row in sorted(rows)}
    prints = {variant: files.fingerprints[row] for row, variant in found.items() if variant}
    comparer, scores = Comparer(prints.__getitem__), dict[Variant, float]()
    adviser = Adviser(comparer, companions, wishes)
    for variant in sorted(prints, key=lambda each: -each.pixels):
        try:
            variant.files = adviser.in_order(variant)
            twin = next((k for k in scores if _are_one_frame(comparer, prints, k, variant)), None)
            if twin is None or lineage.likely_original(comparer, twin, variant)[0] is variant:
                scores[variant] = sharpness(decode(variant.read(), SHORT_SIDE).image)
                scores = {frame: score for frame, score in scores.items() if frame is not twin}
        except (CisbopError, OSError) as error:
            on_problem(variant.entry.location, f"it could not be compared: {error}")
    kinds = defaultdict(list)
    for frame, score in sorted(scores.items(), key=lambda item: -item[1]):
        kinds[frame.header.format, frame.pixels].append((frame.entry, score))
    return [_burst(frames) for frames in kinds.values() if len(frames) > 1]


def _burst(frames: list[tuple[Entry, float]]) -> Burst:
    entries, scores = zip(*frames, strict=True)
    shares = np.exp(np.subtract(scores, scores[0])).round(3).clip(0.001).tolist()
    return Burst(tuple(e.location for e in entries), tuple(e.id for e in entries), tuple(shares))


def _are_one_frame(
    comparer: Comparer, fingerprints: dict[Variant, Floats], one: Variant, other: Variant
) -> bool:
    """A copy has its frame's capture time, but is no frame of its own."""
    if one.entry.captured != other.entry.captured:
        return False
    if np.array_equal(fingerprints[one], fingerprints[other]):
        return True
    if (one.pixels, one.header.steps) == (other.pixels, other.header.steps):
        return False
    return comparer.same(one, other) is not None and not lineage.are_frames(comparer, one, other)
