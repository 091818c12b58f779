"""Pillow's bilinear resize to half size, pixel for pixel, but quicker.

Every Fourier square is halved, and so is a JPEG whose short side is a power of two. That needs
only small whole numbers, which NumPy takes sixteen at a time and Pillow one by one.
"""

import numpy as np
from numpy.typing import NDArray


def halved(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """`planes` (..., height, width) at half size. Both sides are even, and 4 or more."""
    *stack, height, width = planes.shape
    height, width = height // 2, width // 2
    pairs = np.ascontiguousarray(planes).view("<u2").reshape(-1, width, 1)
    narrow = _filtered(pairs & 255, pairs >> 8).reshape(-1, 2 * height, width)
    small = _filtered(narrow[:, 0::2].copy(), narrow[:, 1::2].copy())
    return small.astype(np.uint8).reshape(*stack, height, width)


def _filtered(even: NDArray[np.uint16], odd: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """The rounded mean of each pair and its neighbours on axis 1 of 3, weighted 1, 3, 3, 1."""
    total = even + odd
    total *= 3
    first, last = total[:, 0] + even[:, 1], total[:, -1] + odd[:, -2]
    # One flat run is far quicker than many lines. It spoils only their ends, which are set apart.
    flat, step = total.ravel(), total.shape[2]
    flat[step:] += odd.ravel()[:-step]
    flat[:-step] += even.ravel()[step:]
    total += 4
    total >>= 3
    total[:, 0], total[:, -1] = (first + 3) // 7, (last + 3) // 7
    return total
