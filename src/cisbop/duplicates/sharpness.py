"""How sharp a picture is, in a figure that compares the frames of one scene."""

import numpy as np
from PIL import Image

from cisbop.arrays import Floats

SHORT_SIDE = 1400
"""The least size at which to look. A slight shake does not show in a smaller picture."""

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_EDGE_SHARE = 0.03


def sharpness(image: Image.Image) -> float:
    """The logarithm of the curvature at the strongest edges, over the picture's contrast.

    Noise is everywhere but weak, so the strongest edges leave it out. A shake blurs only along
    its own direction, so the figure is a mean of logarithms over four directions.
    """
    grey = image.convert("L")
    plane: Floats = np.asarray(grey.reduce(max(1, min(grey.size) // SHORT_SIDE)), np.float32)
    if min(plane.shape) < 8:
        return 0.0
    plane = (plane[:-1, :-1] + plane[1:, :-1] + plane[:-1, 1:] + plane[1:, 1:]) / 4
    strengths = [_strongest(_curvature(plane, *step)) for step in _DIRECTIONS]
    return float(np.log(np.add(strengths, 1e-3)).mean() - np.log(plane.std() + 1))


def _curvature(plane: Floats, down: int, across: int) -> Floats:
    height, width = plane.shape

    def shifted(times: int) -> Floats:
        top, left = 1 + times * down, 1 + times * across
        return plane[top : top + height - 2, left : left + width - 2]

    curvature: Floats = np.abs(shifted(-1) + shifted(1) - 2 * shifted(0))
    return curvature


def _strongest(values: Floats) -> float:
    count = max(1, int(_EDGE_SHARE * values.size))
    return float(np.partition(values, -count, axis=None)[-count:].mean())
