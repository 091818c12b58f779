"""What stored fingerprints alone can say about which pictures are copies.

An *outline* is 40 low spatial frequencies of a window of a picture, as a unit vector. Windows
that a crop might have kept are looked up among all whole pictures, in each of their turns, and
are then lined up with them.

A *span* is (start, end) along one side, from 0 to 1. A *window* is a span down and a span across,
shape (2, 2). A *turn* is one of the eight turns and mirrorings, where 0 changes nothing.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cisbop.arrays import Floats, Ints, Mask, chunks
from cisbop.cues.fingerprint import SIDE, WHOLE_SPAN, Fingerprints, resampling, unpack

Number = TypeVar("Number", bound=np.generic)

WHOLE = np.array([WHOLE_SPAN, WHOLE_SPAN])
TURNS = 8
MOST_GAIN = 1.4
"""The ratio of contrasts past which one picture is an edit, or another exposure."""
_TRANSPOSES = [
    *(Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.ROTATE_180),
    *(Image.Transpose.TRANSPOSE, Image.Transpose.ROTATE_270, Image.Transpose.ROTATE_90),
    Image.Transpose.TRANSVERSE,
]

# Any span that keeps 80% of a side has both ends within about 0.05 of one of these.
_TRIMS = [(0, 1), (0.03, 0.97), (0.1, 0.98), (0.02, 0.9)]
_TRIMS += [(start, start + 0.81) for start in (0.01, 0.067, 0.123, 0.18)]
# A change of format, as from 3:2 to square, keeps one side whole and cuts the other deeper.
_CUTS = [(start, start + 0.7) for start in (0, 0.075, 0.15, 0.225, 0.3)]
_WINDOWS = np.array(
    [(down, across) for down in _TRIMS for across in _TRIMS]
    + [window for span in _CUTS for window in (((0, 1), span), (span, (0, 1)))],
    dtype=np.float32,
)

_FREQUENCY = np.hypot(*np.mgrid[:7, :7], dtype=np.float32)
_KEPT = (_FREQUENCY > 0) & (_FREQUENCY < 6.5)

_LEAST_SIMILARITY = 0.88
SUSPECTS_EACH = 8
_CELL_SIZE = 400
_CELLS_EACH = 3

NEARLY_WHOLE = 0.96
"""Fingerprints place a window too roughly to tell a crop that keeps more from none."""

CHUNK = 4096
_PAIRS_AT_ONCE = 256


class Match(NamedTuple):
    """The picture in row `part`, after `turn`, looks like `window` of that in row `whole`."""

    whole: int
    part: int
    turn: int
    window: Floats


def likely_copies(
    fingerprints: Floats,
    on_progress: Callable[[int], object] = lambda done: None,
    is_new: Mask | None = None,
    parallel_map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]] = map,
) -> Iterator[Match]:
    """The pairs that are worth a closer look, without comparing all with all.

    `on_progress` hears how many rows have been dealt with. With `is_new`, two rows that are both
    old make no pair.
    """
    rows = np.arange(len(fingerprints))
    new, old = (rows, rows[:0]) if is_new is None else (rows[is_new], rows[~is_new])
    turns = np.vstack([_turned_outlines(unpack(fingerprints[c]).grey) for c in chunks(rows, CHUNK)])
    done = 0
    for wholes, parts in ((new, rows), (old, new)):
        if len(wholes) and len(parts):
            filed = _OutlineIndex(turns[parts], parts, len(wholes))
            batches = chunks(wholes, CHUNK)
            found = parallel_map(partial(_matches, fingerprints, filed), batches)
            for chunk, matches in zip(batches, found, strict=True):
                yield from matches
                on_progress(done := done + len(chunk))


def _matches(fingerprints: Floats, filed: "_OutlineIndex", wholes: Ints) -> list[Match]:
    suspects = filed.suspects(unpack(fingerprints[wholes]).grey, wholes)
    return [*aligned_matches(fingerprints, suspects)]


def aligned_matches(fingerprints: Floats, pairs: Ints) -> Iterator[Match]:
    """Those of `pairs` (whole, part) whose fingerprints agree once they are lined up."""
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        some = pairs[start : start + _PAIRS_AT_ONCE]
        wholes, parts = unpack(fingerprints[some[:, 0]]), unpack(fingerprints[some[:, 1]])
        similarity = outlines(wholes.grey) @ _turned_outlines(parts.grey).swapaxes(1, 2)
        nearest, turns = np.divmod(similarity.reshape(len(some), -1).argmax(axis=1), TURNS)
        parts = _each_turned(parts, turns)
        windows = align(wholes.grey, parts.grey, _WINDOWS[nearest], steps=3)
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
    seen, given = (
        _fine_detail(cut(wholes.grey, windows, parts.grey.shape)),
        _fine_detail(parts.grey),
    )
    power = (np.vecdot(seen, seen) + 1) * (np.vecdot(given, given) + 1)
    is_alike = np.vecdot(seen, given) > 0.82 * np.sqrt(power)
    agree: Mask = inside & (is_whole | (stretch < 0.06)) & is_alike
    return agree


def _fine_detail(grey: Floats, rim: int = 1) -> Floats:
    """What an 8×8 version of each picture lacks, inside a rim, as (n, pixels)."""
    blur = resampling(WHOLE_SPAN, 8, SIDE) @ resampling(WHOLE_SPAN, SIDE, 8)
    detail: Floats = grey - blur @ grey @ blur.T
    return detail[:, rim:-rim, rim:-rim].reshape(len(grey), (SIDE - 2 * rim) ** 2)


def _each_turned(pictures: Fingerprints, turns: Ints) -> Fingerprints:
    grey, tint = pictures.grey.copy(), pictures.tint.copy()
    for turn in set(turns.tolist()) - {0}:
        for planes in (grey, tint):
            planes[turns == turn] = turned(planes[turns == turn], turn)
    return Fingerprints(grey, tint, np.where(turns >= 4, -pictures.aspect, pictures.aspect))


def outlines(grey: Floats) -> Floats:
    """The outlines of the `_WINDOWS` of pictures (n, 24, 24), as (n, windows, 40)."""
    return _project(grey, _window_patterns())


def _turned_outlines(grey: Floats) -> Floats:
    """The outlines of whole pictures (n, 24, 24) in each turn, as (n, 8, 40)."""
    return _project(grey, _turn_patterns())


def whole_outlines(grey: Floats) -> Floats:
    """The outlines of whole pictures (n, 24, 24) as they are, as (n, 40)."""
    return _project(grey, _turn_patterns()[:1])[:, 0]


@cache
def _window_patterns() -> Floats:
    return _patterns(_WINDOWS)


@cache
def _turn_patterns() -> Floats:
    pixels = np.arange(SIDE * SIDE, dtype=np.float32).reshape(SIDE, SIDE)
    places = [np.argsort(turned(pixels, turn), axis=None) for turn in range(TURNS)]
    return np.ascontiguousarray(_patterns(WHOLE[None])[0][:, places].swapaxes(0, 1))


def _cosine_basis() -> Floats:
    """Seven waves (7, 24) that fade towards the edges, where frames and crops do most harm."""
    phase = np.pi * (np.arange(SIDE)[:, None] + 0.5) / SIDE
    fade = np.sqrt(np.sin(phase))
    orthonormal, _ = np.linalg.qr(np.cos(phase * np.arange(len(_FREQUENCY))) * fade)
    waves: Floats = (orthonormal * fade).T.astype(np.float32)
    return waves


def _patterns(windows: Floats) -> Floats:
    """What to multiply a picture's pixels by for each number of an outline: (w, 40, 24 × 24)."""
    down, across = (_cosine_basis() @ resampling(windows[:, side], SIDE, SIDE) for side in (0, 1))
    rows, columns = np.nonzero(_KEPT)
    # Photographs fall off as 1/f, so weighting by f gives each frequency an equal say.
    patterns = np.einsum("wfy,wfx,f->wfyx", down[:, rows], across[:, columns], _FREQUENCY[_KEPT])
    return np.ascontiguousarray(patterns).reshape(len(windows), len(rows), -1)


def _project(grey: Floats, patterns: Floats) -> Floats:
    flat = grey.reshape(-1, SIDE * SIDE) @ patterns.reshape(-1, SIDE * SIDE).T
    return _unit(flat.reshape(len(grey), *patterns.shape[:2]))


def _unit(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    unit: Floats = vectors / np.fmax(lengths, 1e-6)[..., None]
    return unit


class _OutlineIndex:
    """Whole pictures in every turn, filed in cells so that a look-up reads only one cell."""

    def __init__(self, turns: Floats, rows: Ints, askers: int) -> None:
        """File what `_turned_outlines` gave for the pictures `rows`, for so many `askers`."""
        self._vectors, self._rows = turns.reshape(-1, turns.shape[-1]), rows
        size = len(self._vectors)
        # Smaller cells pay when a whole library asks about a few new pictures.
        count = max(1, size // _CELL_SIZE, min(math.isqrt(size), askers // size))
        self._centres = _centres(self._vectors, count)
        # Filing each in a few cells catches the look-ups that fall just across a border.
        cells = _nearest(self._vectors, self._centres, min(_CELLS_EACH, len(self._centres)))
        self._cells = [at // cells.shape[1] for at in _by_cell(cells.ravel(), len(self._centres))]

    def suspects(self, grey: Floats, rows: Ints) -> Ints:
        """Pairs (whole, part), shape (pairs, 2), for the pictures `rows` as the wholes."""
        queries = outlines(grey).reshape(-1, self._vectors.shape[1])
        owners = np.repeat(rows, len(_WINDOWS))
        asking = _by_cell(_nearest(queries, self._centres, 1)[:, 0], len(self._centres))
        found = [(rows[:0], rows[:0], queries[:0, 0])]
        for filed, askers in zip(self._cells, asking, strict=True):
            # In pieces, since a heap of like pages crowds one cell.
            for piece in np.array_split(askers, 1 + len(askers) * len(filed) // 2**21):
                if len(piece) and len(filed):
                    similarity = queries[piece] @ self._vectors[filed].T
                    found += _most_similar(similarity, owners[piece], self._rows[filed // TURNS])
        wholes, parts, similarity = map(np.concatenate, zip(*found, strict=True))
        pairs = np.column_stack([wholes, parts])[np.lexsort([-similarity, wholes])]
        pairs = pairs[np.sort(np.unique(pairs @ [1 << 32, 1], return_index=True)[1])]
        places = np.arange(len(pairs)) - np.searchsorted(pairs[:, 0], pairs[:, 0])
        best: Ints = pairs[places < SUSPECTS_EACH]
        return best


def _most_similar(
    similarity: Floats, wholes: Ints, parts: Ints
) -> Iterator[tuple[Ints, Ints, Floats]]:
    """The best few entries of each row as (wholes, parts, similarity), if they are high enough."""
    for _ in range(SUSPECTS_EACH):
        columns = similarity.argmax(axis=1)
        best = similarity[np.arange(len(wholes)), columns]
        high = best >= _LEAST_SIMILARITY
        if not high.any():
            return
        similarity, wholes, columns, best = (
            similarity[high],
            wholes[high],
            columns[high],
            best[high],
        )
        other = wholes != parts[columns]
        yield wholes[other], parts[columns[other]], best[other]
        similarity[np.arange(len(wholes)), columns] = -1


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
        similarity = vectors[start : start + 512] @ centres.T
        for place in nearest[start : start + 512].T:
            place[:] = similarity.argmax(axis=1)
            similarity[np.arange(len(place)), place] = -np.inf
    return nearest


def _by_cell(cells: Ints, count: int) -> list[Ints]:
    """For each of `count` cells, the positions at which `cells` names it."""
    return np.split(np.argsort(cells), np.cumsum(np.bincount(cells, minlength=count))[:-1])


def turned(planes: NDArray[Number], turn: int) -> NDArray[Number]:
    """A view of (..., height, width) after a turn. Turns from 4 on swap the two sides."""
    planes = planes.swapaxes(-1, -2) if turn & 4 else planes
    return planes[..., :: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]


def turned_image(image: Image.Image, turn: int) -> Image.Image:
    """`image` after a turn."""
    return image.transpose(_TRANSPOSES[turn - 1]) if turn else image


def is_crop(window: Floats) -> bool:
    """Whether a window leaves out more of a side than rounding would."""
    return bool(np.diff(window).min() < 0.985)


def cut(planes: Floats, windows: Floats, shape: tuple[int, ...]) -> Floats:
    """The `windows` (..., 2, 2) of `planes` (..., height, width), resampled to `shape`."""
    down = resampling(windows[..., 0, :], planes.shape[-2], shape[-2])
    across = resampling(windows[..., 1, :], planes.shape[-1], shape[-1])
    return down @ planes @ across.swapaxes(-1, -2)


def align(wholes: Floats, parts: Floats, windows: Floats, steps: int) -> Floats:
    """Move `windows` (n, 2, 2) of `wholes` (n, H, W) until they show `parts` (n, h, w).

    These are Gauss-Newton steps on the four edges, with brightness and contrast left free.
    They converge from about two pixels of `parts` away.
    """
    count, height, width = parts.shape
    down, across = np.gradient(parts, axis=(1, 2))
    y, x = ((np.arange(size, dtype=np.float32) + 0.5) / size for size in (height, width))
    edges = [down * (1 - y[:, None]), down * y[:, None], across * (1 - x), across * x]
    design = np.stack([*edges, parts], axis=1)[..., 1:-1, 1:-1].reshape(count, 5, -1)
    design -= design.mean(axis=2, keepdims=True)
    normal = (design @ design.swapaxes(1, 2)).astype(np.float64)
    # Damping holds an edge still where the picture says nothing about it.
    damping = 1e-4 * np.einsum("nii->n", normal[:, :4, :4]) + 1e-3
    inverse = np.linalg.inv(normal + damping[:, None, None] * np.eye(5))
    for _ in range(steps):
        seen = cut(wholes, windows, parts.shape)[:, 1:-1, 1:-1].reshape(count, -1, 1)
        fit = (inverse @ (design @ seen))[..., 0]
        pixels = np.clip(fit[:, :4] / np.fmax(fit[:, 4:], 0.25), -2, 2).reshape(count, 2, 2)
        windows = windows - pixels * np.diff(windows) / [[height], [width]]
    return windows


def same_picture_groups(fingerprints: Floats) -> list[list[int]]:
    """The groups of rows that show one picture, resized, recompressed, brightened or turned.

    Each row is compared with its group's first, so that chains cannot join different pictures.
    A change too small to show in a fingerprint goes unseen: this is good for folding results,
    while advice on deleting needs the files themselves. The time grows as the rows squared.
    """
    pictures = unpack(fingerprints)
    turns = _turned_outlines(pictures.grey)
    free = np.abs(_fine_detail(pictures.grey, rim=5)).max(axis=1) > 4  # Blank pages stay apart.
    groups = []
    for start in range(0, len(turns), 256):
        similarity = (
            turns[start : start + 256, 0] @ turns[start:, turn].T for turn in range(TURNS)
        )
        alike = np.array([each > 0.985 for each in similarity])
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
    other = _each_turned(Fingerprints(*(part[others] for part in pictures)), turns)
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
