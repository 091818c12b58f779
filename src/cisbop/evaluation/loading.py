"""From a folder of pictures and a judgment file to a dataset. No library is involved."""

import os

import numpy as np

from cisbop.colour.display import LINEARISED, Display, DisplayLike, find_display
from cisbop.errors import JudgmentError
from cisbop.evaluation.judgment_files import JudgmentFile, read_judgments
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.names import PictureFolder
from cisbop.search.collection import SAMPLE_SIZE, Collection
from cisbop.spreadsheets.numerals import whole_digits
from cisbop.stimuli.cue_sets import CueSets, cues_of
from cisbop.stimuli.picture_sets import list_pictures
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress


def load_dataset(
    pictures: str | os.PathLike[str],
    judgments: str | os.PathLike[str] | None,
    cues: CueSets = None,
    *,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Dataset:
    """Read a judgment file, and describe the pictures that it names by every cue in `cues`.

    `workers` is the number of processes: by default one a core, and with 0 none.
    """
    wanted, screen = cues_of(cues), find_display(display)
    folder = PictureFolder(pictures)
    if judgments is None:
        raise JudgmentError(f"name a CSV file of judgments on the pictures in {folder.path}")
    judged, file = read_judgments(judgments, folder)
    population = _library_of_study(file, screen) if file.is_of_study else None
    names = [*file.names, *_rest_of_library(file, population)]
    total, hashes = len(names), []
    vectors = {cue.name: np.empty((total, cue.length), cue.dtype) for cue in wanted}
    locations = [str(folder.path.absolute() / name) for name in names]
    for row, found in enumerate(examine_files(locations, wanted, screen, workers=workers)):
        if not found.hash:
            problem = f"{names[row]}: {found.problem}"
            is_judged = row < len(file.names)
            raise (
                file.table.error(file.first_rows[row], problem)
                if is_judged
                else JudgmentError(problem)
            )
        hashes.append(found.hash)
        for cue in wanted:
            vectors[cue.name][row] = found.vector(cue)
        on_progress(row + 1, total)
    return Dataset(
        Collection.of(vectors, hashes),
        names,
        judged,
        screen,
        by_query=file.is_of_study,
        simulated=file.simulated,
        population=population,
        notes=file.notes,
    )


def _library_of_study(file: JudgmentFile, screen: Display) -> int | None:
    """The number of pictures that the study was drawn from. Its display has to be `screen`."""
    table = file.table
    if "display" in table and (name := table.texts("display")[0]) not in ("", screen.name):
        raise table.error(0, f"the study's display is {name}: name it with --display")
    digits = whole_digits(table.texts("library_size")[0]) if "library_size" in table else ""
    return int(digits) or None if digits.isdecimal() else None


def _rest_of_library(file: JudgmentFile, size: int | None) -> list[str]:
    """The pictures that nobody judged, if with them the reference sample is the study's own."""
    if size is None:
        return []
    if size <= SAMPLE_SIZE and len(found := list_pictures(file.folder.path)) == size:
        return sorted({each.name for each in found} - set(file.names))
    file.notes.append(
        "The reference sample is the judged pictures, not the study's library, so figures may "
        "differ a little from those of the study's folder."
    )
    return []
