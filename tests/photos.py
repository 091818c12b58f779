"""Small real photographs for tests, cut from those that scikit-image ships."""

from functools import cache

import numpy as np
import skimage.data
from PIL import Image

ORIGINALS = ("astronaut", "chelsea", "coffee", "rocket", "immunohistochemistry", "brick", "grass")


@cache
def _original(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def photo(seed, size=(192, 128)):
    """A crop of one of the originals: the same for one seed, and another for each other."""
    random = np.random.default_rng(seed)
    original = _original(ORIGINALS[seed % len(ORIGINALS)])
    scale = random.uniform(0.3, 0.9) * min(original.width / size[0], original.height / size[1])
    width, height = size[0] * scale, size[1] * scale
    left = random.uniform(0, original.width - width)
    top = random.uniform(0, original.height - height)
    return original.resize(size, Image.Resampling.BILINEAR, (left, top, left + width, top + height))


def write_photos(folder, count, first=0, size=(192, 128)):
    """Save `count` photographs as 000.jpg, 001.jpg, ... and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{seed:03}.jpg" for seed in range(first, first + count)]
    for seed, path in enumerate(paths, first):
        photo(seed, size).save(path, quality=90)
    return paths
