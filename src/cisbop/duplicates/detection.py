"""The search for copies among a library's files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from cisbop import sources
from cisbop.arrays import Floats
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.duplicates.advice import Wishes
from cisbop.duplicates.candidates import likely_copies
from cisbop.duplicates.companions import Companions
from cisbop.duplicates.families import Copies, FileGroup, resolve_cluster
from cisbop.duplicates.grouping import Pair, clusters
from cisbop.duplicates.local_files import OnProblem, change_since, read_variant
from cisbop.duplicates.lookalikes import closest_pairs, crowds
from cisbop.duplicates.outlines import SUSPECTS_EACH
from cisbop.errors import CisbopError
from cisbop.search import threads
from cisbop.store.entries import Entry
from cisbop.store.view import View

# Each holds a few decoded pictures and one overlay: up to about 400 MB for camera files.
_MOST_THREADS = 4


class IndexedFiles(NamedTuple):
    """Local pictures by content: the entries of each, and its fingerprint in the same row."""

    entries: list[list[Entry]]
    fingerprints: Floats

    @classmethod
    def read(cls, view: View, entries: Iterable[Entry]) -> "IndexedFiles":
        by_row = defaultdict(list)
        for entry in entries:
            if sources.is_local(entry.location):
                by_row[entry.row].append(entry)
        rows = np.fromiter(by_row, np.intp)
        fingerprints = np.asarray(view.vectors(FINGERPRINT)[rows])
        fingerprints[np.isin(rows, view.gaps(FINGERPRINT.name))] = 0
        return cls(list(by_row.values()), fingerprints)


def thread_pool() -> ThreadPoolExecutor:
    """Threads for work on decoded pictures, few enough for a laptop's memory."""
    return ThreadPoolExecutor(min(threads.cores(), _MOST_THREADS))


def find_duplicates(
    files: IndexedFiles,
    wishes: Wishes,
    on_progress: Callable[[int, int], None],
    on_problem: OnProblem,
) -> list[Copies]:
    """The groups of copies among `files`.

    `on_progress` hears (done, total), where each picture counts once for being looked up and once
    for being compared.
    """
    count, problems = len(files.entries), dict[str, str]()
    found: list[FileGroup] = []
    pool = thread_pool()
    try:
        pairs = _suspects(
            files, pool, lambda done: on_progress(done, 2 * count), problems.__setitem__
        )
        repeated = [(row, row) for row, entries in enumerate(files.entries) if len(entries) > 1]
        cases = clusters(pairs + repeated)
        resolve = partial(_resolve, files, wishes, Companions(), problems.__setitem__)
        for done, some in enumerate(pool.map(resolve, cases), 1):
            found += some
            on_progress(count + count * done // len(cases), 2 * count)
    finally:
        pool.shutdown(cancel_futures=True)
    groups = sorted(_still_standing(found, problems.__setitem__), key=lambda group: group.keep)
    for location, reason in sorted(problems.items()):
        on_problem(location, reason)
    return groups


def _suspects(
    files: IndexedFiles,
    pool: ThreadPoolExecutor,
    on_progress: Callable[[int], None],
    on_problem: OnProblem,
) -> list[Pair]:
    """The pairs (whole, part) of rows that are worth comparing."""
    count, pairs = len(files.entries), list[Pair]()
    is_looked_up, done = np.ones(count, dtype=bool), 0
    for crowd in crowds(files.fingerprints):
        # The odd sizes in a crowd may be one picture's copies, which need the general look-up.
        sizes = [files.entries[row][0].width for row in crowd.stood_for]
        _, which, counts = np.unique(sizes, return_inverse=True, return_counts=True)
        is_looked_up[crowd.stood_for[counts[which] >= SUSPECTS_EACH]] = False
        entries = [files.entries[row] for row in crowd.rows]
        close = closest_pairs(entries, pool.map, on_problem)
        pairs += [(int(crowd.rows[first]), int(crowd.rows[second])) for first, second in close]
        on_progress(done := count - int(is_looked_up.sum()))
    rows = np.flatnonzero(is_looked_up)
    found = likely_copies(files.fingerprints[rows], lambda more: on_progress(done + more))
    pairs += [(int(rows[match.whole]), int(rows[match.part])) for match in found]
    return [pair for pair in pairs if not _are_other_shots(*(files.entries[r][0] for r in pair))]


def _are_other_shots(one: Entry, other: Entry) -> bool:
    """Whether the catalogue alone tells two frames apart, so that neither has to be read."""
    return all(each.camera and each.captured for each in (one, other)) and (
        one.captured != other.captured
    )


def _resolve(
    files: IndexedFiles,
    wishes: Wishes,
    companions: Companions,
    on_problem: OnProblem,
    pairs: Sequence[Pair],
) -> list[FileGroup]:
    """The groups among one cluster of suspects. If a file changes meanwhile, it is done again."""
    rows = sorted({row for pair in pairs for row in pair})
    for _ in range(2):
        variants = {row: v for row in rows if (v := read_variant(files.entries[row], on_problem))}
        try:
            return resolve_cluster(variants, files.fingerprints, pairs, wishes, companions)
        except (CisbopError, OSError) as error:
            reason = f"it could not be compared: {error}"
    for variant in variants.values():
        on_problem(variant.entry.location, reason)
    return []


def _still_standing(found: Iterable[FileGroup], on_problem: OnProblem) -> Iterator[Copies]:
    """A last look at each file, since a large library takes minutes."""
    for group in found:
        changes = {each.location: change_since(each.location, each.state) for each in group.files}
        for location, change in changes.items():
            if change:
                on_problem(location, change)
        if rest := group.copies.without({place for place, change in changes.items() if change}):
            yield rest
