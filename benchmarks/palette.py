"""Does a picture's palette find it? And what do the cues palette and fingerprint cost?"""

import argparse
import io
import tempfile
import time
import timeit
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image

import cisbop
from benchmarks.collections import DATA
from cisbop.cues.cue import Batch
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.cues.palette import PALETTE, Swatch, main_colours
from cisbop.search.palette_distance import PaletteTarget, palette_distance

TARGETS = 200


def quantised(path, random, error=0, shares=True):
    """The five colours that Pillow finds, each channel off by up to `error`."""
    image = Image.open(path).convert("RGB").quantize(5)
    colours = np.reshape(image.getpalette(), (-1, 3))
    colours = np.clip(colours + random.integers(-error, error + 1, colours.shape), 0, 255)
    return [
        Swatch(colours[index].tolist(), count / (image.width * image.height) if shares else None)
        for count, index in image.getcolors()
    ]


def as_text(swatches):
    return ",".join(s.hex if s.share is None else f"{s.hex}={s.share:.1%}" for s in swatches)


def cpu_seconds(function):
    return min(timeit.repeat(function, timer=time.process_time, number=1, repeat=7))


def report_finding(library, targets, random):
    palettes = {
        "Pillow's five colours with their shares": lambda path: quantised(path, random),
        "the same, each channel off by up to 8": lambda path: quantised(path, random, 8),
        "Pillow's five colours without shares": lambda path: quantised(path, random, 0, False),
        "those, each channel off by up to 8": lambda path: quantised(path, random, 8, False),
        "the picture's own palette": lambda path: main_colours(library.vectors(path)["palette"]),
    }
    for name, palette_of in palettes.items():
        ranks = [library.rank(cisbop.Query(palette=as_text(palette_of(p))), p) for p in targets]
        top, first = (np.mean(np.less_equal(ranks, rank)) for rank in (20, 1))
        print(f"{name}: {top:.1%} in the top 20, {first:.1%} first")


def report_cost(targets):
    jpegs = [io.BytesIO() for _ in targets]
    for path, jpeg in zip(targets, jpegs, strict=True):
        Image.open(path).resize((384, 256)).save(jpeg, "JPEG", quality=90)
    batch = Batch([cisbop.load(jpeg.getvalue()) for jpeg in jpegs])
    peer = cpu_seconds(lambda: [imagehash.phash(Image.open(jpeg)) for jpeg in jpegs])
    for cue in (PALETTE, FINGERPRINT):
        own = cpu_seconds(lambda cue=cue: cue.describe(batch))
        print(f"{cue.name}: {own / len(batch) * 1e3:.3f} ms a picture, {own / peer:.2f} × pHash")
    vectors = np.resize(PALETTE.describe(batch).astype(np.float16), (25, 4000, PALETTE.length))
    swatches = main_colours(vectors[0, 0])
    seconds = cpu_seconds(
        lambda: [palette_distance(PaletteTarget.of(swatches), chunk) for chunk in vectors]
    )
    print(f"{len(swatches)} colours against 100,000 pictures: {seconds * 1e3:.0f} ms on one core")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=DATA / "corel5k" / "pictures")
    photos = parser.parse_args().photos
    random = np.random.default_rng(0)
    targets = random.choice(sorted(photos.iterdir()), TARGETS, replace=False).tolist()
    with tempfile.TemporaryDirectory() as folder, cisbop.Library(folder) as library:
        library.index(photos)
        report_finding(library, targets, random)
    report_cost(targets)


if __name__ == "__main__":
    main()
