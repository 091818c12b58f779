"""The pairs of a library's pictures that are worth comparing.

Stored fingerprints find most of them. Two kinds of picture have to be decoded as well:

- A *crowd* is many pictures that fingerprints cannot tell apart, as screenshots of one form are.
  They are compared only at the pixels in which they differ most from each other.
- A *faint* picture, such as a night sky, has too little contrast to show in its fingerprint.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from PIL import Image, ImageFilter

from cisbop.arrays import Floats, Ints, Mask, chunks
from cisbop.cues.fingerprint import SIDE, fingerprint, unpack
from cisbop.decoding.decode import decode
from cisbop.descriptors import read_unchanged
from cisbop.duplicates.candidates import CHUNK, SUSPECTS_EACH, likely_copies, whole_outlines
from cisbop.duplicates.differences import smoothed
from cisbop.duplicates.groups import Pair
from cisbop.duplicates.local_files import OnProblem, state_of
from cisbop.errors import CisbopError
from cisbop.query.fields import Entry

T = TypeVar("T")

_CORE, _RIM = 0.99, 0.98
_HASH_BITS = 20
_SAMPLE = 32
_SHORT_SIDE = 540
_PIXELS = 1024
_COMPONENTS = 16
_CLOSER = 0.72
_MOST_DIFFERENCE = 32  # In grey levels, at any of the pixels. A changed digit makes 60 or more.
_FAINT = 4  # The standard deviation of a fingerprint, in grey levels.


class LookUp(NamedTuple):
    """The files of each content, with its fingerprint in the same row. Old rows have met before."""

    entries: list[list[Entry]]
    fingerprints: Floats
    is_new: Mask
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
    """A parallel `map`."""
    on_progress: Callable[[int], None]
    on_problem: OnProblem

    def decoded(self, rows: Ints, side: int, keep: Callable[[Image.Image], T]) -> dict[int, T]:
        """What `keep` makes of each of these pictures that can be read, with this short side."""

        def read(row: int) -> T | None:
            for entry in self.entries[row]:
                try:
                    state_of(entry.location)  # A file in the cloud is not to be downloaded.
                    return keep(decode(read_unchanged(entry.location, entry.hash), side).image)
                except CisbopError as error:
                    self.on_problem(entry.location, str(error))
            return None

        found = zip(rows.tolist(), self.map(read, rows), strict=True)
        return {row: value for row, value in found if value is not None}


class _Crowd(NamedTuple):
    """Rows that look alike. One representative is looked up for those that are `represented`."""

    rows: Ints
    represented: Ints


def copy_pairs(job: LookUp) -> Iterator[Pair]:
    """The pairs (whole, part) of rows, less the frames that the catalogue alone tells apart."""
    for pair in (*_by_pixels_and_fingerprints(job), *_among_the_faint(job)):
        one, other = (job.entries[row][0] for row in pair)
        is_recorded = all(each.camera and each.captured for each in (one, other))
        if not is_recorded or one.captured == other.captured:
            yield pair


def _by_pixels_and_fingerprints(job: LookUp) -> Iterator[Pair]:
    is_looked_up, done = np.ones(len(job.entries), dtype=bool), 0
    for crowd in _crowds(job.fingerprints):
        # The odd sizes in a crowd may be one picture's copies, which need the general look-up.
        sizes = [job.entries[row][0].width for row in crowd.represented]
        _, which, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        is_looked_up[crowd.represented[counts[which] >= SUSPECTS_EACH]] = False
        if job.is_new[crowd.rows].any():
            yield from _closest_pairs(job, crowd.rows)
        job.on_progress(done := int((~is_looked_up).sum()))
    rows = np.flatnonzero(is_looked_up)
    found = likely_copies(
        job.fingerprints[rows], lambda more: job.on_progress(done + more), job.is_new[rows], job.map
    )
    yield from ((int(rows[match.whole]), int(rows[match.part])) for match in found)


def _among_the_faint(job: LookUp) -> Iterator[Pair]:
    spreads = [
        each[:, : SIDE**2].std(axis=1, dtype=np.float32) for each in chunks(job.fingerprints, CHUNK)
    ]
    faint = np.flatnonzero(np.concatenate(spreads) < _FAINT)
    if len(faint) > 1 and job.is_new[faint].any():
        found = job.decoded(faint, 10 * SIDE, _contrast_fingerprint)
        rows = list(found)
        for match in likely_copies(np.array([*found.values()])) if found else ():
            yield rows[match.whole], rows[match.part]


def _contrast_fingerprint(image: Image.Image) -> Floats:
    """The fingerprint of where a picture has fine detail, margins included, at full contrast."""
    grey = np.asarray(image.convert("F").resize((6 * SIDE,) * 2, Image.Resampling.BILINEAR))
    detail = np.sqrt(smoothed(np.square(grey - smoothed(smoothed(grey)))))
    levels = np.clip(255 * (detail - np.median(detail)) / (detail.max() + 1), 0, 255)
    return fingerprint(np.repeat(levels[..., None], 3, axis=2))


def _crowds(fingerprints: Floats) -> Iterator[_Crowd]:
    """The sets of lookalikes that are too large for each member's few suspects to cover."""
    outlines = np.vstack(
        [whole_outlines(unpack(chunk).grey) for chunk in chunks(fingerprints, CHUNK)]
    )
    # Like outlines mostly fall on the same sides of random planes, which finds the places to look.
    planes = np.random.default_rng(0).standard_normal((outlines.shape[1], _HASH_BITS))
    keys = (outlines @ planes > 0) @ (1 << np.arange(_HASH_BITS))
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    is_free = np.ones(len(outlines), dtype=bool)
    for seed in firsts[np.argsort(-counts, kind="stable")][: np.count_nonzero(counts > 2)]:
        if is_free[seed]:
            similarity = outlines @ outlines[seed]
            core = np.flatnonzero((similarity > _CORE) & is_free)
            if len(core) > SUSPECTS_EACH:
                is_free[core] = False
                yield _Crowd(np.flatnonzero(similarity > _RIM), core[core != seed])


def _closest_pairs(job: LookUp, crowd: Ints) -> Iterator[Pair]:
    """The pairs in a crowd that nothing sets apart."""
    size = np.median([(job.entries[r][0].width, job.entries[r][0].height) for r in crowd], axis=0)
    width, height = np.ceil(size * min(1, _SHORT_SIDE / size.min())).astype(int).tolist()

    def grey(places: Ints | slice, image: Image.Image) -> Ints:
        image = image.convert("L").resize((width, height), Image.Resampling.BILINEAR)
        return np.asarray(image.filter(ImageFilter.SMOOTH)).ravel()[places]

    spread = np.random.default_rng(0).permutation(crowd)[:_SAMPLE]
    if sample := job.decoded(spread, min(width, height), partial(grey, slice(None))):
        variation = np.std([*sample.values()], axis=0, dtype=np.float32)
        places = np.argsort(variation)[-_PIXELS:]
        # A small number fills few pixels, and the rest would bring only the noise of compression.
        places = places[variation[places] >= variation.max() / 4]
        found = job.decoded(crowd, min(width, height), partial(grey, places))
        if len(rows := list(found)) > 1:
            yield from ((rows[a], rows[b]) for a, b in _closest(np.array([*found.values()])))


def _closest(pixels: Ints) -> Iterator[Pair]:
    """The rows that hardly differ, or differ far less than a row's other neighbours do."""
    from scipy.spatial import KDTree

    vectors = (pixels - pixels.mean(axis=1, keepdims=True)).astype(np.float32)
    centred = vectors - vectors.mean(axis=0)
    points = centred @ np.linalg.svd(centred[:256], full_matrices=False)[2][:_COMPONENTS].T
    _, nearest = KDTree(points).query(points, min(len(points), 1 + SUSPECTS_EACH), eps=0.5)
    for one, near in enumerate(np.atleast_2d(nearest)):
        others = near[near != one]
        differences = vectors[others] - vectors[one]
        distances = np.linalg.norm(differences, axis=1)
        is_close = distances < _CLOSER * np.sort(distances)[:3].max()
        is_close |= np.abs(differences).max(axis=1) < _MOST_DIFFERENCE
        yield from ((one, other) for other in others[is_close].tolist())
