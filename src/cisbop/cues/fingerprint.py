"""The cue fingerprint: a tiny copy of the picture, by which its copies are recognised."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cisbop.arrays import Floats, Pixels
from cisbop.cues.cue import Cue

SIDE = 24
_TINT_SIDE = 4
WHOLE_SPAN = np.array([0, 1], dtype=np.float32)

# JPEG's luma and chroma, since recompression treats the one far better than the other.
TO_YCBCR = np.array(
    [[0.299, 0.587, 0.114], [-0.168736, -0.331264, 0.5], [0.5, -0.418688, -0.081312]],
    dtype=np.float32,
)


class Fingerprints(NamedTuple):
    """Stored vectors (n, length) taken apart. Each picture is squeezed into a square."""

    grey: Floats
    """Luma from 0 to 255, shape (n, 24, 24)."""
    tint: Floats
    """Cb and Cr about 0, shape (n, 2, 4, 4)."""
    aspect: Floats
    """The logarithm of width over height, shape (n,)."""


def unpack(vectors: Floats) -> Fingerprints:
    """The parts of stored vectors, as float32."""
    grey, tint, aspect = np.split(np.asarray(vectors, dtype=np.float32), [SIDE * SIDE, -1], axis=1)
    return Fingerprints(
        grey.reshape(-1, SIDE, SIDE), tint.reshape(-1, 2, _TINT_SIDE, _TINT_SIDE), aspect[:, 0]
    )


def fingerprint(pixels: Pixels) -> Floats:
    """The vector of one picture."""
    height, width, _ = pixels.shape
    rows = _shrinking(height, SIDE) @ pixels.reshape(height, -1).astype(np.float32)
    rows = np.moveaxis(rows.reshape(SIDE, width, 3), 2, 0).astype(np.float64, order="C")
    small = rows.reshape(-1, width) @ _shrinking(width, SIDE).T
    planes = (TO_YCBCR @ small.reshape(3, -1)).reshape(3, SIDE, SIDE)
    tint = _shrinking(SIDE, _TINT_SIDE) @ planes[1:] @ _shrinking(SIDE, _TINT_SIDE).T
    return np.concatenate([planes[0].ravel(), tint.ravel(), [np.log(width / height)]])


@lru_cache(maxsize=256)
def _shrinking(size: int, samples: int) -> Floats:
    """With 15 bits a weight the sums are exact, however many threads share them out."""
    return np.rint(resampling(WHOLE_SPAN, size, samples) * 2**15) / np.float32(2**15)


def resampling(spans: Floats, size: int, samples: int) -> Floats:
    """Matrices (..., samples, size) that take a row of pixels to even samples of spans (..., 2)."""
    start, end = np.moveaxis(spans.astype(np.float32) * size, -1, 0)[..., None, None]
    step = (end - start) / samples
    centres = start + step * (np.arange(samples, dtype=np.float32)[:, None] + 0.5) - 0.5
    offsets = np.abs(np.arange(size, dtype=np.float32) - np.clip(centres, 0, size - 1))
    weights: Floats = np.fmax(np.fmax(step, 1) - offsets, 0)
    weights /= weights @ np.ones((size, 1), dtype=np.float32)
    return weights


FINGERPRINT = Cue(
    "fingerprint",
    SIDE * SIDE + 2 * _TINT_SIDE * _TINT_SIDE + 1,
    lambda batch: [fingerprint(pixels) for pixels in batch],
    version=2,
    title="fingerprint",
    meaning="a tiny copy of the picture, for finding its copies",
    dtype="float16",
    trim=True,
    ranks=False,
)
