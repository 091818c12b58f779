"""From a folder of pictures and a judgment file to a dataset. No library is involved."""

import os

import numpy as np

from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.errors import JudgmentError
from cisbop.evaluation.judgment_files import read_judgments
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.names import PictureFolder
from cisbop.indexing.report import OnProgress
from cisbop.search.collection import Collection
from cisbop.stimuli.cue_sets import CueSets, cues_of
from cisbop.stimuli.measurements import read_vectors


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
    total, hashes = len(file.names), []
    vectors = {cue.name: np.empty((total, cue.length), cue.dtype) for cue in wanted}
    locations = [str(folder.path.absolute() / name) for name in file.names]
    for row, reading in enumerate(read_vectors(locations, wanted, screen, workers)):
        if reading.problem:
            raise file.table.error(file.first_rows[row], f"{file.names[row]}: {reading.problem}")
        hashes.append(reading.hash)
        for name, stored in vectors.items():
            stored[row] = reading.numbers[name]
        on_progress(row + 1, total)
    return Dataset(Collection.of(vectors, hashes), file.names, judged, screen, notes=file.notes)
