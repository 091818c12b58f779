"""Compact codes from which a cue's distance can be bounded from below (thesis 5).

Codes are bytes, laid out (blocks, numbers, rows in a block), so that a scan reads runs of one
number and new rows touch only the last block. Any parameters give valid bounds: they only get
looser as a collection drifts from the sample that they were fitted on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats, Ints
from cisbop.cues.cue import Cue
from cisbop.search import threads
from cisbop.search.terms import EVERYTHING, default_filter

BLOCK = 1024
# A cue gets the fewest of these components that hold this share of its variance.
_COMPONENTS, _VARIANCE = (15, 23, 31), 0.84
_LIGHTEST_BIN = 0.005
# A `Rounding` box reaches this share of the sample's range beyond it, on each side.
_HEADROOM = 0.3

Codes: TypeAlias = NDArray[np.uint8]


class Scan(NamedTuple):
    """How codes bound one query's distance in one cue. A code stands for itself times its step."""

    numbers: Ints
    """Which of each row's codes to read."""
    query: Floats
    steps: Floats
    error: float
    is_euclidean: bool
    flag: int | None = None
    """Which of a row's codes is not 0 if the others say nothing about that row."""

    def bounds(self, block: Codes) -> Floats:
        """For each row of one block."""
        values = block[self.numbers] * self.steps.astype(np.float32)[:, None]
        query = self.query.astype(np.float32)[:, None]
        if self.is_euclidean:
            distances = np.sqrt(np.square(values - query).sum(axis=0))
        else:
            distances = np.maximum(query - np.square(values), 0).sum(axis=0)
        bounds: Floats = np.maximum(distances - self.error, 0)
        return bounds


@dataclass(frozen=True)
class Projection:
    """For Euclidean distance: the leading principal components and the norm of the rest.

    By Pythagoras and the triangle inequality two such summaries are no further apart than their
    vectors. Clipping both to a box keeps that true, and rounding costs a known `error`.
    """

    columns: slice
    centre: Floats
    axes: Floats
    low: Floats
    step: Floats

    @classmethod
    def fit(cls, columns: slice, sample: Floats) -> "Projection":
        seen = sample[:, columns].astype(np.float64)
        centre = seen.mean(axis=0)
        variances, directions = np.linalg.eigh((seen - centre).T @ (seen - centre))
        enough = (n for n in _COMPONENTS if variances[-n:].sum() >= _VARIANCE * variances.sum())
        axes = directions.T[::-1][: next(enough, _COMPONENTS[-1])]
        summaries = _summarise(seen, centre, axes)
        # The floor keeps float32 arithmetic on a near-constant cue well within `error`.
        step = np.maximum(np.ptp(summaries, axis=0) / 255, 1e-6 * (np.abs(seen).max() + 1e-6))
        return cls(columns, centre, axes, summaries.min(axis=0), step)

    @classmethod
    def unpack(cls, columns: slice, packed: Floats) -> "Projection":
        axes = packed[1:, :-2]
        return cls(columns, packed[0, :-2], axes.copy(), packed[:, -2].copy(), packed[:, -1].copy())

    def pack(self) -> Floats:
        return np.column_stack([np.vstack([self.centre, self.axes]), self.low, self.step])

    @cached_property
    def error(self) -> float:
        return 0.51 * float(np.linalg.norm(self.step))

    def encode(self, vectors: Floats) -> Codes:
        return np.rint(self._in_box(vectors) / self.step).astype(np.uint8)

    def scan(self, query: Floats) -> Scan:
        return Scan(np.arange(len(self.step)), self._in_box(query), self.step, self.error, True)

    def _in_box(self, vectors: Floats) -> Floats:
        """Summaries, measured from the box's lowest corner."""
        summaries = _summarise(vectors[..., self.columns], self.centre, self.axes)
        return np.minimum(np.maximum(summaries - self.low, 0), 255 * self.step)


def _summarise(vectors: Floats, centre: Floats, axes: Floats) -> Floats:
    centred = np.subtract(vectors, centre, dtype=np.float64)
    components = centred @ axes.T
    rest = np.sqrt(np.abs(np.vecdot(centred, centred) - np.vecdot(components, components)))
    return np.concatenate([components, rest[..., None]], axis=-1)


@dataclass(frozen=True)
class Rounding:
    """For Euclidean distance from a text: every number, rounded to one of 256 steps.

    A text lies far from all pictures, mostly outside their principal components, so a `Projection`
    would rule nothing out. Nor can such a query be clipped to a box without losing the bound.
    Instead, the last code flags the few rows that leave the box, and those are always scored.
    """

    low: Floats
    step: Floats

    @classmethod
    def fit(cls, sample: Floats) -> "Rounding":
        seen = sample.astype(np.float64)
        spans = np.maximum(np.ptp(seen, axis=0), 1e-3 * (np.abs(seen).max() + 1e-6))
        return cls(seen.min(axis=0) - _HEADROOM * spans, (1 + 2 * _HEADROOM) * spans / 255)

    def pack(self) -> Floats:
        return np.array([self.low, self.step])

    def encode(self, vectors: Floats) -> Codes:
        steps = np.rint((vectors - self.low) / self.step)
        is_outside = ((steps < 0) | (steps > 255)).any(axis=-1)
        return np.column_stack([steps.clip(0, 255), is_outside]).astype(np.uint8)

    def scan(self, query: Floats) -> Scan:
        length, error = len(self.step), 0.51 * float(np.linalg.norm(self.step))
        return Scan(np.arange(length), query - self.low, self.step, error, True, flag=length)


class RoundedShares:
    """For intersection: every share, rounded up on a square-root scale.

    The distance is the sum of what the query has in excess of the picture, so the excess in the
    query's heaviest bins bounds it, and a scan reads only their columns.
    """

    # Stored shares sum to 1 only within what `Cue.describe` allows and float16 keeps.
    error = 0.002

    def pack(self) -> Floats:
        return np.empty(0)

    def encode(self, vectors: Floats) -> Codes:
        roots: Floats = np.ceil(np.sqrt(vectors, dtype=np.float64) * 255)
        return roots.clip(0, 255).astype(np.uint8)

    def scan(self, query: Floats) -> Scan:
        bins = np.flatnonzero(query > _LIGHTEST_BIN)
        # The query may be any vector that a user passes, so its sum is not taken for granted.
        error = self.error + abs(float(query.sum()) - 1)
        return Scan(bins, query[bins], np.full(len(bins), 1 / 255), error, False)


Coder: TypeAlias = Projection | Rounding | RoundedShares


class Bounds(NamedTuple):
    """A cue's coder, and the codes of a collection's first `rows` rows."""

    coder: Coder
    codes: Codes
    rows: int


def has_bounds(cue: Cue) -> bool:
    """Whether the cue's default comparison can be bounded."""
    columns = default_filter(cue)
    fits = isinstance(columns, slice) if cue.metric == "euclidean" else columns == EVERYTHING
    return cue.ranks and fits


def fit_coder(cue: Cue, sample: Floats) -> Coder:
    """A coder for vectors like those in `sample`."""
    if cue.takes_text:
        return Rounding.fit(sample)
    return Projection.fit(_columns(cue), sample) if cue.metric == "euclidean" else RoundedShares()


def unpack_coder(cue: Cue, packed: Floats) -> Coder:
    """The inverse of a coder's `pack`."""
    if cue.takes_text and packed.shape == (2, cue.length):
        return Rounding(*packed)
    return Projection.unpack(_columns(cue), packed) if packed.size else RoundedShares()


def encode_blocks(coder: Coder, vectors: Floats) -> Codes:
    """The codes of `vectors` in blocks, of which the last is filled up with zeros."""
    codes = np.pad(coder.encode(vectors), ((0, -len(vectors) % BLOCK), (0, 0)))
    return np.ascontiguousarray(codes.reshape(-1, BLOCK, codes.shape[1]).transpose(0, 2, 1))


def _columns(cue: Cue) -> slice:
    columns = default_filter(cue)
    assert isinstance(columns, slice)
    return columns


_BLOCKS_A_THREAD = 24


def add_scans(
    scans: Sequence[tuple[float, Scan, Codes]], start: float, out: Floats, *, compiled: bool
) -> None:
    """Set `out` (blocks, BLOCK) to `start` plus each scan's bounds times its factor."""
    if compiled and scans:
        _add_compiled(scans, start, out)
    else:
        out[:] = start
        for factor, scan, codes in scans:
            for total, block in zip(out, codes, strict=False):
                total += factor * scan.bounds(block)
    for _, scan, codes in scans:
        if scan.flag is not None:
            out[codes[: len(out), scan.flag] > 0] = -np.inf


def _add_compiled(scans: Sequence[tuple[float, Scan, Codes]], start: float, out: Floats) -> None:
    from cisbop.search.kernels import bounds_adder

    add_up = bounds_adder(scans)
    workers = threads.threads_for(len(out), _BLOCKS_A_THREAD)
    # This thread takes the first range, and a longer one, since the others have yet to wake.
    share = (len(out) - _BLOCKS_A_THREAD * 2 // 3) // workers
    edges = [0, *(len(out) - share * later for later in reversed(range(workers)))]
    threads.in_parallel(lambda blocks: add_up(blocks, start, out), map(range, edges, edges[1:]))
