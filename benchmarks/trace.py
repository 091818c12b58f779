"""How often `trace` finds the source of an edited photograph, and how often it invents one.

python -m benchmarks.trace [edits] [unrelated] [time]
"""

import io
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import imagehash
import numpy as np
from PIL import Image

import cisbop
from benchmarks.collections import CACHE, DATA, sixty_thousand
from cisbop.search.threads import cores
from tests.edits import EDITS, edited

HOLIDAYS = sorted((DATA / "holidays" / "pictures").glob("*"))
# Not the animals: a fifth of those were cut from photographs in Corel-5k.
UNRELATED = ("captions", "birds", "vegetables", "materials", "rocks")
EVERY = 9


def holidays_among_corel():
    library = cisbop.Library(CACHE / "trace.cisbop")
    library.index(DATA / "holidays" / "pictures", DATA / "corel5k" / "pictures")
    return library


def traced(library, pictures):
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(library.trace, pictures))


def edits():
    """Each edit is made of every ninth photograph, and of other ones than the edit before it."""
    library = holidays_among_corel()
    print("| Edit | Traced | pHash within 10 bits |\n|---|--:|--:|")
    for start, name in enumerate(EDITS):
        paths = HOLIDAYS[start % EVERY :: EVERY]
        images = [Image.open(path).convert("RGB") for path in paths]
        files = [edited(image, name, seed) for seed, image in enumerate(images)]
        found = [
            library.entry(path).id in {source.id for source in sources}
            for path, sources in zip(paths, traced(library, files), strict=True)
        ]
        hashed = [
            imagehash.phash(image) - imagehash.phash(Image.open(io.BytesIO(file))) <= 10
            for image, file in zip(images, files, strict=True)
        ]
        print(f"| {name} | {np.mean(found):.0%} | {np.mean(hashed):.0%} |", flush=True)


def unrelated():
    paths = [path for name in UNRELATED for path in sorted((DATA / name / "pictures").glob("*"))]
    paths = paths[:1000]
    found = traced(holidays_among_corel(), paths)
    wrong = [path.name for path, sources in zip(paths, found, strict=True) if sources]
    print(f"Given a source: {len(wrong)} of {len(paths):,} unrelated pictures", *wrong)


def cpu_time():
    """None of these has a source, so every candidate is tried in every way."""
    with cisbop.Library(sixty_thousand()) as library:
        seconds = []
        for path in [*sorted((DATA / "camera").glob("*")), *HOLIDAYS[::20]]:
            start = time.process_time()
            library.trace(path)
            seconds.append(time.process_time() - start)
    print(f"CPU among 60,000: median {np.median(seconds):.2f} s, at most {max(seconds):.2f} s")


if __name__ == "__main__":
    parts = {"edits": edits, "unrelated": unrelated, "time": cpu_time}
    for name in sys.argv[1:] or parts:
        parts[name]()
