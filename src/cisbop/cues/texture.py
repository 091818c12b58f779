"""The cues texture and lines: what the luminance does about each point, at two scales."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.pooling import (
    block_means,
    blurred,
    gradients,
    joint,
    luminance_levels,
    second_derivatives,
    soft_bins,
    structure_tensor,
    window,
)

SCALES = ("fine", "coarse")
SHAPES = ("lightspot", "lightline", "lightsaddle", "saddle", "darksaddle", "darkline", "darkspot")
PLACES = ("flank", "shoulder", "crest")
UPRIGHT_STEPS, SLANT_STEPS = 5, 3
_SPREAD = 0.4
_HALF_CONTRAST = 0.05
_FAINT_ENERGY = 2.5e-5


def local_shapes(level: Floats) -> Floats:
    """How much there is of each shape, on its flank or on its crest: shape (7, 3).

    The second derivatives tell spots from lines and saddles, whichever way they are turned.
    Their size against the slope's tells the crest of a shape from a plain edge.
    """
    across, down = gradients(level)
    xx, yy = second_derivatives(level)
    twice_xy = (level[2:, 2:] + level[:-2, :-2] - level[2:, :-2] - level[:-2, 2:]) / 2
    hollow = xx + yy
    curvature = hollow**2 + (xx - yy) ** 2 + twice_xy**2 + 1e-20
    energy = curvature + across**2 + down**2
    contrast = np.sqrt(energy).ravel()
    weights = window(energy.shape, _SPREAD) * contrast / (contrast + _HALF_CONTRAST)
    shapes = soft_bins(hollow / np.sqrt(curvature), -1, 1, len(SHAPES))
    places = soft_bins(curvature / energy, 0.65, 0.97, len(PLACES))
    amounts = joint(shapes, places * weights)
    # Half normalised: a faint pattern resembles a bold one, but is not the same.
    shares: Floats = amounts / np.sqrt(amounts.sum() + 1e-4)
    return shares


def _local_directions(level: Floats) -> Floats:
    """The share of neighbourhoods by how upright and how slanted their edges are: shape (5, 3).

    Edges that are faint, or that run every way, count as neither. Left and right slants are one.
    """
    energy, cosine, sine = blurred(block_means(structure_tensor(level)))
    energy += _FAINT_ENERGY
    upright = soft_bins(cosine / energy, -0.9, 0.9, UPRIGHT_STEPS)
    slanted = soft_bins(np.abs(sine) / energy, 0, 0.9, SLANT_STEPS)
    return joint(upright, slanted * window(energy.shape, _SPREAD))


def _by_scale(histogram: Callable[[Floats], Floats], batch: Batch) -> Floats:
    # Square roots make the straight-line distance Hellinger's, which suits histograms.
    histograms = [[*map(histogram, levels)] for levels in batch.shared(luminance_levels)]
    return np.sqrt(histograms).reshape(len(batch), -1)


TEXTURE = Cue(
    "texture",
    len(SCALES) * len(SHAPES) * len(PLACES),
    partial(_by_scale, local_shapes),
    version=2,
    title="texture",
    meaning="whether the detail is made of spots, streaks or edges",
    bins=["_".join(name) for name in product(SCALES, SHAPES, PLACES)],
    dtype="float16",
    trim=True,
)
LINES = Cue(
    "lines",
    len(SCALES) * UPRIGHT_STEPS * SLANT_STEPS,
    partial(_by_scale, _local_directions),
    version=2,
    title="lines",
    meaning="how straight the lines are and which way they run",
    bins=[
        f"{scale}_upright{upright - UPRIGHT_STEPS // 2:+}_slant{slant}"
        for scale, upright, slant in product(SCALES, range(UPRIGHT_STEPS), range(SLANT_STEPS))
    ],
    dtype="float16",
    trim=True,
)
