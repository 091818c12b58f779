"""Ways to sum a map of local responses into a few steady numbers.

Every bin and region here fades into its neighbours. A small change to a picture then moves
a little weight between them, where a hard boundary would move all of it.
"""

from functools import lru_cache

import numpy as np

from cisbop.arrays import Floats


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
