"""The 126 log-polar bins of the Fourier spectrum, and the cue made of them (thesis 4.3).

Bins run from the lowest octave outwards. Each ring starts at the horizontal frequency axis
(vertical stripes) and turns anticlockwise through 180°.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from cisbop.arrays import Floats, Ints, Pixels
from cisbop.colour.display import to_luminance
from cisbop.cues.cue import Batch, Cue

_SIDE = 64
SECTORS = np.array([2, 4, 8, 16, 32, 64])
RING_START = np.cumsum(SECTORS) - SECTORS
_BINS = 126
_ENERGY_FLOOR = 1e-9

_OFFSETS = np.arange(_SIDE) - (_SIDE - 1) / 2
_DISC = (np.hypot(*np.meshgrid(_OFFSETS, _OFFSETS)) <= _SIDE / 2).astype(np.float32)


def central_squares(pictures: Sequence[Pixels]) -> Pixels:
    """The largest square in the middle of each working picture, as (pictures, 64, 64, 3)."""
    return np.array([_central_square(pixels) for pixels in pictures])


def _central_square(pixels: Pixels) -> Image.Image:
    top, left = (length // 2 - _SIDE for length in pixels.shape[:2])
    square = Image.fromarray(pixels[top : top + 2 * _SIDE, left : left + 2 * _SIDE])
    return square.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)


def fourier_bins(luminance: Floats) -> Floats:
    """ln of the mean energy in each bin: (..., 64, 64) to (..., 126)."""
    area = _DISC.sum()
    # Left in, the mean would be cut to the disc's shape and spread into every ring.
    mean = np.einsum("...ij,ij->...", luminance, _DISC / area)[..., None, None]
    spectrum = np.fft.rfft2((luminance - mean) * (_DISC / area))
    order, weights, starts = _binning()
    coefficients = spectrum.reshape(*luminance.shape[:-2], -1)[..., order]
    energy = (coefficients.real**2 + coefficients.imag**2) * weights
    bins: Floats = np.log(np.add.reduceat(energy, starts, axis=-1) + _ENERGY_FLOOR)
    return bins


@cache
def _binning() -> tuple[Ints, Floats, Ints]:
    """The half spectrum's coefficients by bin, their weights, and where each bin starts."""
    across, up = np.meshgrid(np.arange(_SIDE // 2 + 1), -np.fft.fftfreq(_SIDE, 1 / _SIDE))
    radius, angle = np.hypot(across, up).ravel(), np.arctan2(up, across).ravel()
    kept = np.flatnonzero((radius > 0) & (radius <= _SIDE / 2))
    ring = np.ceil(np.log2(radius[kept])).astype(np.intp)
    sector = np.floor(angle[kept] / np.pi * SECTORS[ring] + 0.5).astype(np.intp) % SECTORS[ring]
    bins = RING_START[ring] + sector
    # A coefficient off the first and last columns stands for its mirror image too.
    mirrored = np.where(across.ravel()[kept] % (_SIDE // 2), 2.0, 1.0)
    weights = mirrored / np.bincount(bins, mirrored)[bins]
    order = np.argsort(bins, kind="stable")
    return kept[order], weights[order], np.searchsorted(bins[order], np.arange(_BINS))


def _outer_rings(bins: Floats) -> list[Floats]:
    return np.split(bins, RING_START[1:], axis=-1)[1:]


def _orientation_filter(bins: Floats) -> Floats:
    """64 orientations whatever their frequency or the overall contrast."""
    profile = np.mean([_interpolated(ring) for ring in _outer_rings(bins)], axis=0)
    centred: Floats = profile - profile.mean(axis=-1, keepdims=True)
    return centred


def _interpolated(ring: Floats) -> Floats:
    """Linear interpolation of a ring's sectors to 64."""
    sectors = ring.shape[-1]
    before, sixty_fourths = np.divmod(np.arange(64) * sectors, 64)
    onward = sixty_fourths / 64
    between: Floats = ring[..., before] * (1 - onward) + ring[..., (before + 1) % sectors] * onward
    return between


def _frequency_filter(bins: Floats) -> Floats:
    """ln of the mean energy of five octaves, whatever its orientation."""
    energy = [np.exp(ring).mean(axis=-1) for ring in _outer_rings(bins)]
    log_energy: Floats = np.log(np.stack(energy, axis=-1))
    return log_energy


def _compute(batch: Batch) -> Floats:
    # A few at a time stay in the cache, and still share the cost of each call.
    groups = (central_squares(batch[start : start + 4]) for start in range(0, len(batch), 4))
    return np.concatenate([fourier_bins(to_luminance(group, batch.display)) for group in groups])


FOURIER = Cue(
    "fourier",
    _BINS,
    _compute,
    filters={
        "default": slice(2, None),
        "all": slice(None),
        "orientation": _orientation_filter,
        "frequency": _frequency_filter,
        "low": slice(2, 14),
        "high": slice(14, None),
        "energy": lambda bins: np.exp(bins[..., 2:]),
    },
    title="pattern",
    meaning="how much contrast there is at each scale and direction",
    bins=[f"ring{ring}_angle{angle}" for ring, n in enumerate(SECTORS) for angle in range(n)],
    dtype="float16",
)
