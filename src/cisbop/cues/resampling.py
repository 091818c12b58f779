"""Resampling as a matrix product. A *span* is (start, end) along one side, from 0 to 1."""

import numpy as np

from cisbop.arrays import Floats

WHOLE_SPAN = np.array([0, 1], dtype=np.float32)


def resampling(spans: Floats, size: int, samples: int) -> Floats:
    """Matrices (..., samples, size) that take a row of pixels to even samples of spans (..., 2)."""
    start, end = np.moveaxis(spans.astype(np.float32) * size, -1, 0)[..., None, None]
    step = (end - start) / samples
    centres = start + step * (np.arange(samples, dtype=np.float32)[:, None] + 0.5) - 0.5
    offsets = np.abs(np.arange(size, dtype=np.float32) - np.clip(centres, 0, size - 1))
    weights: Floats = np.fmax(np.fmax(step, 1) - offsets, 0)
    weights /= weights @ np.ones((size, 1), dtype=np.float32)
    return weights
