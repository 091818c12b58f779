"""What one write of an item costs in a large library, against a small one.

Usage: python -m benchmarks.speed items

The libraries are filled through `write_items`, with blends of the vectors of real pictures. The
timed writes are of real JPEGs, and wait for the disk.
"""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np

import cisbop
from benchmarks import collections
from benchmarks.timing import Row, timed
from cisbop.cues.registry import default_cues
from cisbop.indexing.items import current_recipe, prepare_batch

SIZES = (100_000, 10_000)
WRITES = 300
REAL = 1000
AT_ONCE = 5000


def pictures(count, first=0):
    paths = sorted(collections.crops(5_000).rglob("*.jpg"))
    return [path.read_bytes() for path in paths[first : first + count]]


def blend(prepared, number):
    """A prepared picture whose vectors lie between those of two real ones."""
    random = np.random.default_rng(number)
    (a, b), share = random.choice(len(prepared), 2), random.random()
    finding, vectors = prepared[a].finding, {}
    for cue in default_cues():
        one, other = (
            np.frombuffer(prepared[n].finding.vectors[cue.name], cue.dtype) for n in (a, b)
        )
        vectors[cue.name] = (share * one + (1 - share) * other).astype(cue.dtype).tobytes()
    content = finding.content._replace(hash=hashlib.sha256(b"%d" % number).digest())
    blended = replace(finding, hash=content.hash, content=content, vectors=vectors)
    return prepared[a]._replace(finding=blended)


def filled(size):
    """A library of `size` items. It is kept, and completed if a run was stopped."""
    library = cisbop.Library(collections.CACHE / f"items-{size}.cisbop")
    if len(library) < size:
        prepared = prepare_batch([*pictures(REAL)], current_recipe(library.store))
        for start in range(len(library), size, AT_ONCE):
            library.write_items(
                cisbop.Put(
                    f"sku-{n}", blend(prepared, n), {"shelf": n % 100, "in_stock": n % 3 > 0}
                )
                for n in range(start, min(size, start + AT_ONCE))
            )
    return library


def put(library, picture):
    library.put(hashlib.sha256(picture).hexdigest(), picture, {"shelf": 1, "in_stock": True})


def delete(library, picture):
    assert library.delete(hashlib.sha256(picture).hexdigest())


def search(library, _):
    library.search("item:sku-1")


def put_and_search(library, picture):
    put(library, picture)
    search(library, picture)


def rows(notes):
    """The table's rows. Other findings are added to `notes`."""
    libraries, new = [*map(filled, SIZES)], pictures(2 * WRITES, first=REAL)
    first, second = new[:WRITES], new[WRITES:]
    for work, action, inputs in [
        ("One `put`", put, first),
        ("One search", search, first),
        ("One `put` and then a search", put_and_search, second),
        ("One `delete`", delete, new),
    ]:
        functions = [partial(action, library) for library in libraries]
        large, small = [], []
        for each in inputs:
            for function, times in zip(functions, (large, small), strict=True):
                times += timed(function, [each], warm_up=0)
        yield Row(f"{work} at {SIZES[0]:,} items", large, f"at {SIZES[1]:,}", small)
        notes.append(f"{work}: the means are in the ratio {np.mean(large) / np.mean(small):.2f}.")
