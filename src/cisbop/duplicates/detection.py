"""The search for copies or bursts among a library's files.

Suspects are looked up only for the contents that are new or have changed. They fall into clusters,
and each of those is a *case* that is judged by itself, so a change to one file or decision costs
only its own case.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from cisbop import sources
from cisbop.arrays import Floats
from cisbop.cues.fingerprint import FINGERPRINT
from cisbop.duplicates.advice import Adviser, Companions, Preferences
from cisbop.duplicates.bursts import Burst, burst_pairs, resolve_bursts
from cisbop.duplicates.evidence import Comparer, Evidence
from cisbop.duplicates.groups import Copies, Pair, clusters, resolve_copies
from cisbop.duplicates.local_files import FileState, Variant, states_of
from cisbop.duplicates.suspects import LookUp, copy_pairs
from cisbop.query.fields import Entry
from cisbop.search import threads
from cisbop.store.view import View
from cisbop.workers.pool import OnProgress

G = TypeVar("G", Copies, Burst)
ByContent = Mapping[str, list[Entry]]

# Each holds a few decoded pictures and one overlay: up to about 400 MB for camera files.
_MOST_THREADS = 4


def by_content(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The local files among `entries`, by their SHA-256 in hexadecimal."""
    found = defaultdict(list)
    for entry in entries:
        if sources.is_local(entry.location):
            found[entry.hash.hex()].append(entry)
    return dict(found)


def read_fingerprints(view: View, files: ByContent) -> Floats:
    """One for each content, in their order."""
    rows = np.array([entries[0].row for entries in files.values()], np.intp)
    fingerprints = np.asarray(view.vectors(FINGERPRINT)[rows])
    fingerprints[np.isin(rows, view.gaps(FINGERPRINT.name))] = 0
    return fingerprints


@dataclass(frozen=True, eq=False)
class Case(Generic[G]):
    """One cluster as it was judged, and how its files stood just before."""

    contents: list[str]
    pairs: list[Pair]
    files: dict[Entry, FileState | str]
    groups: list[G]
    problems: dict[str, str]

    def has_changed(self) -> bool:
        return states_of(self.files) != self.files


@dataclass(frozen=True)
class Findings(Generic[G]):
    """All the cases, under these preferences, and why some files could not be looked up."""

    cases: list[Case[G]]
    preferences: Preferences
    unread: dict[str, str]

    @property
    def groups(self) -> list[G]:
        return [group for case in self.cases for group in case.groups]

    @cached_property
    def entries(self) -> dict[int, Entry]:
        return {entry.id: entry for case in self.cases for entry in case.files}

    @property
    def problems(self) -> dict[str, str]:
        return self.unread | {at: why for case in self.cases for at, why in case.problems.items()}


class Method(NamedTuple, Generic[G]):
    """How suspected pairs are found, and how a cluster of them becomes groups."""

    name: str
    suspects: Callable[[LookUp], Iterable[Pair]]
    resolve: Callable[[Mapping[int, Variant], Sequence[Pair], Adviser], list[G]]


COPIES = Method("copies", copy_pairs, resolve_copies)
BURSTS = Method("bursts", burst_pairs, resolve_bursts)


@dataclass
class Search(Generic[G]):
    """A method, and what it has learnt so far. Threads may share one."""

    method: Method[G]
    evidence: Evidence

    def run(
        self,
        files: ByContent,
        fingerprints: Floats,
        preferences: Preferences,
        on_progress: OnProgress,
    ) -> Findings[G]:
        """Look up what is new among `files`, and judge every case.

        `on_progress` hears (done, total), where each content counts once for being looked up and
        once for being compared.
        """
        contents, count = list(files), len(files)
        with _thread_pool() as pool:
            problems = self._look_up(files, fingerprints, pool, lambda n: on_progress(n, 2 * count))
            row_of = {content: row for row, content in enumerate(contents)}
            known = (pair for pair in self.evidence.suspects if row_of.keys() >= set(pair))
            pairs = sorted((row_of[whole], row_of[part]) for whole, part in known)
            pairs += [(row, row) for row, entries in enumerate(files.values()) if len(entries) > 1]
            suspected, cases = [_renumbered(each, contents) for each in clusters(pairs)], []
            judge = partial(self._judge, files, preferences, Companions(self.evidence.digests))
            for case in pool.map(judge, suspected):
                cases.append(case)
                on_progress(count + count * len(cases) // len(suspected), 2 * count)
        # A last look at each file, since a large library takes minutes.
        changed = [case for case in cases if case.has_changed()]
        return self.revise(Findings(cases, preferences, problems), changed, files)

    def revise(self, found: Findings[G], stale: Iterable[Case[G]], files: ByContent) -> Findings[G]:
        """With the `stale` cases judged again. `files` need cover only those."""
        judge = partial(self._judge, files, found.preferences, Companions(self.evidence.digests))
        anew = {case: judge((case.contents, case.pairs)) for case in stale}
        return replace(found, cases=[anew.get(case, case) for case in found.cases])

    def _look_up(
        self,
        files: ByContent,
        fingerprints: Floats,
        pool: ThreadPoolExecutor,
        on_progress: Callable[[int], None],
    ) -> dict[str, str]:
        evidence, contents, problems = self.evidence, list(files), dict[str, str]()
        states = dict(zip(contents, map(_state, files.values(), fingerprints), strict=True))
        new = {
            content for content in contents if evidence.looked_up.get(content) != states[content]
        }
        if new:
            is_new = np.array([content in new for content in contents])
            entries = list(files.values())
            job = LookUp(entries, fingerprints, is_new, pool.map, on_progress, problems.__setitem__)
            found = {(contents[a], contents[b]) for a, b in self.method.suspects(job)}
            evidence.suspects = {pair for pair in evidence.suspects if new.isdisjoint(pair)} | found
            # A content that is away just now has not met the new ones, so it is new if it returns.
            evidence.looked_up = {
                c: states[c] for c in contents if files[c][0].location not in problems
            }
        return problems

    def _judge(
        self,
        files: ByContent,
        preferences: Preferences,
        companions: Companions,
        suspected: tuple[list[str], list[Pair]],
    ) -> Case[G]:
        (contents, pairs), problems = suspected, dict[str, str]()
        entries = [files.get(content, []) for content in contents]
        states = states_of(each for twins in entries for each in twins)
        found = (self.evidence.digests.variant(e, states, problems.__setitem__) for e in entries)
        variants = {row: variant for row, variant in enumerate(found) if variant}
        present = [(a, b) for a, b in pairs if a != b and a in variants and b in variants]
        adviser = Adviser(Comparer(self.evidence, problems.__setitem__), companions, preferences)
        try:
            groups = self.method.resolve(variants, present, adviser)
        except OSError as error:
            groups = []
            problems[str(error.filename)] = f"it cannot be listed: {error.strerror}"
        return Case(contents, pairs, states, groups, problems)


def _state(entries: Sequence[Entry], fingerprint: Floats) -> int:
    details = ascii((entries[0].camera, entries[0].captured)).encode()
    return zlib.crc32(details + fingerprint.tobytes())


def _renumbered(pairs: Sequence[Pair], contents: Sequence[str]) -> tuple[list[str], list[Pair]]:
    """The contents of one cluster, and its pairs as positions among them."""
    place = {row: at for at, row in enumerate(sorted({row for pair in pairs for row in pair}))}
    return [contents[row] for row in place], [(place[whole], place[part]) for whole, part in pairs]


@contextmanager
def _thread_pool() -> Iterator[ThreadPoolExecutor]:
    """Threads for work on decoded pictures, few enough for a laptop's memory."""
    pool = ThreadPoolExecutor(min(threads.cores(), _MOST_THREADS))
    try:
        with threads.one_blas_thread:
            yield pool
    finally:
        pool.shutdown(cancel_futures=True)
