"""The statistics that papers report of their stimuli, taken from all of a picture's pixels."""

import numpy as np
from PIL import Image

from cisbop.arrays import Floats, Pixels
from cisbop.colour.display import Display, to_dkl, to_luminance

STATISTICS = ("mean-luminance", "contrast", "mean-saturation", "spectral-slope")

_STRIP_PIXELS = 1 << 20
_LARGEST_SPECTRUM = 1024
_LOWEST_CYCLES = 2
_BANDS_AN_OCTAVE = 3
# Luminances are float32, so a plain picture still varies by about this much.
_FLAT = 1e-6


def image_statistics(pixels: Pixels, display: Display) -> Floats:
    """The values of `STATISTICS` for code values (height, width, 3).

    Luminance runs from 0 to 1, and RMS contrast is its standard deviation (Peli 1990).
    Saturation is the distance from grey in DKL space.
    """
    sums = np.zeros(3)
    for strip in np.array_split(pixels, min(len(pixels), 1 + pixels.size // 3 // _STRIP_PIXELS)):
        luminance, rg, yb = to_dkl(strip.reshape(-1, 3), display).T.astype(np.float64)
        sums += luminance.sum(), (luminance**2).sum(), np.hypot(rg, yb).sum()
    mean, mean_square, saturation = sums / (pixels.size // 3)
    contrast = max(mean_square - mean**2, 0) ** 0.5
    slope = spectral_slope(_central_square(pixels, display))
    return np.array([mean, contrast, saturation, slope])


def spectral_slope(luminance: Floats) -> float:
    """The slope of log amplitude over log frequency in a square: near −1 for natural scenes.

    The line is fitted to bands a third of an octave wide, from 2 cycles a picture to a quarter of
    a cycle a pixel. Above that, blur and compression take over. It is NaN for a plain picture.
    """
    side = len(luminance)
    if side < 8 * _LOWEST_CYCLES or np.ptp(luminance) < _FLAT:
        return np.nan
    # Without a window, the picture's edges would add a spectrum of their own.
    window = np.outer(*[np.hanning(side)] * 2)
    amplitude = np.abs(np.fft.rfft2((luminance - np.average(luminance, weights=window)) * window))
    cycles = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * side
    fitted = (cycles >= _LOWEST_CYCLES) & (cycles <= side / 4)
    octaves = np.log2(cycles[fitted])
    band = np.unique((octaves * _BANDS_AN_OCTAVE).astype(np.intp), return_inverse=True)[1]
    x, mean_amplitude = (
        np.bincount(band, values) / np.bincount(band) for values in (octaves, amplitude[fitted])
    )
    return float(np.polyfit(x, np.log2(mean_amplitude), 1)[0]) if mean_amplitude.all() else np.nan


def _central_square(pixels: Pixels, display: Display) -> Floats:
    """Its luminance, reduced if it is very large."""
    side = min(pixels.shape[:2])
    top, left = (np.array(pixels.shape[:2]) - side) // 2
    strips = np.array_split(
        pixels[top : top + side, left : left + side], 1 + side**2 // _STRIP_PIXELS
    )
    square = Image.fromarray(np.vstack([to_luminance(strip, display) for strip in strips]))
    reduced = square.resize((min(side, _LARGEST_SPECTRUM),) * 2, Image.Resampling.LANCZOS)
    return np.asarray(reduced, dtype=np.float64)
