"""Cut a few hundred pictures from the photographs that scikit-image ships.

Usage: python -m demo.pictures FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import skimage
from PIL import Image

# scikit-image's `data` module gives the source and the terms of each.
CROPS = {
    "astronaut.png": 60,
    "chelsea.png": 40,
    "coffee.png": 50,
    "rocket.jpg": 40,
    "motorcycle_left.png": 60,
    "hubble_deep_field.jpg": 14,
    "ihc.png": 16,
    "retina.jpg": 10,
    "camera.png": 12,
    "brick.png": 6,
    "grass.png": 6,
    "gravel.png": 6,
}
SHAPES = [(384, 256), (384, 256), (384, 256), (256, 384), (320, 320)]


def cut(original, random):
    """A crop of random shape, place and size."""
    size = np.array(SHAPES[random.integers(len(SHAPES))])
    crop = size * min(original.size / size) * random.uniform(0.4, 1.0)
    corner = random.uniform(0, original.size - crop)
    return original.resize(size.tolist(), Image.Resampling.LANCZOS, (*corner, *(corner + crop)))


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(2001)
    for name, count in CROPS.items():
        with Image.open(Path(skimage.data_dir) / name) as file:
            original = file.convert("RGB")
        for number in range(count):
            cut(original, random).save(folder / f"{Path(name).stem}-{number:02}.jpg", quality=90)
    print(f"{sum(CROPS.values())} pictures in {folder}", file=sys.stderr)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
