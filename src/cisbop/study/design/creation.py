"""From a design and a library to a study's folder."""

import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cisbop.arrays import Ints
from cisbop.errors import StudyError
from cisbop.library import Library
from cisbop.query.conditions import Filter, Folders
from cisbop.sources.locations import Location
from cisbop.study.design.design_files import DesignLike, find_design
from cisbop.study.design.folder import PLAN, STIMULI, VECTORS, Study, TrialPlan
from cisbop.study.design.population import (
    Population,
    complete_cues,
    first_entries,
    own_metrics,
    read_population,
)
from cisbop.study.design.sampling import Drawn, draw_queries, draw_triplets, predict_odd_ones
from cisbop.study.design.stimulus_files import LARGEST_SIDE, write_stimuli
from cisbop.study.design.study_terms import vector_key, weights


def create(
    folder: Location,
    design: DesignLike,
    library: Library | Location | None = None,
    *,
    under: Folders = None,
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    **changes: Any,
) -> Study:
    """Make a study in a new folder: all of it or, on failure, nothing.

    Args:
        folder: Where it goes. It must not hold anything yet.
        design: ``poster``, ``exp1``, ``exp2``, ``exp3``, ``odd-one-out``, a TOML file,
            or a dict like one.
        library: Where the pictures come from.
        under: Use only the pictures in this folder, or in any of these.
        on_progress: Called with the number of stimuli made and their total.
        changes: Settings that replace the design's, such as ``trials=150``.
    """
    if not isinstance(library, Library):
        with Library(library) as opened:
            return create(folder, design, opened, under=under, on_progress=on_progress, **changes)
    folder, chosen = Path(folder).expanduser(), find_design(design, **changes)
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise StudyError(f"{folder} exists already: name a new folder, so that nothing is lost")
    library.require()
    with library.store.reading() as view:
        population = read_population(view, chosen, view.located(Filter.of(under)))
        drawn = (draw_triplets if chosen.is_odd_one_out else draw_queries)(chosen, population)
        plan, rows, shown = _renumbered(drawn, population)
        arrays: dict[str, Any] = plan._asdict()
        if chosen.is_odd_one_out:
            arrays["predictions"] = predict_odd_ones(chosen, population, drawn)
        cues, own = list(complete_cues(view, rows)), list(own_metrics(population, rows))
        vectors: dict[str, Any] = {cue.name: view.vectors(cue)[rows] for cue in cues}
        vectors |= {vector_key(number): numbers for number, (_, numbers) in enumerate(own)}
        display = view.snapshot.display
    first = first_entries(population.entries)
    originals = [first[row] for row in rows[:shown].tolist()]
    with _whole_or_not_at_all(folder) as draft:
        size = chosen.size or LARGEST_SIDE
        files = write_stimuli(library.folder, originals, size, draft / STIMULI, on_progress)
        study = Study(
            folder=folder,
            id=secrets.token_hex(6),
            design=chosen,
            display=display,
            cues={cue.name: str(cue.version) for cue in cues},
            metrics={term.label: term.metric for term, _ in own},
            cue_sets=[weights(each) for each in chosen.cue_sets],
            library_size=len(population.entries),
            root=population.root,
            pictures=[entry.location.removeprefix(population.root) for entry in originals],
            stimuli=[file.name for file in files],
            long_side=max(file.long_side for file in files),
            reduced=sum(
                file.long_side < max(entry.width, entry.height)
                for file, entry in zip(files, originals, strict=True)
            ),
        )
        np.savez(draft / PLAN, **arrays)
        np.savez(draft / VECTORS, **vectors)
        study.write_manifest(draft)
    return study


def _renumbered(drawn: Sequence[Drawn], population: Population) -> tuple[TrialPlan, Ints, int]:
    """The plan in the study's own numbers, each number's library row, and how many are shown."""
    sample = population.collection.sample
    queries, pairs, ranks, randoms = map(np.array, zip(*drawn, strict=True))
    shown = dict.fromkeys(np.concatenate([queries, pairs.ravel(), randoms]).tolist())
    rows = np.array([*shown | dict.fromkeys(sample.tolist())])
    number = np.zeros(rows.max() + 1, dtype=np.int32)
    number[rows] = np.arange(len(rows))
    ranks = ranks.swapaxes(0, 1).astype(np.int32)
    ranked = np.isin(rows, population.rows)
    plan = TrialPlan(number[queries], number[pairs], ranks, number[randoms], number[sample], ranked)
    return plan, rows, len(shown)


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
