"""`embed` and `distance`: one vector a picture, and one number for two, on a fixed scale."""

from collections.abc import Sequence

import numpy as np

from cisbop.arrays import Floats
from cisbop.colour.display import LINEARISED, DisplayLike, find_display
from cisbop.cues.cue import euclidean
from cisbop.errors import StimulusError
from cisbop.query.cue_tree import Cues
from cisbop.query.example_forms import several
from cisbop.search.scales import embedding_term
from cisbop.search.terms import cues_read, resolve
from cisbop.stimuli.pictures import NamedPicture, Pictures, each_picture, measure
from cisbop.workers.pool import OnProgress


def embed(
    pictures: Pictures,
    cues: Cues = None,
    *,
    display: DisplayLike = LINEARISED,
    workers: int | None = None,
    on_progress: OnProgress = lambda done, total: None,
) -> Floats:
    """Float32 vectors (pictures, dimensions), whose Euclidean distances say how unlike they look.

    No vector depends on the other pictures. The rows are in the order given, and those of a folder
    in order of name. So that no row can shift, a picture that cannot be read is an error.

    Args:
        pictures: A folder, any form of picture, a list of those, or a batch as one array.
        cues: By default `look`.
        display: The screen that the pictures are seen on.
        workers: The processes that read pictures: by default one a core, and with 0 none.
        on_progress: Called with the number of pictures read and their total.
    """
    return _embed(each_picture(pictures), cues, display, workers, on_progress)


def distance(
    a: Pictures, b: Pictures, cues: Cues = None, *, display: DisplayLike = LINEARISED
) -> float | Floats:
    """The Euclidean distance between the vectors that `embed` gives two pictures.

    For lists, folders or batches it is an array: of their pairs, or of one picture and many.
    """
    first, second = each_picture(a), each_picture(b)
    if len(first) != len(second) and 1 not in (len(first), len(second)):
        raise StimulusError(
            f"cannot pair {len(first):,} pictures with {len(second):,}: give as many of each, "
            "or use `matrix` for every two"
        )
    vectors = _embed([*first, *second], cues, display, None, lambda done, total: None)
    distances = euclidean(*np.split(vectors, [len(first)]))
    return float(distances[0]) if _is_single(a, first) and _is_single(b, second) else distances


def _is_single(given: Pictures, found: Sequence[NamedPicture]) -> bool:
    """A folder, list or batch is none, even if it holds just one picture."""
    return not found[0].in_folder and any(each is given for each in several(given))


def _embed(
    pictures: Sequence[NamedPicture],
    cues: Cues,
    display: DisplayLike,
    workers: int | None,
    on_progress: OnProgress,
) -> Floats:
    screen = find_display(display)
    term = embedding_term(resolve(cues, display=screen))
    named = [picture._replace(in_folder=False) for picture in pictures]
    found = measure(
        named, cues_read([term]), screen, statistics=False, workers=workers, on_progress=on_progress
    )
    return term.view_all(found.collection.vectors)
