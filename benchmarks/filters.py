"""What a filter adds to a search of 100,000 pictures.

Usage: python -m benchmarks.filters
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

import cisbop
from benchmarks import collections
from benchmarks.timing import Row, print_header, print_row, timed

SIZE = 100_000
SEARCHES = 40

# From a number to a filter that no other number gives, so that none is answered from a cache.
FILTERS = {
    "A year": lambda n: [f"taken={1985 + n}"],
    "A range of dates": lambda n: [f"taken={1985 + n}-06..2030"],
    "A camera": lambda n: [f"camera~model {n}"],
    "A keyword": lambda n: [f"keyword=topic {n}"],
    "Part of a name": lambda n: [f"name~{n:02}"],
    "A size that all files pass": lambda n: [f"bytes>{n}"],
    "Date, shape and rating": lambda n: [f"taken>={1985 + n}", "shape=landscape", "rating>=3"],
}


def add_details(library):
    """The crops have no metadata, so random details are written straight into the catalogue."""
    random = np.random.default_rng(0)
    ids = [entry.id for entry in library.entries()]
    details = [
        (f"{year}-{month:02}-15T12:00:00", f"Maker Model {camera}", rating, file)
        for file, (year, month, camera, rating) in zip(
            ids,
            random.integers([1985, 1, 0, 0], [2026, 13, 50, 6], (len(ids), 4)).tolist(),
            strict=True,
        )
    ]
    keywords = [(file, f"topic {topic}") for file in ids for topic in random.choice(200, 2, False)]
    with library.store.writing() as writer:
        update = "UPDATE details SET captured = ?, camera = ?, rating = ? WHERE file = ?"
        writer.db.executemany(update, details)
        writer.db.executemany("INSERT INTO keywords (file, keyword) VALUES (?, ?)", keywords)
        writer.commit()


def _in_turn(searches):
    """Each search's times. They take turns, so that a busy moment costs all of them alike."""
    turns = [
        [timed(each, [number], warm_up=0)[0] for each in searches] for number in range(SEARCHES)
    ]
    return zip(*turns, strict=True)


def rows(library):
    queries = [cisbop.describe(picture) for picture in collections.queries(SEARCHES)]
    for query in queries[:3]:  # The kernels are loaded before anything is timed.
        library.search(query)
    for name, conditions in FILTERS.items():

        def filtered(number, conditions=conditions):
            library.search(queries[number], where=conditions(number))

        # The second of two equal searches in a row finds its filter in the cache.
        searches = [filtered, filtered, lambda number: library.search(queries[number])]
        new, repeated, plain = _in_turn(searches)
        yield Row(f"{name}, the first on its field", new[:1], "no filter", plain)
        yield Row(f"{name}, new", new, "no filter", plain)
        yield Row(f"{name}, repeated", repeated, "no filter", plain)


if __name__ == "__main__":
    with cisbop.Library(collections.CACHE / "100k.cisbop") as indexed:
        indexed.index(collections.crops(SIZE))
    with (
        tempfile.TemporaryDirectory() as folder,
        cisbop.Library(shutil.copytree(indexed.folder, Path(folder, "copy"))) as copy,
    ):
        add_details(copy)
        print_header()
        for row in rows(copy):
            print_row(row)
