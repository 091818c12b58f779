"""Indexing speed against Pillow's decoder, pHash, OpenCV and the file system."""

import os
import shutil
import subprocess
import sys
import time

import cv2
import imagehash
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import cisbop
from benchmarks import collections
from benchmarks.timing import Row, alternating
from cisbop.colour.display import LINEARISED
from cisbop.cues.registry import default_cues
from cisbop.search.terms import resolve
from cisbop.workers import pool
from cisbop.workers.extraction import Recipe, Task, examine

BATCH = 32
SCRATCH = collections.CACHE / "scratch.cisbop"

# Indexes on as many cores as it is given. Prints seconds, the peak MB of all its processes, and
# the CPU seconds of the one that writes the library.
INDEX = """
import sys, threading, time, psutil
me, peak = psutil.Process(), 0
me.cpu_affinity(me.cpu_affinity()[: int(sys.argv[3])])
def watch():
    global peak
    while True:
        try:
            infos = [each.memory_info() for each in [me, *me.children()]]
            peak = max(peak, sum(info.rss - getattr(info, "shared", 0) for info in infos))
        except psutil.Error:
            pass
        time.sleep(0.2)
threading.Thread(target=watch, daemon=True).start()
start = time.perf_counter()
import cisbop
cisbop.Library(sys.argv[1]).index(sys.argv[2])
print(time.perf_counter() - start, peak / 1e6, time.thread_time())
"""


def worker(cues):
    """All that a worker does with a batch: read, hash, decode and describe."""
    recipe = Recipe.of(cues, [], LINEARISED)
    return lambda paths: examine([Task(str(path)) for path in paths], recipe)


def reduced_decode(paths):
    for path in paths:
        with Image.open(path) as image:
            image.draft("RGB", (240, 240))
            image.load()


def phash(paths):
    for path in paths:
        with Image.open(path) as image:
            imagehash.phash(image)


def opencv(flags):
    def histograms(paths):
        for path in paths:
            cv2.calcHist([cv2.imread(str(path), flags)], [0, 1, 2], None, [8] * 3, [0, 256] * 3)

    return histograms


def cpu_a_picture(functions, batches):
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        times = alternating(functions, batches, time.process_time)
    return (np.array(times) / len(batches[0])).tolist()


def in_batches(paths):
    return [paths[start : start + BATCH] for start in range(0, len(paths) - BATCH, BATCH)] * 3


def describing():
    pool.make_expendable(pool.DEADLINE_SECONDS)  # As a worker is.
    everything, thesis = worker(default_cues()), worker([term.cue for term in resolve("thesis")])
    full, eighth = opencv(cv2.IMREAD_COLOR), opencv(cv2.IMREAD_REDUCED_COLOR_8)
    camera = sorted((collections.DATA / "camera").glob("*.jpg"))
    ours, *theirs = cpu_a_picture([everything, reduced_decode, full, eighth], [camera] * 10)
    work = "Camera JPEGs, all model-free cues, CPU a picture"
    yield Row(work, ours, "Pillow's reduced decode", theirs[0])
    yield Row("The same", ours, "OpenCV's full decode and `calcHist`", theirs[1])
    yield Row("The same", ours, "OpenCV's reduced decode and `calcHist`", theirs[2])
    small = sorted((collections.DATA / "corel1k" / "pictures").iterdir())
    few, ours, hashed, plain = cpu_a_picture([thesis, everything, phash, full], in_batches(small))
    yield Row("384×256 JPEGs, `thesis` cues, CPU a picture", few, "pHash", hashed)
    yield Row("The same, all model-free cues", ours, "pHash", hashed)
    yield Row("The same", ours, "OpenCV's full decode and `calcHist`", plain)


def index_afresh(source, cores):
    """What INDEX prints. The library stays in SCRATCH."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    printed = subprocess.check_output([sys.executable, "-c", INDEX, SCRATCH, source, str(cores)])
    return [float(number) for number in printed.split()]


def walk(folder):
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                walk(entry.path)
            else:
                entry.stat()


def scaling():
    source = collections.crops(5_000)
    two, one = zip(*([index_afresh(source, n)[0] for n in (2, 1)] for _ in range(5)), strict=True)
    yield Row("Indexing 5,000 pictures on 2 cores", two, "1 core", one)


def growing(notes):
    for count in (10_000, 100_000):
        source = collections.crops(count)
        seconds, peak, writing = index_afresh(source, os.cpu_count())
        stored = sum(path.stat().st_size for path in SCRATCH.rglob("*"))
        notes.append(
            f"Indexing {count:,} pictures: {seconds / count * 1000:.2f} ms a picture, "
            f"{peak:.0f} MB in all processes. Each costs the writer "
            f"{writing / count * 1000:.2f} ms of CPU and the library {stored / count:,.0f} bytes."
        )
    with cisbop.Library(SCRATCH) as library:
        ours, theirs = alternating([lambda _: library.index(), walk], [source] * 10)
    yield Row("Re-indexing 100,000 unchanged files", ours, "`scandir` and `stat`", theirs)


def rows(notes):
    """The table's rows. Other findings are added to `notes`."""
    yield from describing()
    yield from scaling()
    yield from growing(notes)
