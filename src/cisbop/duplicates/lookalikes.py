"""Finding copies in a *crowd*: many pictures that fingerprints cannot tell apart.

Screenshots of one form are a crowd, and so are the frames of a time-lapse. Its members are
decoded, and compared only at the pixels in which they differ most from each other.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from cisbop.arrays import Floats, Ints
from cisbop.cues.fingerprint import unpack
from cisbop.decoding.decode import decode
from cisbop.duplicates.grouping import Pair
from cisbop.duplicates.local_files import OnProblem, read_variant
from cisbop.duplicates.outlines import SUSPECTS_EACH, whole_outlines
from cisbop.errors import CisbopError
from cisbop.store.entries import Entry

_CORE, _RIM = 0.99, 0.98
_HASH_BITS = 20
_SAMPLE = 32
_SHORT_SIDE = 540
_PIXELS = 1024
_COMPONENTS = 16
_CLOSER = 0.72
_MOST_DIFFERENCE = 32  # In grey levels, at any of the pixels. A changed digit makes 60 or more.

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


class Crowd(NamedTuple):
    """Rows that look alike. The first stands for those at the core in the general look-up."""

    rows: Ints
    stood_for: Ints


def crowds(fingerprints: Floats) -> Iterator[Crowd]:
    """The sets of lookalikes that are too large for each member's few suspects to cover."""
    chunks = np.array_split(fingerprints, 1 + len(fingerprints) // 4096)
    outlines = np.vstack([whole_outlines(unpack(chunk).grey) for chunk in chunks])
    # Like outlines mostly fall on the same sides of random planes, which finds the places to look.
    planes = np.random.default_rng(0).standard_normal((outlines.shape[1], _HASH_BITS))
    keys = (outlines @ planes > 0) @ (1 << np.arange(_HASH_BITS))
    _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
    is_free = np.ones(len(outlines), dtype=bool)
    for seed in firsts[np.argsort(-counts, kind="stable")][: np.count_nonzero(counts > 2)]:
        if is_free[seed]:
            likeness = outlines @ outlines[seed]
            core = np.flatnonzero((likeness > _CORE) & is_free)
            if len(core) > SUSPECTS_EACH:
                is_free[core] = False
                yield Crowd(np.flatnonzero(likeness > _RIM), core[core != seed])


def closest_pairs(crowd: Sequence[list[Entry]], each: Map, on_problem: OnProblem) -> list[Pair]:
    """The pairs of positions in `crowd` that nothing sets apart. `each` is a parallel `map`."""
    size = np.median([(entries[0].width, entries[0].height) for entries in crowd], axis=0)
    width, height = np.ceil(size * min(1, _SHORT_SIDE / size.min())).astype(int).tolist()

    def grey(entries: list[Entry]) -> Ints | None:
        with suppress(CisbopError):
            if variant := read_variant(entries, on_problem):
                image = decode(variant.read(), min(width, height)).image.convert("L")
                image = image.resize((width, height), Image.Resampling.BILINEAR)
                return np.asarray(image.filter(ImageFilter.SMOOTH)).ravel()
        return None

    spread = np.random.default_rng(0).permutation(len(crowd))[:_SAMPLE]
    sample = [pixels for pixels in each(grey, [crowd[i] for i in spread]) if pixels is not None]
    if not sample:
        return []
    variation = np.std(sample, axis=0, dtype=np.float32)
    places = np.argsort(variation)[-_PIXELS:]
    # A small number fills few pixels, and the rest would bring only the noise of compression.
    places = places[variation[places] >= variation.max() / 4]

    def telling(entries: list[Entry]) -> Ints | None:
        pixels = grey(entries)
        return None if pixels is None else pixels[places]

    found = {at: pixels for at, pixels in enumerate(each(telling, crowd)) if pixels is not None}
    if len(found) < 2:
        return []
    positions = list(found)
    return [(positions[a], positions[b]) for a, b in _closest(np.array(list(found.values())))]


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
