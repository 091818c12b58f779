"""Lining one picture up with another, by turns and windows.

A *span* is (start, end) along one side, from 0 to 1. A *window* is a span down and a span across,
shape (2, 2). A *turn* is one of the eight turns and mirrorings, where 0 changes nothing.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cisbop.arrays import Floats
from cisbop.cues.resampling import WHOLE_SPAN, resampling

Number = TypeVar("Number", bound=np.generic)

WHOLE = np.array([WHOLE_SPAN, WHOLE_SPAN])
TURNS = 8
MOST_GAIN = 1.4
"""The ratio of contrasts past which one picture is an edit, or another exposure."""
_TRANSPOSES = [
    *(Image.Transpose.FLIP_LEFT_RIGHT, Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.ROTATE_180),
    *(Image.Transpose.TRANSPOSE, Image.Transpose.ROTATE_270, Image.Transpose.ROTATE_90),
    Image.Transpose.TRANSVERSE,
]


def turned(planes: NDArray[Number], turn: int) -> NDArray[Number]:
    """A view of (..., height, width) after a turn. Turns from 4 on swap the two sides."""
    planes = planes.swapaxes(-1, -2) if turn & 4 else planes
    return planes[..., :: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]


def turned_image(image: Image.Image, turn: int) -> Image.Image:
    """`image` after a turn."""
    return image.transpose(_TRANSPOSES[turn - 1]) if turn else image


def is_crop(window: Floats) -> bool:
    """Whether a window leaves out more of a side than rounding would."""
    return bool(np.diff(window).min() < 0.985)


def cut(planes: Floats, windows: Floats, shape: tuple[int, ...]) -> Floats:
    """The `windows` (..., 2, 2) of `planes` (..., height, width), resampled to `shape`."""
    down = resampling(windows[..., 0, :], planes.shape[-2], shape[-2])
    across = resampling(windows[..., 1, :], planes.shape[-1], shape[-1])
    return down @ planes @ across.swapaxes(-1, -2)


def align(wholes: Floats, parts: Floats, windows: Floats, steps: int) -> Floats:
    """Move `windows` (n, 2, 2) of `wholes` (n, H, W) until they show `parts` (n, h, w).

    These are Gauss-Newton steps on the four edges, with brightness and contrast left free.
    They converge from about two pixels of `parts` away.
    """
    count, height, width = parts.shape
    down, across = np.gradient(parts, axis=(1, 2))
    y, x = ((np.arange(size, dtype=np.float32) + 0.5) / size for size in (height, width))
    edges = [down * (1 - y[:, None]), down * y[:, None], across * (1 - x), across * x]
    design = np.stack([*edges, parts], axis=1)[..., 1:-1, 1:-1].reshape(count, 5, -1)
    design -= design.mean(axis=2, keepdims=True)
    normal = (design @ design.swapaxes(1, 2)).astype(np.float64)
    # Damping holds an edge still where the picture says nothing about it.
    damping = 1e-4 * np.einsum("nii->n", normal[:, :4, :4]) + 1e-3
    inverse = np.linalg.inv(normal + damping[:, None, None] * np.eye(5))
    for _ in range(steps):
        seen = cut(wholes, windows, parts.shape)[:, 1:-1, 1:-1].reshape(count, -1, 1)
        fit = (inverse @ (design @ seen))[..., 0]
        pixels = np.clip(fit[:, :4] / np.fmax(fit[:, 4:], 0.25), -2, 2).reshape(count, 2, 2)
        windows = windows - pixels * np.diff(windows) / [[height], [width]]
    return windows
