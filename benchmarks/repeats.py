"""Work that must grow with what is new, and no faster: identical files, and searching again.

Usage: python -m benchmarks.speed repeats
"""

import shutil
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

import cisbop
from benchmarks import collections, planting
from benchmarks.timing import Row, timed

SIZE, NEW = 50_000, 100
SOURCES = collections.originals()[collections.HELD_OUT :]


def once(function, clock=time.perf_counter):
    return timed(lambda _: function(), [0], clock, warm_up=0)


def among_identical(folder, count):
    """The times to index a second folder of `count` identical files, and to find the copies."""
    data = collections.originals()[0].read_bytes()
    for name in ("first", "second"):
        (folder / name).mkdir(parents=True)
        for number in range(count):
            (folder / name / f"{number}.jpg").write_bytes(data)
    with cisbop.Library(folder / "library") as library:
        library.index(folder / "first")
        return once(lambda: library.index(folder / "second")), once(library.duplicates)


def close_ups():
    """A library of 50,000 tilted close-ups, of which few are copies. It is kept."""
    folder = collections.CACHE / "close-ups"
    with cisbop.Library(folder.with_suffix(".cisbop")) as library:
        if len(library) < SIZE:
            folder.mkdir(exist_ok=True)
            planting.fill(SOURCES, folder, SIZE, np.random.default_rng(0))
            library.index(folder)
        return library.folder


def simulate_bursts(library):
    """The close-ups have no dates, so those of one photograph are given one a second."""
    updates = []
    for entry in library.entries():
        frame, scene = divmod(
            int(entry.location.removesuffix(".jpg").rpartition("-")[2]), len(SOURCES)
        )
        time = datetime(2024, 1, 1) + timedelta(minutes=scene, seconds=frame)
        updates.append((time.isoformat(), entry.id))
    with library.store.writing() as writer:
        writer.db.executemany("UPDATE details SET captured = ? WHERE file = ?", updates)
        writer.commit()


def again(folder):
    shutil.copytree(close_ups(), folder / "library")
    (folder / "new").mkdir()
    for number, picture in enumerate(collections.queries(NEW), SIZE):
        picture.save(folder / "new" / f"view-{number}.jpg")
    with cisbop.Library(folder / "library") as library:
        simulate_bursts(library)
        searches = {"duplicates": library.duplicates, "bursts": library.bursts}
        first = {name: once(search, time.process_time) for name, search in searches.items()}
        library.index(folder / "new")
        simulate_bursts(library)
        for name, search in searches.items():
            work = f"`{name}` after {NEW} new files among {SIZE:,}, CPU"
            yield Row(work, once(search, time.process_time), "the first run", first[name])


def rows(notes):
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (among_identical(Path(scratch, str(n)), n) for n in (500, 3_000))
        yield Row("`index` of a second folder of 3,000 identical files", large[0], "500", small[0])
        yield Row("`duplicates` among 6,000 identical files", large[1], "1,000", small[1])
        yield from again(Path(scratch))
