"""What the cues of `look` share: reduced copies, local responses, and ways to sum those up.

Every bin and region here fades into its neighbours. A small change to a picture then moves
a little weight between them, where a hard boundary would move all of it.

A reduced copy keeps the picture's proportions but has a fixed area, so directions are not bent and
a panorama costs about what a square does. Filters drop the border rather than invent pixels.
"""

import math
from functools import lru_cache

import numpy as np
from PIL import Image

from cisbop.arrays import Floats
from cisbop.colour.display import to_dkl, to_luminance
from cisbop.cues.cue import Batch

# Each copy has the area of a square with this side. The finest stays below the working size,
# because the last octave says more about how a file was resized than about what it shows.
_COLOUR_SIDE = 48
_FINE_SIDE, _COARSE_SIDE = 96, 40


def colour_planes(batch: Batch) -> list[Floats]:
    """Each picture's lum, rg and yb in a small copy, shape (3, height, width)."""
    small = (np.asarray(_reduced(Image.fromarray(pixels), _COLOUR_SIDE)) for pixels in batch)
    return [np.moveaxis(to_dkl(pixels, batch.display), -1, 0).copy() for pixels in small]


def luminance_levels(batch: Batch) -> list[tuple[Floats, Floats]]:
    """Each picture's luminance in a fine copy and a coarse one, both smoothed."""
    return [_levels(to_luminance(pixels, batch.display)) for pixels in batch]


def _levels(luminance: Floats) -> tuple[Floats, Floats]:
    fine = _reduced(Image.fromarray(luminance), _FINE_SIDE)
    return blurred(np.asarray(fine)), blurred(np.asarray(_reduced(fine, _COARSE_SIDE)))


def _reduced(image: Image.Image, side: int) -> Image.Image:
    scale = side / math.sqrt(image.width * image.height)
    # With even sides, `block_means` treats a picture and its mirror image alike.
    width, height = (2 * round(length * scale / 2) for length in image.size)
    return image.resize((width, height), Image.Resampling.BILINEAR, reducing_gap=1.25)


def blurred(maps: Floats) -> Floats:
    """Smoothed by (¼, ½, ¼) both ways, less a border of one pixel."""
    for _ in range(2):
        maps = maps[..., 1:, :] + maps[..., :-1, :]
        maps = maps[..., 1:] + maps[..., :-1]
    return maps / 16


def block_means(maps: Floats) -> Floats:
    """The mean of each block of 2×2 pixels."""
    rows = maps[..., :-1:2, :] + maps[..., 1::2, :]
    return (rows[..., :-1:2] + rows[..., 1::2]) / 4


def gradients(maps: Floats) -> tuple[Floats, Floats]:
    """The first derivatives across and down, less a border of one pixel."""
    across = maps[..., 1:-1, 2:] - maps[..., 1:-1, :-2]
    down = maps[..., 2:, 1:-1] - maps[..., :-2, 1:-1]
    return across / 2, down / 2


def second_derivatives(maps: Floats) -> tuple[Floats, Floats]:
    """The second derivatives across and down, less a border of one pixel."""
    twice = 2 * maps[..., 1:-1, 1:-1]
    across = maps[..., 1:-1, 2:] + maps[..., 1:-1, :-2] - twice
    down = maps[..., 2:, 1:-1] + maps[..., :-2, 1:-1] - twice
    return across, down


def structure_tensor(level: Floats) -> Floats:
    """The structure tensor as three maps: energy e, e·cos 2θ and e·sin 2θ, θ being the slope's.

    Doubling the angle lets the two sides of a line add up where their slopes would cancel.
    """
    across, down = gradients(level)
    x, y = across * across, down * down
    return np.array([x + y, x - y, 2 * across * down])


def soft_bins(values: Floats, first: float, last: float, count: int) -> Floats:
    """Each value's part in `count` evenly spaced bins, shape (count, values.size).

    A value is split between the two nearest centres. Past either end, it goes to that end.
    """
    place = (values.ravel() - first) * ((count - 1) / (last - first))
    parts: Floats = place.clip(0, count - 1) - np.arange(count, dtype=np.float32)[:, None]
    np.subtract(1, np.abs(parts, out=parts), out=parts)
    return parts.clip(0, 1, out=parts)


def joint(rows: Floats, columns: Floats) -> Floats:
    """Σ row · column over the points: (m, points) and (n, points) to (m, n)."""
    # For so few rows this is several times as fast as a matrix product, and starts no threads.
    sums: Floats = np.vecdot(rows[:, None], columns)
    return sums


def positions(count: int) -> Floats:
    """The centres of `count` pixels or cells along a side that runs from −½ to ½."""
    return (np.arange(count, dtype=np.float32) + 0.5) / count - 0.5


@lru_cache(maxsize=64)
def window(shape: tuple[int, ...], spread: float) -> Floats:
    """Flattened Gaussian weights that sum to 1, about the centre of a map.

    `spread` is their standard deviation, as a share of each side.
    """
    down, across = (_gaussians(side, 1, spread) for side in shape)
    return np.outer(down, across).ravel()


def grid(maps: Floats, cells: int) -> Floats:
    """Local means in a grid of overlapping cells: (..., height, width) to (..., cells, cells)."""
    down, across = (_gaussians(side, cells, 0.5 / cells) for side in maps.shape[-2:])
    return down @ maps @ across.T


@lru_cache(maxsize=64)
def _gaussians(pixels: int, cells: int, spread: float) -> Floats:
    weights = np.exp(-0.5 * ((positions(pixels) - positions(cells)[:, None]) / spread) ** 2)
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def normalised(vector: Floats, half: float) -> Floats:
    """Divisive normalisation: a vector much longer than `half` ends near length 1.

    Without it, the blandest pictures lie nearest to everything and turn up in every search.
    """
    shortened: Floats = vector / np.sqrt(np.square(vector).sum() + half**2)
    return shortened
