"""Does a picture's palette find it? And what do the cue and its searches cost?"""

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
from benchmarks.collections import DATA, blended, sixty_thousand
from benchmarks.sketch import simulated
from benchmarks.timing import alternating
from cisbop.colour.swatches import Swatch
from cisbop.cues.cue import Batch
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.cues.palette import PALETTE, main_colours

TARGETS = 200
TIMED, TOP = 30, 100


def quantised(path, random, error=0, shares=True, colours=5):
    """The colours that Pillow finds, each channel off by up to `error`."""
    image = Image.open(path).convert("RGB").quantize(colours)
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


def report_speed(library, targets, random):
    """Searches by palette and by sketch against those by one example, in turns."""

    def palettes(colours):
        return [{"palette": as_text(quantised(p, random, colours=colours))} for p in targets]

    queries = {
        "one example": [{"like": int(entry)} for entry in random.integers(1, 1000, len(targets))],
        "teal=60,#ff7f00=10,red=0": [{"palette": "teal=60,#ff7f00=10,red=0"}] * len(targets),
        **{f"a palette of {colours}": palettes(colours) for colours in (1, 5, 8, 16)},
        "a sketch": [{"sketch": simulated(path, random)} for path in targets],
    }
    searches = [lambda at, own=own: library.search(n=TOP, **own[at]) for own in queries.values()]
    times = np.median(alternating(searches, range(len(targets)), time.process_time, turn=5), axis=1)
    for title, seconds in zip(queries, times, strict=True):
        print(f"{title}: {seconds * 1e3:.0f} ms of CPU, {seconds / times[0]:.1f} × one example")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default=DATA / "corel5k" / "pictures")
    parser.add_argument("--large", type=Path, help="the library to time, instead of the million")
    options = parser.parse_args()
    photos = options.photos
    random = np.random.default_rng(0)
    targets = random.choice(sorted(photos.iterdir()), TARGETS, replace=False).tolist()
    with tempfile.TemporaryDirectory() as folder, cisbop.Library(folder) as library:
        library.index(photos)
        report_finding(library, targets, random)
    report_cost(targets)
    with cisbop.Library(options.large or blended(sixty_thousand())) as library:
        report_speed(library, targets[:TIMED], random)


if __name__ == "__main__":
    main()
