"""The cue palette: a picture as 16 colours with their shares, and matching them to a wish."""

from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Floats, Ints, Pixels
from cisbop.colour import oklab
from cisbop.colour.swatches import Swatch, parse_palette
from cisbop.cues.cue import Cue

__all__ = ["PALETTE", "Swatch", "main_colours", "palette_distance", "parse_palette"]

COLOURS = 16

# Distances, in the units of `oklab`.
_REACH = 0.15  # A colour this far from a swatch counts half as that swatch.
_SHARPNESS = 0.1  # The scale on which a colour prefers the nearer of two swatches.
_ALIKE = 0.03  # Colours this near are shown as one.

# What counts against a picture, beside the distance from a swatch to the mean colour found.
_SCATTER = 0.3  # Per unit of distance of the found colours, one by one.
_MISSING = 0.3  # For none of a wanted colour.
_NEAR_MISS = 0.03  # Per unit of distance even so, which orders the pictures that have none.
_EXCESS = 0.1  # For far more than its share.
_UNWANTED = 0.6  # For nothing but an unwanted colour.


def signature(pixels: Pixels) -> Floats:
    """The picture's colours as (lightness, a, b, share), shape (16, 4). Spare rows are zero."""
    points, counts = _occupied_cells(pixels)
    distances = _squared_distances(points)
    # A cell earns a place by being common, or unlike any commoner one: so accents survive.
    gaps = distances.min(axis=1, where=np.tri(len(counts), k=-1, dtype=bool), initial=4.0)
    seeds = np.argsort(-gaps * counts, kind="stable")[:COLOURS]
    nearest = distances[seeds].argmin(axis=0)
    totals = np.bincount(nearest, counts, COLOURS)
    means = [np.bincount(nearest, axis * counts, COLOURS) for axis in points] / np.fmax(totals, 1)
    return np.array([*means, totals / totals.sum()]).T


def _occupied_cells(pixels: Pixels) -> tuple[Floats, Ints]:
    """The mean colour (3, n) and pixel count (n,) in an 8×8×8 grid of RGB, commonest first."""
    step = 3 if min(pixels.shape[:2]) >= 32 else 1
    channels = pixels[step // 2 :: step, step // 2 :: step].transpose(2, 0, 1).reshape(3, -1)
    channels = np.ascontiguousarray(channels)
    red, green, blue = (channels >> 5).astype(np.uint16)
    cells = (red << 6 | green << 3 | blue).astype(np.intp)
    counts = np.bincount(cells)
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    sums = np.array([np.bincount(cells, channel)[order] for channel in channels])
    return oklab.from_srgb(sums / counts[order]), counts[order]


def _squared_distances(points: Floats) -> Floats:
    halves = (points * points).sum(axis=0)[:, None] - points.T @ points
    distances: Floats = halves + halves.T
    return distances


def main_colours(vector: Floats, count: int = 5) -> list[Swatch]:
    """Up to `count` colours that sum a picture up, largest first, in whole percents of 100."""
    rows = np.asarray(vector, dtype=np.float64).reshape(COLOURS, 4)
    points, shares = rows[rows[:, 3] > 0, :3].T, rows[rows[:, 3] > 0, 3]
    while len(shares) > 1:
        distances = _squared_distances(points) + np.diag(np.full(len(shares), np.inf))
        # Ward's cost on the roots of the shares, which spares a small but distinct accent.
        costs: Floats = distances / np.add.outer(shares**-0.5, shares**-0.5)
        if shares.min() < 0.01:
            costs[shares > shares.min()] = np.inf
        elif len(shares) <= count:
            costs = distances
            if distances.min() > _ALIKE**2:
                break
        pair = list(np.unravel_index(costs.argmin(), costs.shape))
        merged = np.average(points[:, pair], axis=1, weights=shares[pair])
        points = np.column_stack([np.delete(points, pair, axis=1), merged])
        shares = np.append(np.delete(shares, pair), shares[pair].sum())
    percents = np.diff(np.rint(100 * np.cumsum(shares) / shares.sum()), prepend=0).tolist()
    colours = np.rint(oklab.to_srgb(points)).astype(int).T.tolist()
    ranked = sorted(zip(percents, colours, strict=True), reverse=True)
    return [Swatch(tuple(colour), percent / 100) for percent, colour in ranked if percent]


def palette_distance(swatches: Sequence[Swatch], vectors: Floats) -> Floats:
    """How far each of the stored `vectors` (n, 64) is from a palette, as float64 (n,).

    Each colour of a picture goes to the swatches near it, or to the free rest. A swatch is
    then judged by how much it got, and by how near that is on average: so a swatch that stands
    for a range of shades, as one taken from a photograph does, is matched by that range.
    """
    stated = np.array([swatch.share is not None for swatch in swatches])
    asked = np.array([swatch.share or 0.0 for swatch in swatches])
    asked[~stated] = max((1 - asked.sum()) / max((~stated).sum(), 1), 0.05)
    targets = oklab.from_srgb(np.transpose([swatch.colour for swatch in swatches]))
    found, error = _apportion(vectors, targets, np.where(asked > 0, asked, 1 / len(asked)))

    # Roots again: an accent of 10% matters more than a sixth as much as a field of 60%.
    weights = np.sqrt(asked) / (np.sqrt(asked).sum() or 1)
    unfilled = _shortfall(sum(found[~stated]), float(asked[~stated].sum() or 1))
    distance = np.zeros(len(vectors))
    for index, share in enumerate(asked.tolist()):
        if share == 0:
            distance += _UNWANTED * np.sqrt(found[index])
            continue
        missing = _shortfall(found[index], share)
        if not stated[index]:  # These are to fill the rest together, in any proportion.
            missing = np.fmax(np.square(missing), unfilled)
        excess = np.square(1 - share / np.fmax(found[index], share)) * stated[index]
        cost = (1 - missing) * np.fmin(error[index], _MISSING) + missing * _MISSING
        distance += weights[index] * (cost + excess * _EXCESS + error[index] * _NEAR_MISS)
    return distance


def _shortfall(found: Floats | int, share: float) -> Floats:
    """From 1 for nothing to 0 for the whole share. Squared, since a little less hardly shows."""
    shortfall: Floats = np.square(np.fmax(1 - found / share, 0))
    return shortfall


def _apportion(vectors: Floats, targets: Floats, appetites: Floats) -> tuple[Floats, Floats]:
    """The share of each picture that each swatch gets, and its error, both (swatches, n).

    All steps are elementwise and all sums run in a fixed order, so that a row's result is the
    same to the last bit in any company.
    """
    colours = vectors.T.astype(np.float32, order="C").reshape(COLOURS, 4, 1, len(vectors))
    centres = targets.astype(np.float32)[..., None]
    appetite = appetites.astype(np.float32)[:, None]
    found, scatter = np.full((2, len(appetites), len(vectors)), 1e-12, dtype=np.float32)
    drift = np.zeros((3, *found.shape), dtype=np.float32)
    for colour in colours:
        offset = colour[:3] - centres
        squared = _squared_length(offset)
        claim = appetite / np.square(np.square(squared + _SHARPNESS**2))
        reach = 1 + np.square(np.square(squared.min(axis=0) / _REACH**2))
        claim *= colour[3] / (reach * sum(claim))
        found += claim
        scatter += claim * squared
        offset *= claim
        drift += offset
    return found, np.sqrt(_squared_length(drift / found)) + _SCATTER * np.sqrt(scatter / found)


def _squared_length(vectors: Floats) -> Floats:
    length: Floats = np.square(vectors[0]) + np.square(vectors[1]) + np.square(vectors[2])
    return length


PALETTE = Cue(
    "palette",
    4 * COLOURS,
    lambda batch: [signature(pixels).ravel() for pixels in batch],
    title="palette",
    meaning="the main colours and their shares",
    dtype="float16",
    ranks=False,
)
