"""JPEG's view of a picture: 8×8 blocks of 64 frequencies, each rounded to a multiple of its *step*.

The multiples outlast the file. They still show after the picture is saved again as a PNG.
"""

import numpy as np

from cisbop.arrays import Floats, Mask

BLOCK = 8
ROUNDING = 2.0
"""The most that rounding pixels to whole levels moves a coefficient."""

_LEVELS = np.arange(1025)
# Every number lies within rounding of a multiple of a finer step.
_DETECTABLE_STEPS = np.arange(4, 256)
_IS_NEAR_A_MULTIPLE = ((_LEVELS[:, None] + 1) % _DETECTABLE_STEPS <= 2).astype(np.float32)


def _basis() -> Floats:
    waves = np.cos(np.pi * np.outer(np.arange(BLOCK), np.arange(BLOCK) + 0.5) / BLOCK)
    waves /= np.linalg.norm(waves, axis=1, keepdims=True)
    return np.ascontiguousarray(np.kron(waves, waves).T, dtype=np.float32)


_BASIS = _basis()


def blocks(plane: object) -> Floats:
    """The whole blocks of a grey picture, in reading order, as pixels (n, 64)."""
    pixels = np.asarray(plane, dtype=np.float32)
    down, across = (size // BLOCK for size in pixels.shape)
    whole = pixels[: down * BLOCK, : across * BLOCK]
    return whole.reshape(down, BLOCK, across, BLOCK).swapaxes(1, 2).reshape(-1, BLOCK * BLOCK)


def coefficients(plane: object) -> Floats:
    """The discrete cosine transform of each whole block of a grey picture, shape (n, 64)."""
    return (blocks(plane) - 128) @ _BASIS


def rounded(values: Floats, steps: Floats) -> tuple[Floats, Mask]:
    """Decoded coefficients as they were stored, and which blocks no clipping has disturbed."""
    multiples = np.rint(values / steps) * steps
    return multiples, np.abs(values - multiples).max(axis=1) < ROUNDING


def decoded(values: Floats, steps: Floats) -> Floats:
    """The coefficients that blocks (n, 64) would have after being saved with `steps` and read."""
    pixels = np.clip(np.rint(values / steps) * steps @ _BASIS.T, -128, 127)
    again: Floats = pixels @ _BASIS
    return again


def earlier_steps(values: Floats, own_steps: Floats) -> Floats | None:
    """The steps (64,) of a compression that left its multiples in unclipped blocks (n, 64).

    None if there is no trace coarser than the file's `own_steps`. A step of 3 or less cannot be
    detected, and is given as 3.
    """
    levels = np.rint(np.abs(values)).clip(0, _LEVELS[-1]).astype(np.intp)
    counts = np.array([np.bincount(each, minlength=len(_LEVELS)) for each in levels.T], np.float32)
    counts[:, :3] = 0
    totals = counts.sum(axis=1)
    fits = counts @ _IS_NEAR_A_MULTIPLE >= 0.95 * totals[:, None]
    is_found = fits.any(axis=1) & (totals > 0)
    steps = np.full(len(counts), 3.0, dtype=np.float32)
    for frequency in np.flatnonzero(is_found):
        # The divisors of a step fit too, and so may its neighbours.
        largest = _DETECTABLE_STEPS[fits[frequency]][-1]
        multiples = np.fmax(np.rint(_LEVELS / largest), 1)
        weights = counts[frequency] * multiples
        steps[frequency] = np.rint(weights @ _LEVELS / (weights @ multiples))
    # A soft picture has only small values, which fit steps of 4 or 5 by chance.
    if np.count_nonzero((steps >= np.fmax(7, 2 * own_steps)) & (totals >= 10)) < 2:
        return None
    # Where everything was rounded to zero, the step is unknown but large.
    steps[totals == 0] = 2 * steps.max()
    return np.fmax(steps, own_steps)
