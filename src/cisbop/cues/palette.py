"""The cue palette: a picture as 16 colours with their shares."""

import numpy as np

from cisbop.arrays import Floats, Ints, Pixels
from cisbop.colour import oklab
from cisbop.colour.swatches import Swatch
from cisbop.cues.cue import Cue

COLOURS = 16
_ALIKE = 0.03  # Colours this near, in the units of `oklab`, are shown as one.
_USUALLY_SHOWN, _MOST_SHOWN = 5, 8
_VIVID, _LIGHTNESS, _TOO_COSTLY = 0.16, 0.6, 0.003  # Chosen by eye, on colourful photographs.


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


def main_colours(vector: Floats) -> list[Swatch]:
    """The few colours that sum a picture up, largest first, in whole percents of 100."""
    rows = np.asarray(vector, dtype=np.float64).reshape(COLOURS, 4)
    points, shares = rows[rows[:, 3] > 0, :3].T, rows[rows[:, 3] > 0, 3]
    while len(shares) > 1:
        itself = np.diag(np.full(len(shares), np.inf))
        # Ward's cost on the roots of the shares, which spares a small but distinct accent. Vivid
        # colours weigh more, and shades of one hue are joined before two hues make a grey.
        vividness = 1 + np.square(np.hypot(*points[1:]) / _VIVID)
        inverse = 1 / (np.sqrt(shares) * vividness)
        distances = _squared_distances(points * [[_LIGHTNESS], [1], [1]]) + itself
        costs: Floats = distances / np.add.outer(inverse, inverse)
        if shares.min() < 0.01:
            costs[shares > shares.min()] = np.inf
        elif len(shares) <= _USUALLY_SHOWN:
            costs = _squared_distances(points) + itself
            if costs.min() > _ALIKE**2:
                break
        elif len(shares) <= _MOST_SHOWN and costs.min() > _TOO_COSTLY:
            break
        pair = list(np.unravel_index(costs.argmin(), costs.shape))
        merged = np.average(points[:, pair], axis=1, weights=(shares * vividness)[pair])
        points = np.column_stack([np.delete(points, pair, axis=1), merged])
        shares = np.append(np.delete(shares, pair), shares[pair].sum())
    percents = np.diff(np.rint(100 * np.cumsum(shares) / shares.sum()), prepend=0).tolist()
    colours = np.rint(oklab.to_srgb(points)).astype(int).T.tolist()
    ranked = sorted(zip(percents, colours, strict=True), reverse=True)
    return [Swatch(tuple(colour), percent / 100) for percent, colour in ranked if percent]


PALETTE = Cue(
    "palette",
    4 * COLOURS,
    lambda batch: [signature(pixels).ravel() for pixels in batch],
    title="palette",
    meaning="the main colours and their shares",
    dtype="float16",
    ranks=False,
)
