"""Tracing a picture to its sources: searches suggest some, and geometry confirms each or not."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from cachetools import LRUCache, cached
from PIL import Image

from cisbop import descriptors, examples
from cisbop.arrays import chunks
from cisbop.cues.registry import find_cue
from cisbop.decoding.decode import decode, from_image
from cisbop.decoding.resizing import SMALL_PREVIEW_SIDE, cut_region
from cisbop.duplicates import tracing
from cisbop.duplicates.candidates import TURNS, turned_image
from cisbop.duplicates.folding import best_first
from cisbop.duplicates.tracing import Sample
from cisbop.errors import CisbopError
from cisbop.library import previews
from cisbop.library.search import LibrarySearch, entry_of, library_tiers, scope, terms_in
from cisbop.query.example_forms import Box, Identity, Picture
from cisbop.query.fields import Entry
from cisbop.query.query import Query
from cisbop.query.records import Original
from cisbop.search.ranking import use_kernels
from cisbop.search.terms import cues_read
from cisbop.search.threads import one_blas_thread
from cisbop.settings import SharedSetting
from cisbop.store.view import View

# How many candidates each search gives. Texture finds what has lost or changed its colours.
_AS_IT_LIES = {"look": 16, "texture=2,lines": 12, "tones": 8}
_TURNED = {"look": 8, "texture=2,lines": 4}
_BY_MODELS, _BY_CONTAINMENT = 8, 22
_CROP_AREA = 1 / 6
_ROWS_AT_ONCE = 1 << 14


@contextmanager
def _without_helper_threads() -> Iterator[None]:
    """The arrays are small, and NumPy's and OpenCV's other threads would spin after each."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    with one_blas_thread:
        yield
    cv2.setNumThreads(before)


one_thread = SharedSetting(_without_helper_threads)


def trace(view: View, picture: Picture | Identity, exclude: Iterable[int] = ()) -> list[Original]:
    """The confirmed sources, the best file first. A picture's own file is none."""
    image, own = _opened(view, picture)
    samples = tracing.samples_of(image)
    excluded = (*exclude, *own)
    found = _candidates(view, samples, excluded)
    regions: dict[bytes, Box | None] = {}
    for entry in found:
        if entry.hash not in regions:
            regions[entry.hash] = _shown_box(view.snapshot.folder, entry, samples)
    # Identical files are sources alike, whether or not a search had room for them all.
    files = view.entries_of({entry.row for entry in found if regions[entry.hash]})
    return [
        Original(each.location, each.id, each.key, box, each.width, each.height)
        for each in best_first([each for each in files if each.id not in excluded])
        if (box := regions[each.hash])
    ]


def _opened(view: View, picture: Picture | Identity) -> tuple[Image.Image, list[int]]:
    """Large enough for a photograph that fills only a part of it, and its own entry's id."""
    content, own, box, location = examples.fetch_to_trace(picture, view.id_at)
    if isinstance(content, int):
        content = previews.read_entry(view.snapshot.folder, entry_of(view, content))
    with descriptors.naming(location), descriptors.file_or_image(content) as given:
        side = tracing.PICTURE_SIDE
        image = (decode(given, side) if isinstance(given, bytes) else from_image(given)).image
    return cut_region(image, box) if box else image, [] if own is None else [own]


def _candidates(view: View, samples: Sequence[Sample], exclude: tuple[int, ...]) -> list[Entry]:
    """Of each search, the nearest to any of its pictures."""
    cues, display = cues_read(terms_in(view, "look")), view.snapshot.display
    images = [each.image for each in samples]
    turned = [turned_image(images[0], turn) for turn in range(1, TURNS)]
    searches: list[tuple[Query, int]] = []
    for some, counts in ((images, _AS_IT_LIES), (turned, _TURNED)):
        like = tuple(descriptors.describe_picture(each, cues, display) for each in some)
        searches += [
            (Query(like, "any", cues=name, exclude=exclude), n) for name, n in counts.items()
        ]
    if library_tiers(view)[0].models:
        searches.append((Query((images[0],), exclude=exclude), _BY_MODELS))
    compiled = use_kernels(view.snapshot.rows)
    ids = [hit.id for query, n in searches for hit in LibrarySearch(view, query, compiled).best(n)]
    return [*view.entries_by_id(ids).values(), *view.first_entries(_containing(view, images[0]))]


def _containing(view: View, image: Image.Image) -> list[int]:
    """The rows that have enough of each of a picture's colours for it to be a small crop of them.

    Such a crop may look quite unlike its source, which no search by likeness allows for.
    """
    cue = find_cue("chroma")
    collection, files, *_ = scope(view, [cue])
    needed = (
        _CROP_AREA * descriptors.describe_picture(image, [cue], view.snapshot.display)[cue.name]
    )
    rows, stored = np.flatnonzero(files), collection.vectors[cue.name]
    held = np.concatenate(
        [np.minimum(stored[some], needed).sum(axis=1) for some in chunks(rows, _ROWS_AT_ONCE)]
    )
    best: list[int] = rows[np.argsort(-held, kind="stable")[:_BY_CONTAINMENT]].tolist()
    return best


def _shown_box(folder: Path, entry: Entry, samples: Sequence[Sample]) -> Box | None:
    try:
        source = _sample(folder, entry)
    except CisbopError as error:
        logging.getLogger("cisbop").warning("A possible source cannot be read: %s", error)
        return None
    return next(filter(None, (tracing.shown_box(source, each) for each in samples)), None)


@cached(LRUCache(256), key=lambda _, entry: entry.hash, lock=threading.Lock())
def _sample(folder: Path, entry: Entry) -> Sample:
    """From the preview that indexing kept. A folder's pictures share many candidates."""
    jpeg = previews.any_preview(folder, entry, SMALL_PREVIEW_SIDE)
    return Sample(decode(jpeg).image, tracing.SOURCE_SIDE)
