"""From a folder of pictures and a judgment file to a dataset. No library is involved."""

import os
from contextlib import closing
from itertools import chain

import numpy as np

from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.errors import JudgmentError
from cisbop.evaluation.judgment_files import read_judgments
from cisbop.evaluation.judgments import Dataset
from cisbop.evaluation.names import PictureFolder
from cisbop.evaluation.similarity import CueSets, cues_of
from cisbop.indexing.dispatch import batch_size, examined
from cisbop.indexing.extraction import Task
from cisbop.indexing.pipeline import choose_workers
from cisbop.indexing.report import OnProgress
from cisbop.search.collection import Collection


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
    tasks = [Task(str(folder.path.absolute() / name)) for name in file.names]
    with closing(choose_workers(workers, None)) as pool:
        step = batch_size(total, pool)
        batches = (tasks[start : start + step] for start in range(0, total, step))
        for row, finding in enumerate(chain.from_iterable(examined(batches, wanted, screen, pool))):
            if not finding.hash:
                cause = finding.skipped or "not a picture in a format that cisbop reads"
                raise file.table.error(file.first_rows[row], f"{file.names[row]}: {cause}")
            hashes.append(finding.hash)
            for name, stored in vectors.items():
                stored[row] = np.frombuffer(finding.vectors[name], stored.dtype.newbyteorder("<"))
            on_progress(row + 1, total)
    return Dataset(Collection.of(vectors, hashes), file.names, judged, screen, notes=file.notes)
