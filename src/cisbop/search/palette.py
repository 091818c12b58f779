"""The part of a query that asks for colours: how far a picture's are from a palette.

Each colour of a picture goes to the wanted swatches near it, to a ban, or to the free rest. A
swatch is then judged by how much it got, and by how near that is on average: so a swatch that
stands for a range of shades, as one taken from a photograph does, is matched by that range.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cisbop.arrays import Floats
from cisbop.colour import oklab
from cisbop.colour.swatches import Swatch, parse_palette
from cisbop.cues.palette import COLOURS, PALETTE
from cisbop.search.collection import Collection
from cisbop.search.parts import BoundedPart, in_chunks

# Distances, in the units of `oklab`.
REACH = 0.15  # A colour this far from a swatch counts half as that swatch.
SHARPNESS = 0.1  # The scale on which a colour prefers the nearer of two swatches.
FAR = 10.0  # The squared distance to the nearest of no swatches.
BAN_RAMP = 4  # How quickly a colour goes to a ban once that is the nearest swatch.
TINY = 1e-12

# What counts against a picture, beside the distance from a swatch to the mean colour found.
SCATTER = 0.3  # Per unit of distance of the found colours, one by one.
MISSING = 0.3  # For none of a wanted colour.
NEAR_MISS = 0.03  # Per unit of distance even so, which orders the pictures that have none.
EXCESS = 0.1  # For far more than its share.
BANNED = 0.6  # For nothing but banned colours.


class PaletteTarget(NamedTuple):
    """A palette as float32 arrays, with the wanted swatches apart from the banned ones."""

    wanted: Floats
    """Points in `oklab`, shape (3, wanted)."""
    shares: Floats
    is_stated: NDArray[np.bool_]
    """False for a swatch without a share. Those are to fill the rest together."""
    weights: Floats
    banned: Floats
    """Points in `oklab`, shape (3, bans)."""

    @classmethod
    def of(cls, swatches: Sequence[Swatch]) -> "PaletteTarget":
        is_stated = np.array([swatch.share is not None for swatch in swatches])
        shares = np.array([swatch.share or 0.0 for swatch in swatches], np.float32)
        shares[~is_stated] = max((1 - shares.sum()) / max((~is_stated).sum(), 1), 0.05)
        points = oklab.from_srgb(np.transpose([swatch.colour for swatch in swatches]))
        is_wanted = shares > 0
        wanted, banned = (points[:, some].astype("f4", "C") for some in (is_wanted, ~is_wanted))
        # By roots, an accent of 10% matters more than a sixth as much as a field of 60%.
        roots = np.sqrt(shares[is_wanted])
        return cls(wanted, shares[is_wanted], is_stated[is_wanted], roots / roots.sum(), banned)


def palette_distance(target: PaletteTarget, vectors: Floats) -> Floats:
    """How far each of the stored `vectors` (n, 64) is from a palette, as float64 (n,)."""
    found, error, banned = _apportion(target, vectors)
    rest = ~target.is_stated
    unfilled = _shortfall(sum(found[rest]), float(target.shares[rest].sum() or 1))
    distance: Floats = BANNED * np.sqrt(banned, dtype=np.float64)
    for index, share in enumerate(target.shares.tolist()):
        missing = _shortfall(found[index], share)
        if rest[index]:
            missing = np.fmax(np.square(missing), unfilled)
        excess = np.square(1 - share / np.fmax(found[index], share)) * target.is_stated[index]
        cost = (1 - missing) * np.fmin(error[index], MISSING) + missing * MISSING
        distance += target.weights[index] * (cost + excess * EXCESS + error[index] * NEAR_MISS)
    return distance


def _shortfall(found: Floats | int, share: float) -> Floats:
    """From 1 for nothing to 0 for the whole share. Squared, since a little less hardly shows."""
    shortfall: Floats = np.square(np.fmax(1 - found / share, 0))
    return shortfall


def _apportion(target: PaletteTarget, vectors: Floats) -> tuple[Floats, Floats, Floats]:
    """Each wanted swatch's share of each picture and its error (wanted, n), and the bans' (n,).

    All steps are elementwise and all sums run in a fixed order, so that a row's result is the
    same to the last bit whichever rows are measured with it.
    """
    colours = vectors.T.astype(np.float32, order="C").reshape(COLOURS, 4, 1, len(vectors))
    found, scatter = np.full((2, len(target.shares), len(vectors)), TINY, dtype=np.float32)
    drift = np.zeros((3, *found.shape), dtype=np.float32)
    banned = np.zeros(len(vectors), dtype=np.float32)
    for colour in colours:
        offset, share = colour[:3] - target.wanted[..., None], colour[3, 0]
        squared = _squared_length(offset)
        to_wanted = squared.min(axis=0, initial=FAR)
        if target.banned.size:
            to_ban = _squared_length(colour[:3] - target.banned[..., None]).min(axis=0)
            # Only a colour that is nearer to a ban than to any wanted swatch goes to the ban.
            lost = np.clip(BAN_RAMP * (to_wanted - to_ban) / (to_wanted + to_ban + TINY), 0, 1)
            banned += share * lost / (1 + _fourth_power(np.square(to_ban / REACH**2)))
            share = share * (1 - lost)
        claim = target.shares[:, None] / _fourth_power(squared + SHARPNESS**2)
        claim *= share / ((1 + _fourth_power(to_wanted / REACH**2)) * sum(claim, TINY))
        found += claim
        scatter += claim * squared
        offset *= claim
        drift += offset
    error = np.sqrt(_squared_length(drift / found)) + SCATTER * np.sqrt(scatter / found)
    return found, error, banned


def _fourth_power(values: Floats) -> Floats:
    power: Floats = np.square(np.square(values))
    return power


def _squared_length(vectors: Floats) -> Floats:
    length: Floats = np.square(vectors[0]) + np.square(vectors[1]) + np.square(vectors[2])
    return length


# From this many rows times swatches, NumPy takes longer than loading Numba for one search does.
_KERNEL_PAYS = 3_000_000


class PalettePart(BoundedPart):
    """How far each picture's main colours are from a palette such as ``teal=60,red=0``."""

    def __init__(self, collection: Collection, palette: str, weight: float, compiled: bool) -> None:
        swatches = parse_palette(palette)
        self._target = PaletteTarget.of(swatches)
        self.is_compiled = compiled or len(swatches) * len(collection) >= _KERNEL_PAYS
        measure = in_chunks(partial(palette_distance, self._target))
        super().__init__("palette", collection, PALETTE.name, measure, weight)

    def bound_distances(self, vectors: Floats, out: Floats) -> None:
        from cisbop.search.palette_bounds import bound_distances

        bound_distances(self._target, vectors, out)


PART = PalettePart
