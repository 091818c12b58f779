"""Copies among a library's files, checked well enough that people may delete by the result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.duplicates.candidates import likely_copies
from cisbop.duplicates.files import is_untouched
from cisbop.duplicates.grouping import Kind, clusters
from cisbop.duplicates.verdicts import Verdict, conflict, settle
from cisbop.query import Filter
from cisbop.search import threads
from cisbop.store.store import Store
from cisbop.store.view import Entry

# Each holds a few decoded pictures and one overlay: up to about 200 MB for camera files.
_MOST_THREADS = 4


@dataclass(frozen=True)
class Copies:
    """A group of files, of which `keep` can stand for the others.

    Attributes:
        kind: ``identical`` bytes; the ``same`` picture resized, recompressed, brightened, turned
            or mirrored; or ``cropped`` from `keep`.
        locations: The files, starting with `keep`.
        ids: Their catalogue entries.
        keep: The file that is best kept.
        why: The reason for keeping that one, in a few words.
    """

    kind: Kind
    locations: tuple[str, ...]
    ids: tuple[int, ...]
    keep: str
    why: str


def find_duplicates(
    store: Store, under: str | None = None, on_progress: Callable[[int, int], None] | None = None
) -> list[Copies]:
    """The groups of copies among the local files in `store`, or in its folder `under`.

    `on_progress` hears (done, total), where each picture counts once for being looked up and once
    for being settled.
    """
    contents, fingerprints = _read(store, under)
    count, report = len(contents), on_progress or (lambda done, total: None)
    pairs = [
        (match.whole, match.part)
        for match in likely_copies(fingerprints, lambda done: report(done, 2 * count))
        if not conflict(contents[match.whole][0].captured, contents[match.part][0].captured)
    ]
    repeated = [(row, row) for row, entries in enumerate(contents) if len(entries) > 1]
    cases = clusters(pairs + repeated)
    found: list[Verdict] = []
    pool = ThreadPoolExecutor(min(threads.cores(), _MOST_THREADS))
    try:
        settled = pool.map(partial(settle, contents, fingerprints), cases)
        for done, some in enumerate(settled, 1):
            found += some
            report(count + count * done // len(cases), 2 * count)
    finally:
        pool.shutdown(cancel_futures=True)
    return sorted(_still_standing(found), key=lambda group: group.keep)


def _read(store: Store, under: str | None) -> tuple[list[list[Entry]], Floats]:
    """The entries of each distinct content, and the fingerprints in the same order."""
    by_row = defaultdict(list)
    with store.reading() as view:
        for entry in view.entries(view.located(Filter.of(under))):
            by_row[entry.row].append(entry)
        rows = np.fromiter(by_row, np.intp)
        fingerprints = np.asarray(view.vectors(FINGERPRINT)[rows])
        fingerprints[np.isin(rows, view.gaps(FINGERPRINT.name))] = 0
    return list(by_row.values()), fingerprints


def _still_standing(found: Iterable[Verdict]) -> Iterator[Copies]:
    """A last look at each file, since settling a large library takes minutes."""
    for kind, (keep, *spares), why in found:
        entries = [keep.entry, *(file.entry for file in spares if is_untouched(file))]
        if len(entries) > 1 and is_untouched(keep):
            locations, ids = zip(*((entry.location, entry.id) for entry in entries), strict=True)
            yield Copies(kind, locations, ids, keep.entry.location, why)
