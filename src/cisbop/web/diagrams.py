"""The numbers behind a picture's colour and Fourier charts (thesis Figs. 2 and 3)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.colour.dkl import dkl_matrix
from cisbop.cues import chroma, fourier

CUES = (chroma.CHROMA, chroma.LUMINANCE, fourier.FOURIER)


@dataclass
class Bin:
    """A bin's share of the pixels, and the colour at its middle."""

    share: float
    hex: str


@dataclass
class Charts:
    """The thesis's bins, in rings from the centre outwards, each ring anticlockwise.

    `colours` starts with grey, and each ring at red. `spectrum` holds ln energy over 180°.
    """

    colours: list[list[Bin]]
    black: float
    white: float
    spectrum: list[list[float]]


def charts(vectors: Mapping[str, Floats], display: Display) -> Charts:
    """From a picture's vectors of `CUES`."""
    shares, luminances, spectrum = (vectors[cue.name] for cue in CUES)
    bins = list(map(Bin, shares.tolist(), _bin_colours(luminances, display)))
    rings = [bins[start:][:n] for start, n in zip(chroma.RING_START, chroma.SECTORS, strict=True)]
    return Charts(
        colours=rings[::-1],
        black=float(shares[chroma.BLACK]),
        white=float(shares[chroma.WHITE]),
        spectrum=[ring.tolist() for ring in np.split(spectrum, fourier.RING_START[1:])],
    )


def _bin_colours(luminances: Floats, display: Display) -> list[str]:
    """The middle of each bin but black and white, at the mean luminance of its pixels."""
    middles = np.concatenate(
        [
            0.7 * 0.5**ring * np.exp(2j * np.pi * (np.arange(sectors) + 0.5) / sectors)
            for ring, sectors in enumerate(chroma.SECTORS)
        ]
    )
    middles[chroma.GREY] = 0
    dkl = np.column_stack([luminances[: len(middles)], middles.real, middles.imag])
    light = np.clip(dkl @ np.linalg.inv(dkl_matrix(display)).T, 0, 1)
    codes = np.interp(light, display.light(), np.arange(256)).round().astype(np.uint8)
    return ["#" + code.tobytes().hex() for code in codes]
