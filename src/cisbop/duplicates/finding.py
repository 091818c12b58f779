"""Copies among a library's files, checked well enough that people may delete by the result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np
from PIL import Image

from cisbop.duplicates import keeping
from cisbop.duplicates.files import File, distinct_files, is_untouched, picture_of
from cisbop.duplicates.grouping import Kind, Pair, connected, groups
from cisbop.search import effort
from cisbop.search.copies import likely_copies, matches
from cisbop.store.store import Store
from cisbop.store.view import Entry
from cisbop.vision.arrays import Floats
from cisbop.vision.fingerprint import FINGERPRINT
from cisbop.vision.overlay import copied_window
from cisbop.vision.registration import is_crop, turned

# Each thread holds a few decoded pictures and one overlay: about 300 MB for camera files.
_MOST_THREADS = 4
_PICTURES_HELD = 4
# A crop with over twice the resolution of the uncropped picture is not replaced by it.
_MOST_PIXELS_IN_A_CROP = 4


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
        if not _conflict(contents[match.whole][0].captured, contents[match.part][0].captured)
    ]
    clusters = _clusters(pairs, [row for row, entries in enumerate(contents) if len(entries) > 1])
    found: list[tuple[Kind, list[File], str]] = []
    threads = ThreadPoolExecutor(min(effort.cores(), _MOST_THREADS))
    try:
        settled = threads.map(partial(_settle, contents, fingerprints), clusters)
        for done, some in enumerate(settled, 1):
            found += some
            report(count + count * done // len(clusters), 2 * count)
    finally:
        threads.shutdown(cancel_futures=True)
    return sorted(_still_standing(found), key=lambda group: group.keep)


def _read(store: Store, under: str | None) -> tuple[list[list[Entry]], Floats]:
    """The entries of each distinct content, and the fingerprints in the same order."""
    by_row = defaultdict(list)
    with store.reading() as view:
        for entry in view.entries(under):
            by_row[entry.row].append(entry)
        rows = np.fromiter(by_row, np.intp)
        fingerprints = np.asarray(view.vectors(FINGERPRINT)[rows])
        fingerprints[np.isin(rows, view.gaps(FINGERPRINT.name))] = 0
    return list(by_row.values()), fingerprints


def _conflict(one: str | None, other: str | None) -> bool:
    return bool(one and other and one != other)


def _clusters(pairs: Sequence[Pair], repeated: Sequence[int]) -> list[list[Pair]]:
    """The pairs, in sets that share no picture. A repeated content is paired with itself."""
    pairs = [*pairs, *zip(repeated, repeated, strict=True)]
    first_of = {row: rows[0] for rows in connected(pairs, lambda *_: True) for row in rows}
    clusters = defaultdict(list)
    for pair in pairs:
        clusters[first_of[pair[0]]].append(pair)
    return list(clusters.values())


def _settle(
    contents: Sequence[Sequence[Entry]], fingerprints: Floats, pairs: Sequence[Pair]
) -> list[tuple[Kind, list[File], str]]:
    """One cluster's groups, each with the file to keep first, and the reason for that."""
    twins = {row: distinct_files(contents[row]) for row in {row for pair in pairs for row in pair}}
    twins = {row: files for row, files in twins.items() if files}
    lead = {row: keeping.best(files)[0] for row, files in twins.items()}
    picture = lru_cache(_PICTURES_HELD)(picture_of)
    comparable = {row for row, files in twins.items() if not any(f.stands_alone for f in files)}

    @cache
    def relate(whole: int, part: int) -> Kind | None:
        return _relation(lead[whole], lead[part], fingerprints[[whole, part]], picture)

    def best(rows: Sequence[int]) -> int:
        files = [lead[row] for row in rows]
        return rows[files.index(keeping.best(files)[0])]

    def listed(kind: Kind, rows: Sequence[int]) -> tuple[Kind, list[File], str]:
        keep, files = lead[rows[0]], [file for row in rows for file in twins[row]]
        rivals = twins[rows[0]] if kind == "identical" else [lead[row] for row in rows]
        why = "uncropped" if kind == "cropped" else keeping.best(rivals)[1]
        return kind, sorted(files, key=lambda file: (file != keep, file.entry.location)), why

    found = groups([pair for pair in pairs if comparable.issuperset(pair)], relate, best)
    return [listed("identical", [row]) for row in twins] + [listed(*group) for group in found]


def _relation(
    whole: File, part: File, fingerprints: Floats, picture: Callable[[File], Image.Image | None]
) -> Kind | None:
    """What `part` is to `whole`, by their metadata, their fingerprints and then their pixels."""
    if any(map(_conflict, (whole.entry.captured, *whole.shot), (part.entry.captured, *part.shot))):
        return None
    match = next(matches(fingerprints, np.array([[0, 1]])), None)
    if match is None or (first := picture(whole)) is None or (second := picture(part)) is None:
        return None
    if match.turn:
        second = Image.merge(
            "RGB", [Image.fromarray(turned(np.asarray(b), match.turn)) for b in second.split()]
        )
    window = copied_window(first, second, match.window)
    if window is None or not is_crop(window):
        return None if window is None else "same"
    is_finer = keeping.pixels(part) > _MOST_PIXELS_IN_A_CROP * keeping.pixels(whole)
    return None if is_finer else "cropped"


def _still_standing(found: Iterable[tuple[Kind, list[File], str]]) -> Iterator[Copies]:
    """A last look at each file, since settling a large library takes minutes."""
    for kind, (keep, *spares), why in found:
        entries = [keep.entry, *(file.entry for file in spares if is_untouched(file))]
        if len(entries) > 1 and is_untouched(keep):
            locations, ids = zip(*((entry.location, entry.id) for entry in entries), strict=True)
            yield Copies(kind, locations, ids, keep.entry.location, why)
