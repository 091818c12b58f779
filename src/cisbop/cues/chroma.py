"""The 129 log-polar colour bins, and the cues chroma and luminance (thesis 4.2).

Bins run from the most saturated ring inwards, each ring anticlockwise from +rg.
Grey, black and white come last.
"""

from functools import cache

import numpy as np

from cisbop.arrays import Floats, Ints, Pixels
from cisbop.colour.display import Display, dkl_matrix, to_dkl
from cisbop.cues.cue import Batch, Cue

SECTORS = np.array([64, 32, 16, 8, 4, 2, 1])
RING_START = np.cumsum(SECTORS) - SECTORS
GREY, BLACK, WHITE = 126, 127, 128
_BINS = 129
_DARKEST, _BRIGHTEST = 0.05, 0.95
_BIN_NAMES = (
    *(f"ring{ring}_hue{hue}" for ring, hues in enumerate(SECTORS[:-1]) for hue in range(hues)),
    *("grey", "black", "white"),
)


def _chromatic_bin(rg: Floats, yb: Floats) -> Ints:
    """The bin, 0 to 126, of each point of the chromaticity plane."""
    squared_saturation = np.clip(rg * rg + yb * yb, 4.0**-6, 1)
    ring = (np.log2(squared_saturation) / -2).astype(np.int8)
    sectors = np.int8(64) >> ring
    sector = np.floor(np.arctan2(yb, rg) / (2 * np.pi) * sectors).astype(np.int8) & (sectors - 1)
    bins: Ints = RING_START[ring] + sector
    return bins


def colour_bins(pixels: Pixels, display: Display) -> tuple[Ints, Floats]:
    """The bin and the luminance of each pixel, flattened."""
    codes = pixels.reshape(-1, 3)
    cell, code_luminance = _cell_and_luminance(display) @ codes.astype(np.float32).T
    if display.gamma != 1:
        luminance, rg, yb = to_dkl(codes, display).T
        bins = _chromatic_bin(rg, yb)
    else:
        luminance, bins = code_luminance, _bins_of_cells(cell.astype(np.intp), display)
    bins[code_luminance < _DARKEST] = BLACK
    bins[code_luminance > _BRIGHTEST] = WHITE
    return bins, luminance


# Without a transfer curve, adding grey changes neither rg nor yb. So a colour's bin follows from
# R−G and B−G, which name one of 511 × 511 cells: 511 (R−G) + (B−G), negative for half of them.
_SIDE, _UNKNOWN = 511, 255


@cache
def _cell_and_luminance(display: Display) -> Floats:
    return np.array([(_SIDE, -_SIDE - 1, 1), dkl_matrix(display)[0] / 255], dtype=np.float32)


@cache
def _bin_table(display: Display) -> Ints:
    """The bins of the cells met so far. The negative cells are at the end, where indexing looks."""
    return np.full(_SIDE**2, _UNKNOWN, np.uint8)


def _bins_of_cells(cells: Ints, display: Display) -> Ints:
    """Filling the whole table would take longer than a search by one picture."""
    table = _bin_table(display)
    bins: Ints = table[cells]
    if bins.max() == _UNKNOWN:
        new = cells[bins == _UNKNOWN]
        red, blue = (np.array(np.divmod(new + _SIDE**2 // 2, _SIDE)) - 255) / 255
        table[new] = _chromatic_bin(*(r * red + b * blue for r, _, b in dkl_matrix(display)[1:]))
        bins = table[cells]
    return bins


# More than any picture's summed luminance, so that one pass tallies both pixels and luminance.
_ONE_PIXEL = 2.0**19


def _histograms(batch: Batch) -> tuple[Floats, Floats]:
    """Each bin's share of the pixels and their mean luminance (0 if none), as (pictures, 129)."""
    tallies = np.empty((len(batch), _BINS))
    for tally, pixels in zip(tallies, batch, strict=True):
        bins, luminance = colour_bins(pixels, batch.display)
        tally[:] = np.bincount(bins, np.add(luminance, _ONE_PIXEL, dtype=np.float64), _BINS)
    counts, sums = np.divmod(tallies, _ONE_PIXEL)
    return counts / counts.sum(axis=1, keepdims=True), sums / np.maximum(counts, 1)


def hue_filter(shares: Floats) -> Floats:
    """64 hues whatever their saturation, then one bin for grey, black and white."""
    hues = sum(
        np.repeat(shares[..., start : start + sectors], 64 // sectors, axis=-1) * (sectors / 64)
        for start, sectors in zip(RING_START[:-1], SECTORS[:-1], strict=True)
    )
    return np.concatenate([hues, shares[..., GREY:].sum(axis=-1, keepdims=True)], axis=-1)


def saturation_filter(shares: Floats) -> Floats:
    """The seven rings whatever their hue, then black and white."""
    return np.add.reduceat(shares, [*RING_START, BLACK, WHITE], axis=-1)


CHROMA = Cue(
    "chroma",
    _BINS,
    lambda batch: batch.shared(_histograms)[0],
    metric="intersection",
    filters={"hue": hue_filter, "saturation": saturation_filter},
    title="colour",
    meaning="how much there is of each colour",
    bins=_BIN_NAMES,
    dtype="float16",
)
LUMINANCE = Cue(
    "luminance",
    _BINS,
    lambda batch: batch.shared(_histograms)[1],
    title="brightness",
    meaning="how light each colour is",
    bins=_BIN_NAMES,
    dtype="float16",
)
