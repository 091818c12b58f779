"""Compact codes from which a cue's distance can be bounded from below (thesis 5).

Codes are bytes, laid out (blocks, numbers, rows in a block), so that a scan reads runs of one
number and new rows touch only the last block. Any parameters give valid bounds: they only get
looser as a collection drifts from the sample that they were fitted on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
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
_COMPONENTS, _VARIANCE = (15, 23, 31, 63, 127), 0.84
_LIGHTEST_BIN = 0.005

Codes: TypeAlias = NDArray[np.uint8]


class Form(IntEnum):
    """What a code c adds to a row's sum, given its two factors a and b."""

    SQUARES = 0
    """(c · b − a)². The distance is the root of the sum."""
    EXCESS = 1
    """max(a − (c · b)², 0). The distance is the sum."""
    PRODUCTS = 2
    """Its low four bits times a, and its high ones times b. The distance is the sum's root."""


class Scan(NamedTuple):
    """How codes bound one query's distance in one cue: by a sum, or its root, less `error`."""

    numbers: Ints
    """Which of each row's codes to read."""
    a: Floats
    b: Floats
    form: Form
    error: float = 0
    start: float = 0
    """What the sum begins with."""
    flag: int | None = None
    """Which of a row's codes is not 0 if the others say nothing about that row."""

    def bounds(self, block: Codes) -> Floats:
        """For each row of one block."""
        codes, a, b = block[self.numbers], self.a.astype(np.float32), self.b.astype(np.float32)
        if self.form is Form.SQUARES:
            distances = np.sqrt(np.square(codes * b[:, None] - a[:, None]).sum(axis=0))
        elif self.form is Form.EXCESS:
            distances = np.maximum(a[:, None] - np.square(codes * b[:, None]), 0).sum(axis=0)
        else:
            sums = np.einsum("i,ij", a, codes & 15) + np.einsum("i,ij", b, codes >> 4)
            distances = np.sqrt(np.maximum(sums + self.start, 0))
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
        centre, variances, axes = _principal_axes(seen)
        enough = (n for n in _COMPONENTS if variances[:n].sum() >= _VARIANCE * variances.sum())
        axes = axes[: next(enough, _COMPONENTS[-1])]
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
        return Scan(
            np.arange(len(self.step)), self._in_box(query), self.step, Form.SQUARES, self.error
        )

    def _in_box(self, vectors: Floats) -> Floats:
        """Summaries, measured from the box's lowest corner."""
        summaries = _summarise(vectors[..., self.columns], self.centre, self.axes)
        return np.minimum(np.maximum(summaries - self.low, 0), 255 * self.step)


def _principal_axes(sample: Floats) -> tuple[Floats, Floats, Floats]:
    """The centre, and the variance along each axis with those axes as rows, the largest first."""
    centre = sample.mean(axis=0)
    variances, directions = np.linalg.eigh((sample - centre).T @ (sample - centre))
    return centre, variances[::-1], directions.T[::-1]


def _summarise(vectors: Floats, centre: Floats, axes: Floats) -> Floats:
    centred = np.subtract(vectors, centre, dtype=np.float64)
    components = centred @ axes.T
    rest = np.sqrt(np.abs(np.vecdot(centred, centred) - np.vecdot(components, components)))
    return np.concatenate([components, rest[..., None]], axis=-1)


# A `Rounding` gives a byte to each of so many components, and four bits to each of the others.
_LEADING = 128
# The standard deviations that those cover on each side. The few numbers beyond them are clipped.
_LEADING_REACH, _REST_REACH = 5, 2.7


@dataclass(frozen=True)
class Rounding:
    """For Euclidean distance from a text as well as a picture: all principal components, rounded.

    A text lies mostly outside the leading components, so a `Projection` would rule nothing out.
    Here |q − x|² = |q|² + |x|² − 2 q · x, where rounding x by e changes the product by at most
    |q| |e|. For a picture the other components need not be read, as their length bounds their part.

    A row's codes are its components, and then four lengths: |x|², rounded down; and rounded up,
    those of the leading components' error, of the others, and of the others' error. The last code
    flags the few rows whose lengths exceed a byte.
    """

    centre: Floats
    axes: Floats
    low: Floats
    step: Floats
    length_steps: Floats

    @classmethod
    def fit(cls, sample: Floats) -> "Rounding":
        # The last axes avoid the rows that they are fitted on, so other rows give the spreads.
        seen = sample.astype(np.float64)
        centre, _, axes = _principal_axes(np.delete(seen, slice(None, None, 4), axis=0))
        components = (seen[::4] - centre) @ axes.T
        spreads = np.sqrt(np.square(components).mean(axis=0)) + 1e-6 * (np.abs(seen).max() + 1e-6)
        reach = np.where(np.arange(len(axes)) < _LEADING, _LEADING_REACH, _REST_REACH) * spreads
        coder = cls(centre, axes, -reach, 2 * reach / _highest_codes(len(axes)), np.ones(4))
        lengths = coder._rounded(components)[1].max(axis=0)
        return replace(coder, length_steps=np.fmax(lengths, 1e-12) * [1.5, 10, 2, 4] / 255)

    @classmethod
    def unpack(cls, packed: Floats) -> "Rounding":
        return cls(packed[0], packed[4:], packed[1], packed[2], packed[3, :4])

    def pack(self) -> Floats:
        lengths = np.resize(self.length_steps, len(self.centre))
        return np.vstack([self.centre, self.low, self.step, lengths, self.axes])

    def encode(self, vectors: Floats) -> Codes:
        steps, lengths = self._rounded((vectors - self.centre) @ self.axes.T)
        leading, rest = np.split(steps, [_LEADING], axis=1)
        square, lengths = np.split(lengths / self.length_steps, [1], axis=1)
        codes = [leading, rest[:, ::2] + 16 * rest[:, 1::2], square, np.ceil(lengths)]
        return np.column_stack([*codes, lengths.max(axis=1) > 255]).clip(0, 255).astype(np.uint8)

    def scan(self, query: Floats) -> Scan:
        # A matrix product would leave NumPy's threads spinning on the cores that the scan needs.
        components = np.vecdot(self.axes, query - self.centre)
        leading, rest = map(np.linalg.norm, np.split(components, [_LEADING]))
        of_lengths = self.length_steps * [1, -2 * leading, -2 * rest, -2 * rest]
        # A query whose other components are longer than any picture's needs them read.
        is_far = rest > 255 / 2 * self.length_steps[2]
        of_lengths[2 if is_far else 3] = 0
        read = len(components) if is_far else _LEADING
        of_leading, of_rest = np.split(-2 * (components * self.step)[:read], [_LEADING])
        a = np.r_[of_leading, of_rest[::2], of_lengths]
        b = np.r_[16 * of_leading, of_rest[1::2], 16 * of_lengths]
        start = components @ components - 2 * components[:read] @ self.low[:read]
        first = (len(components) + _LEADING) // 2
        numbers = np.r_[: len(a) - 4, first : first + 4]
        # This covers sums that are taken in float32.
        margin = 1e-5 * (abs(start) + 15 * np.abs([a, b]).sum())
        return Scan(numbers, a, b, Form.PRODUCTS, start=start - margin, flag=first + 4)

    def _rounded(self, components: Floats) -> tuple[Floats, Floats]:
        """Each component in whole steps, and each row's four lengths."""
        steps = np.rint((components - self.low) / self.step)
        steps = steps.clip(0, _highest_codes(len(self.step)))
        errors = np.split(steps * self.step + self.low - components, [_LEADING], axis=1)
        parts = errors[0], components[:, _LEADING:], errors[1]
        lengths = (np.sqrt(np.vecdot(each, each)) for each in parts)
        return steps, np.column_stack([np.vecdot(components, components), *lengths])


def _highest_codes(length: int) -> Ints:
    return np.where(np.arange(length) < _LEADING, 255, 15)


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
        return Scan(bins, query[bins], np.full(len(bins), 1 / 255), Form.EXCESS, error)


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
    if cue.name == "words":
        return Rounding.fit(sample)
    return Projection.fit(_columns(cue), sample) if cue.metric == "euclidean" else RoundedShares()


def unpack_coder(cue: Cue, packed: Floats) -> Coder:
    """The inverse of a coder's `pack`."""
    if cue.name == "words":
        return Rounding.unpack(packed)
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
    scans: Sequence[tuple[float, Scan, Codes]],
    start: float,
    out: Floats,
    *,
    compiled: bool,
    squared: bool = False,
) -> None:
    """Set `out` (blocks, BLOCK) to `start` plus each scan's bounds, or squares, times a factor."""
    if compiled and scans:
        _add_compiled(scans, start, squared, out)
    else:
        out[:] = start
        for factor, scan, codes in scans:
            for total, block in zip(out, codes, strict=False):
                total += factor * scan.bounds(block) ** (1 + squared)
    for _, scan, codes in scans:
        if scan.flag is not None:
            out[codes[: len(out), scan.flag] > 0] = -np.inf


def _add_compiled(
    scans: Sequence[tuple[float, Scan, Codes]], start: float, squared: bool, out: Floats
) -> None:
    from cisbop.search.kernels import bounds_adder

    add_up = bounds_adder(scans, squared)
    workers = threads.threads_for(len(out), _BLOCKS_A_THREAD)
    # This thread takes the first range, and a longer one, since the others have yet to wake.
    share = (len(out) - _BLOCKS_A_THREAD * 2 // 3) // workers
    edges = [0, *(len(out) - share * later for later in reversed(range(workers)))]
    threads.in_parallel(lambda blocks: add_up(blocks, start, out), map(range, edges, edges[1:]))
