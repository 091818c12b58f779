"""Does a picture with other margins find its original first?"""

import argparse
import io
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import cisbop
from benchmarks.collections import DATA
from cisbop.search.collection import Collection, Exemplar
from cisbop.search.ranking import Scorer
from cisbop.search.terms import resolve

QUERIES = 200
QUALITY = 75


def letterboxed(image):
    side = round(1.1 * max(image.size))
    return ImageOps.pad(image, (side, side), color="black")


def framed(image, colour):
    return ImageOps.expand(image, round(0.15 * min(image.size)), colour)


def on_white(image, side):
    """A product that spans `side` pixels of a frame of 400."""
    product, frame = ImageOps.contain(image, (side, side)), Image.new("RGB", (400, 400), "white")
    frame.paste(product, ((400 - product.width) // 2, (400 - product.height) // 2))
    return frame


FRAMES = {
    "letterboxed in black": letterboxed,
    "framed in white": partial(framed, colour="white"),
    "framed in black, then cream": lambda image: framed(framed(image, "black"), "#f0e6c8"),
}
# For each set, what makes the originals of its pictures, and what makes the queries.
TRIALS = {
    "corel1k": (None, FRAMES),
    "corel5k": (None, FRAMES),
    "rocks": (partial(on_white, side=320), {"at half the size": partial(on_white, side=160)}),
}


def described(path, change):
    if change is None:
        return cisbop.describe(path, "look")
    file = io.BytesIO()
    change(Image.open(path).convert("RGB")).save(file, "JPEG", quality=QUALITY)
    return cisbop.describe(file.getvalue(), "look")


def collection_of(descriptions):
    vectors = {
        name: np.array([each[name] for each in descriptions], np.float16)
        for name in descriptions[0]
    }
    return Collection(vectors, np.random.default_rng(0).permutation(len(descriptions))[:1001])


def share_first(collection, paths, change):
    rows, terms = np.random.default_rng(0).permutation(len(paths))[:QUERIES], resolve("look")
    queries = (Exemplar(described(paths[row], change)) for row in rows)
    first = [Scorer.of_example(collection, terms, query).scores().argmin() for query in queries]
    return np.mean(first == rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, default=DATA)
    data = parser.parse_args().data
    for name, (original, changes) in TRIALS.items():
        paths = sorted(path for path in (data / name / "pictures").rglob("*") if path.is_file())
        collection = collection_of([described(path, original) for path in paths])
        for title, change in changes.items():
            print(f"{name}, {title}: {share_first(collection, paths, change):.1%}", flush=True)


if __name__ == "__main__":
    main()
