"""Compact codes from which a cue's distance can be bounded from below (thesis 5).

Codes are bytes, laid out (blocks, numbers, rows in a block), so that a scan reads runs of one
number and new rows append as whole blocks. Any parameters give valid bounds: they only get
looser as a collection drifts from the sample that they were fitted on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cisbop.search.terms import EVERYTHING, default_filter
from cisbop.vision.arrays import Floats, Ints
from cisbop.vision.cue import Cue

BLOCK = 1024
COMPONENTS = 31
HEAVY_BINS = 32

Codes: TypeAlias = NDArray[np.uint8]
Single: TypeAlias = np.float32
Scan: TypeAlias = Callable[[Codes, Floats], None]
"""Adds a multiple of each row's lower bound to an array (blocks, BLOCK)."""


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
        axes = np.linalg.eigh((seen - centre).T @ (seen - centre))[1].T[::-1][:COMPONENTS]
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
        return np.rint(self._in_steps(vectors)).astype(np.uint8)

    def scan(self, query: Floats, factor: float, compiled: bool) -> Scan:
        place, weights = self._in_steps(query).astype(np.float32), self._weights
        error, multiple = np.float32(self.error), np.float32(factor)
        if compiled:
            from cisbop.search.kernels import add_projection_bounds as add
        else:
            add = _add_projection_bounds
        return lambda codes, out: add(codes, place, weights, error, multiple, out)

    @cached_property
    def _weights(self) -> Floats:
        return (self.step**2).astype(np.float32)

    def _in_steps(self, vectors: Floats) -> Floats:
        summaries = _summarise(vectors[..., self.columns], self.centre, self.axes)
        return np.minimum(np.maximum((summaries - self.low) / self.step, 0), 255)


def _summarise(vectors: Floats, centre: Floats, axes: Floats) -> Floats:
    centred = np.subtract(vectors, centre, dtype=np.float64)
    components = centred @ axes.T
    rest = np.sqrt(np.abs(np.vecdot(centred, centred) - np.vecdot(components, components)))
    return np.concatenate([components, rest[..., None]], axis=-1)


def _add_projection_bounds(
    codes: Codes, place: Floats, weights: Floats, error: Single, factor: Single, out: Floats
) -> None:
    for block, total in zip(codes, out, strict=True):
        apart = block - place[:, None]
        total += factor * np.maximum(np.sqrt(weights @ np.square(apart, out=apart)) - error, 0)


class Columns:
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

    def scan(self, query: Floats, factor: float, compiled: bool) -> Scan:
        bins = np.argsort(query)[: -HEAVY_BINS - 1 : -1]
        bins = bins[query[bins] > 0.002]
        shares = (query[bins] * 255**2).astype(np.uint16)
        # The query may be any vector that a user passes, so its sum is not taken for granted.
        error = np.float32((self.error + abs(query.sum() - 1)) * 255**2)
        multiple = np.float32(factor / 255**2)
        if compiled:
            from cisbop.search.kernels import add_column_bounds as add
        else:
            add = _add_column_bounds
        return lambda codes, out: add(codes, bins, shares, error, multiple, out)


def _add_column_bounds(
    codes: Codes, bins: Ints, shares: Ints, error: Single, factor: Single, out: Floats
) -> None:
    for block, total in zip(codes, out, strict=True):
        shared = np.minimum(np.square(block[bins], dtype=np.uint16), shares[:, None])
        excess = (shares.sum() - shared.sum(axis=0)).astype(np.float32)
        total += factor * np.maximum(excess - error, 0)


Coder: TypeAlias = Projection | Columns


class Bounds(NamedTuple):
    """A cue's coder, and the codes of a collection's first whole blocks."""

    coder: Coder
    codes: Codes


def has_bounds(cue: Cue) -> bool:
    """Whether the cue's default comparison can be bounded."""
    columns = default_filter(cue)
    fits = isinstance(columns, slice) if cue.metric == "euclidean" else columns == EVERYTHING
    return cue.ranks and fits


def fit_coder(cue: Cue, sample: Floats) -> Coder:
    """A coder for vectors like those in `sample`."""
    return Projection.fit(_columns(cue), sample) if cue.metric == "euclidean" else Columns()


def unpack_coder(cue: Cue, packed: Floats) -> Coder:
    """The inverse of a coder's `pack`."""
    return Projection.unpack(_columns(cue), packed) if packed.size else Columns()


def encode_blocks(coder: Coder, vectors: Floats) -> Codes:
    """The codes of as many whole blocks as `vectors` fill, which is at least one."""
    blocks = len(vectors) // BLOCK
    codes = coder.encode(vectors[: blocks * BLOCK]).reshape(blocks, BLOCK, -1)
    return np.ascontiguousarray(codes.transpose(0, 2, 1))


def _columns(cue: Cue) -> slice:
    columns = default_filter(cue)
    assert isinstance(columns, slice)
    return columns
