"""From a design and a library to a study's folder."""

import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.arrays import Ints, Mask
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue
from cisbop.decoding.resizing import preview
from cisbop.descriptors import naming, read_unchanged
from cisbop.errors import CisbopError, StudyError
from cisbop.indexing.pipeline import choose_workers
from cisbop.indexing.workers import map_batches
from cisbop.library import Library
from cisbop.library.scope import scope
from cisbop.query import Filter
from cisbop.search.terms import resolve
from cisbop.sources import locate
from cisbop.store.view import Entry, View
from cisbop.study.design.folder import PLAN, STIMULI, VECTORS, Plan, Study, stimulus_path
from cisbop.study.design.sampling import Drawn, cue_sets, draw_queries
from cisbop.study.design.specification import DesignLike, find_design, weights

Location = str | os.PathLike[str]
_Job = tuple[Entry, int, Path]
"""An original, the long side of its stimulus, and where that goes."""

_BATCH = 16
_WORKERS_PAY_FROM = 200


def create(
    folder: Location,
    design: DesignLike,
    library: Library | Location | None = None,
    *,
    under: Location | None = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    **changes: Any,
) -> Study:
    """Make a study in a new folder: all of it or, on failure, nothing.

    Args:
        folder: Where it goes. It must not hold anything yet.
        design: ``poster``, ``exp1``, ``exp2``, ``exp3``, a TOML file, or a dict like one.
        library: Where the pictures come from.
        under: Use only the pictures in this folder.
        on_progress: Called with the number of stimuli made and their total.
        changes: Settings that replace the design's, such as ``trials=150``.
    """
    if not isinstance(library, Library):
        with Library(library) as opened:
            return create(folder, design, opened, under=under, on_progress=on_progress, **changes)
    folder, chosen = Path(folder).expanduser(), find_design(design, **changes)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise StudyError(f"{folder} exists already: name a new folder, so that nothing is lost")
    used = {term.cue.name: term.cue for cues in cue_sets(chosen) for term in resolve(cues)}
    within = None if under is None else locate(under)
    with library.store.reading() as view:
        folders = view.located(Filter.of(within))
        collection, files, _ = scope(view, list(used.values()), folders)
        entries = [entry for entry in view.entries(folders) if files[entry.row]]
        drawn = draw_queries(chosen, collection, np.array([e.row for e in entries], dtype=int))
        plan, rows, shown = _renumbered(drawn, collection.sample, files > 0)
        cues = list(_complete_cues(view, rows))
        vectors: dict[str, Any] = {cue.name: view.vectors(cue)[rows] for cue in cues}
        display = view.snapshot.display
    first = {entry.row: entry for entry in reversed(entries)}
    originals = [first[row] for row in rows[:shown].tolist()]
    root = _common_folder([entries[0].location, entries[-1].location])
    study = Study(
        folder=folder,
        id=secrets.token_hex(6),
        design=chosen,
        display=display,
        cues={cue.name: str(cue.version) for cue in cues},
        cue_sets=[weights(each) for each in cue_sets(chosen)],
        library_size=len(entries),
        root=root,
        pictures=[entry.location.removeprefix(root) for entry in originals],
    )
    with _whole_or_not_at_all(folder) as draft:
        _make_stimuli(originals, chosen.size, draft, on_progress)
        np.savez(draft / PLAN, **plan._asdict())
        np.savez(draft / VECTORS, **vectors)
        study.write_manifest(draft)
    return study


def _renumbered(drawn: Sequence[Drawn], sample: Ints, ranked: Mask) -> tuple[Plan, Ints, int]:
    """The plan in the study's own numbers, each number's library row, and how many are shown."""
    queries, pairs, ranks, randoms = map(np.array, zip(*drawn, strict=True))
    shown = dict.fromkeys(np.concatenate([queries, pairs.ravel(), randoms]).tolist())
    rows = np.array([*shown | dict.fromkeys(sample.tolist())])
    number = np.zeros(rows.max() + 1, dtype=np.int32)
    number[rows] = np.arange(len(rows))
    ranks = ranks.swapaxes(0, 1).astype(np.int32)
    plan = Plan(
        number[queries], number[pairs], ranks, number[randoms], number[sample], ranked[rows]
    )
    return plan, rows, len(shown)


def _complete_cues(view: View, rows: Ints) -> Iterator[Cue]:
    """Every ranking cue that the library has for all `rows`, so that a fit can weigh any."""
    for name, stored in view.snapshot.cues.items():
        with suppress(CisbopError):  # A script's own cue, or one whose extra is not installed.
            cue = find_cue(name)
            usable = cue.ranks and stored.matches(cue) and name in view.snapshot.vectors
            if usable and not np.isin(view.gaps(name), rows).any():
                yield cue


def _common_folder(locations: list[str]) -> str:
    """With its last separator. It goes by characters, since a location may be a URL."""
    return re.sub(r"[^/\\]*\Z", "", os.path.commonprefix(locations))  # noqa: RUF071


@contextmanager
def _whole_or_not_at_all(folder: Path) -> Iterator[Path]:
    """A hidden folder to fill, whose contents then become those of `folder`."""
    draft = folder.absolute().parent / f".study-{secrets.token_hex(4)}"
    (draft / STIMULI).mkdir(parents=True)
    try:
        yield draft
        if not folder.exists():
            draft.rename(folder)
            return
        # An empty folder stays the same folder, since a shell may be standing in it.
        for made in sorted(draft.iterdir()):
            shutil.move(made, folder / made.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _make_stimuli(
    originals: Sequence[Entry], size: int, folder: Path, on_progress: Callable[[int, int], None]
) -> None:
    jobs = [(entry, size, stimulus_path(folder, at)) for at, entry in enumerate(originals)]
    batches = (jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH))
    done = 0
    with closing(choose_workers(None if len(jobs) >= _WORKERS_PAY_FROM else 0, None)) as workers:
        for made in map_batches(workers, _encode, batches, if_fatal=lambda: False):
            if not all(made):
                location = originals[done + made.index(False)].location
                raise StudyError(f"{location} crashes its decoder: exclude it from the library")
            done += len(made)
            on_progress(done, len(jobs))


def _encode(jobs: list[_Job]) -> list[bool]:
    for entry, size, path in jobs:
        data = read_unchanged(entry.location, entry.hash)
        with naming(entry.location):
            path.write_bytes(preview(data, size, enlarge=True))
    return [True] * len(jobs)
