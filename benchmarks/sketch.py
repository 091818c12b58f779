"""Does a simulated sketch of a picture find it?"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance

import cisbop
from benchmarks.collections import DATA
from benchmarks.margins import collection_of
from cisbop.search.sketch import SketchPart

TARGETS = 500
NOISE, LEVELS = 12, 6


def simulated(path, random, vividness=1.0, painted=12):
    """4×3 cells of mean colour with Gaussian noise, of which some are painted in six levels."""
    cells = Image.open(path).convert("RGB").resize((4, 3), Image.Resampling.BOX)
    noisy = ImageEnhance.Color(cells).enhance(vividness) + random.normal(0, NOISE, (3, 4, 3))
    step = 255 / (LEVELS - 1)
    colours = (np.rint(noisy / step) * step).clip(0, 255)
    alpha = 255 * (random.permutation(12).reshape(3, 4) < painted)
    return np.dstack([colours, alpha]).astype(np.uint8)


SKETCHES = {
    "all 12 cells": {},
    "colours twice as vivid": {"vividness": 2},
    "8 cells painted": {"painted": 8},
}


def ranks(collection, paths, options):
    random, rows = np.random.default_rng(0), np.arange(len(paths))
    for row in random.permutation(rows)[:TARGETS]:
        scores = SketchPart(collection, simulated(paths[row], random, **options), 1, False).scores(
            rows
        )
        yield np.count_nonzero(scores <= scores[row])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=DATA / "corel5k" / "pictures")
    paths = sorted(parser.parse_args().photos.iterdir())
    collection = collection_of([cisbop.describe(path, "layout") for path in paths])
    for title, options in SKETCHES.items():
        found = np.array(list(ranks(collection, paths, options)))
        print(f"{title}: {np.mean(found <= 20):.1%} in the top 20, {np.mean(found == 1):.1%} first")


if __name__ == "__main__":
    main()
