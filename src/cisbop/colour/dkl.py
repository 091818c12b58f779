"""The cone-opponent colour space of Derrington, Krauskopf and Lennie (thesis 4.1)."""

from functools import cache

import numpy as np

from cisbop.arrays import Floats, Pixels
from cisbop.colour.display import Display, transfer_curves

# Smith & Pokorny (1975).
_XYZ_TO_LMS = np.array(
    [
        [0.15514, 0.54312, -0.03286],
        [-0.15514, 0.45684, 0.03286],
        [0.0, 0.0, 0.01608],
    ]
)


@cache
def dkl_matrix(display: Display) -> Floats:
    """The matrix from linear RGB in [0, 1] to (lum, rg, yb).

    lum is in [0, 1]. +rg is reddish: it trades M for L cones at constant luminance.
    +yb is yellowish: it changes the S cones alone.
    """
    to_cones = _XYZ_TO_LMS @ display.to_xyz()
    opponents = np.linalg.solve(to_cones, np.transpose([(1, -1, 0), (0, 0, -1)]))
    axes = np.column_stack([np.ones(3), opponents])
    return np.linalg.inv(axes / np.abs(axes).max(axis=0))


def to_dkl(pixels: Pixels, display: Display) -> Floats:
    """Code values (..., 3) as float32 (lum, rg, yb), shape (..., 3)."""
    if display.gamma == 1:
        return pixels.astype(np.float32) @ (dkl_matrix(display).T / 255).astype(np.float32)
    light = transfer_curves(display.gamma).astype(np.float32)[pixels, np.arange(3)]
    return light @ dkl_matrix(display).T.astype(np.float32)


def to_luminance(pixels: Pixels, display: Display) -> Floats:
    """The first axis of `to_dkl`, in a third of the time."""
    if display.gamma != 1:
        return to_dkl(pixels, display)[..., 0]
    luminance: Floats = pixels.astype(np.float32) @ (dkl_matrix(display)[0] / 255).astype("f4")
    return luminance
