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
    """The pictures have no metadata, so random details are written straight into the catalogue."""
    random = np.random.default_rng(0)
    ids = [entry.id for entry in library.entries()]
    times = np.datetime64("1985-01-01T00:00:00") + random.integers(41 * 365 * 86_400, size=len(ids))
    details = [
        (str(time), f"Maker Model {camera}", rating, file)
        for file, time, (camera, rating) in zip(
            ids, times, random.integers([50, 6], size=(len(ids), 2)).tolist(), strict=True
        )
    ]
    keywords = [(file, f"topic {topic}") for file in ids for topic in random.choice(200, 2, False)]
    with library.store.writing() as writer:
        insert = "INSERT INTO details (captured, camera, rating, file) VALUES (?, ?, ?, ?)"
        writer.db.executemany(insert, details)
        writer.db.executemany("INSERT INTO keywords (file, keyword) VALUES (?, ?)", keywords)
        writer.commit()


def _in_turn(searches):
    """Each search's times. They take turns, so that a busy moment costs all of them alike."""
    turns = [
        [timed(each, [number], warm_up=0)[0] for each in searches] for number in range(SEARCHES)
    ]
    return zip(*turns, strict=True)


def rows(library):
    pictures = collections.queries(SEARCHES)
    queries = [cisbop.describe(picture) for picture in pictures]
    for query in queries[:3]:  # The kernels are loaded before anything is timed.
        library.search(query)
    for name, conditions in FILTERS.items():

        def filtered(number, conditions=conditions):
            library.search(queries[number], where=conditions(number))

        def plain_search(number):
            library.search(queries[number])

        # The second of two equal searches in a row finds its filter in the cache.
        new, repeated, plain = _in_turn([filtered, filtered, plain_search])
        yield Row(f"{name}, the process's first on its field", new[:1], "no filter", plain)

        def change(number):
            library.put("new", pictures[number])

        _, changed, _, plain_changed = _in_turn(
            [change, filtered, lambda n: change(n - 1), plain_search]
        )
        yield Row(f"{name}, the first after a change", changed, "no filter", plain)
        yield Row("The same", changed, "no filter, after a change", plain_changed)
        yield Row(f"{name}, new", new, "no filter", plain)
        yield Row(f"{name}, repeated", repeated, "no filter", plain)


if __name__ == "__main__":
    blends = collections.blended(collections.sixty_thousand(), SIZE)
    with (
        tempfile.TemporaryDirectory() as folder,
        cisbop.Library(shutil.copytree(blends, Path(folder, "copy"))) as copy,
    ):
        add_details(copy)
        print_header()
        for row in rows(copy):
            print_row(row)
