"""Finding the few pairs, among very many pictures, in which one may be a copy of the other.

An *outline* is 40 low spatial frequencies of a window of a picture, as a unit vector. Windows
that a crop might have kept are looked up among all whole pictures, in each of their turns.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from cisbop.arrays import Floats, Ints
from cisbop.cues.fingerprint import SIDE
from cisbop.cues.resampling import resampling
from cisbop.duplicates.registration import TURNS, WHOLE, turned

# Any span that keeps 80% of a side has both ends within about 0.05 of one of these.
_TRIMS = [(0, 1), (0.03, 0.97), (0.1, 0.98), (0.02, 0.9)]
_TRIMS += [(start, start + 0.81) for start in (0.01, 0.067, 0.123, 0.18)]
# A change of format, as from 3:2 to square, keeps one side whole and cuts the other deeper.
_CUTS = [(start, start + 0.7) for start in (0, 0.075, 0.15, 0.225, 0.3)]
WINDOWS = np.array(
    [(down, across) for down in _TRIMS for across in _TRIMS]
    + [window for span in _CUTS for window in (((0, 1), span), (span, (0, 1)))],
    dtype=np.float32,
)

_FREQUENCY = np.hypot(*np.mgrid[:7, :7], dtype=np.float32)
_KEPT = (_FREQUENCY > 0) & (_FREQUENCY < 6.5)

_LEAST_LIKENESS = 0.88
SUSPECTS_EACH = 8
_CELL_SIZE = 400
_CELLS_EACH = 3


def _waves() -> Floats:
    """Seven waves (7, 24) that fade towards the edges, where frames and crops do most harm."""
    phase = np.pi * (np.arange(SIDE)[:, None] + 0.5) / SIDE
    fade = np.sqrt(np.sin(phase))
    orthonormal, _ = np.linalg.qr(np.cos(phase * np.arange(len(_FREQUENCY))) * fade)
    waves: Floats = (orthonormal * fade).T.astype(np.float32)
    return waves


def outlines(grey: Floats) -> Floats:
    """The outlines of the `WINDOWS` of pictures (n, 24, 24), as (n, windows, 40)."""
    return _measured(grey, _window_patterns())


def turned_outlines(grey: Floats) -> Floats:
    """The outlines of whole pictures (n, 24, 24) in each turn, as (n, 8, 40)."""
    return _measured(grey, _turn_patterns())


def whole_outlines(grey: Floats) -> Floats:
    """The outlines of whole pictures (n, 24, 24) as they are, as (n, 40)."""
    return _measured(grey, _turn_patterns()[:1])[:, 0]


@cache
def _window_patterns() -> Floats:
    return _patterns(WINDOWS)


@cache
def _turn_patterns() -> Floats:
    pixels = np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE)
    places = [np.argsort(turned(pixels, turn), axis=None) for turn in range(TURNS)]
    return np.ascontiguousarray(_patterns(WHOLE[None])[0][:, places].swapaxes(0, 1))


def _patterns(windows: Floats) -> Floats:
    """What to multiply a picture's pixels by for each number of an outline: (w, 40, 24 × 24)."""
    down, across = (_waves() @ resampling(windows[:, side], SIDE, SIDE) for side in (0, 1))
    rows, columns = np.nonzero(_KEPT)
    # Photographs fall off as 1/f, so weighting by f gives each frequency an equal say.
    patterns = np.einsum("wfy,wfx,f->wfyx", down[:, rows], across[:, columns], _FREQUENCY[_KEPT])
    return np.ascontiguousarray(patterns).reshape(len(windows), len(rows), -1)


def _measured(grey: Floats, patterns: Floats) -> Floats:
    flat = grey.reshape(-1, SIDE * SIDE) @ patterns.reshape(-1, SIDE * SIDE).T
    return _unit(flat.reshape(len(grey), *patterns.shape[:2]))


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    unit: Floats = vectors / np.fmax(lengths, 1e-6)[..., None]
    return unit


class Outlines:
    """Whole pictures in every turn, filed in cells so that a look-up reads only one cell."""

    def __init__(self, turns: Floats, rows: Ints) -> None:
        """File what `turned_outlines` gave for the pictures `rows`."""
        self._vectors, self._rows = turns.reshape(-1, turns.shape[-1]), rows
        self._centres = _centres(self._vectors, max(1, len(self._vectors) // _CELL_SIZE))
        # Filing each in a few cells catches the look-ups that fall just across a border.
        cells = _nearest(self._vectors, self._centres, min(_CELLS_EACH, len(self._centres)))
        self._cells = [at // cells.shape[1] for at in _by_cell(cells.ravel(), len(self._centres))]

    def suspects(self, grey: Floats, rows: Ints) -> Ints:
        """Pairs (whole, part), shape (pairs, 2), for the pictures `rows` as the wholes."""
        queries = outlines(grey).reshape(-1, self._vectors.shape[1])
        owners = np.repeat(rows, len(WINDOWS))
        asking = _by_cell(_nearest(queries, self._centres, 1)[:, 0], len(self._centres))
        found = [(rows[:0], rows[:0], queries[:0, 0])]
        for filed, askers in zip(self._cells, asking, strict=True):
            # In pieces, since a heap of like pages crowds one cell.
            for piece in np.array_split(askers, 1 + len(askers) * len(filed) // 2**21):
                if len(piece) and len(filed):
                    likeness = queries[piece] @ self._vectors[filed].T
                    found += _likest(likeness, owners[piece], self._rows[filed // TURNS])
        wholes, parts, likeness = map(np.concatenate, zip(*found, strict=True))
        pairs = np.column_stack([wholes, parts])[np.lexsort([-likeness, wholes])]
        pairs = pairs[np.sort(np.unique(pairs @ [1 << 32, 1], return_index=True)[1])]
        places = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
        best: Ints = pairs[places < SUSPECTS_EACH]
        return best


def _likest(likeness: Floats, wholes: Ints, parts: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
    """The best few entries of each row as (wholes, parts, likeness), if they are high enough."""
    for _ in range(SUSPECTS_EACH):
        columns = likeness.argmax(axis=1)
        best = likeness[np.arange(len(wholes)), columns]
        high = best >= _LEAST_LIKENESS
        if not high.any():
            return
        likeness, wholes, columns, best = likeness[high], wholes[high], columns[high], best[high]
        other = wholes != parts[columns]
        yield wholes[other], parts[columns[other]], best[other]
        likeness[np.arange(len(wholes)), columns] = -1


def _centres(vectors: Floats, count: int) -> Floats:
    """A few rounds of spherical k-means on a sample."""
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: 32 * count]]
    centres = sample[:count].copy()
    for _ in range(4):
        np.add.at(centres, _nearest(sample, centres, 1)[:, 0], sample)
        centres = _unit(centres)
    return centres


def _nearest(vectors: Floats, centres: Floats, count: int) -> Ints:
    """The indices (n, count) of the centres nearest to each vector."""
    nearest = np.empty((len(vectors), count), dtype=np.int32)
    for start in range(0, len(vectors), 512):
        likeness = vectors[start : start + 512] @ centres.T
        for place in nearest[start : start + 512].T:
            place[:] = likeness.argmax(axis=1)
            likeness[np.arange(len(place)), place] = -np.inf
    return nearest


def _by_cell(cells: Ints, count: int) -> list[Ints]:
    """For each of `count` cells, the positions at which `cells` names it."""
    return np.split(np.argsort(cells), np.cumsum(np.bincount(cells, minlength=count))[:-1])
