"""The files that observers are shown: the originals' own pixels wherever that is possible."""

import io
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from cisbop.decoding.decode import decode, decode_to_span
from cisbop.decoding.formats import format_of
from cisbop.descriptors import naming
from cisbop.errors import PictureError, StudyError
from cisbop.indexing.pipeline import choose_workers
from cisbop.indexing.workers import map_batches
from cisbop.library.previews import read_original
from cisbop.store.entries import Entry

LARGEST_SIDE = 1024
"""Unless a design says otherwise. Few screens show three larger pictures at once."""

_BATCH = 16
_WORKERS_PAY_FROM = 200
_CAMERA_FORMATS = ("JPEG", "HEIF", "RAW")
_START_OF_SCAN, _END_OF_IMAGE = 0xDA, b"\xff\xd9"
# Comments and application segments, except Adobe's, which says how the colours are coded.
_METADATA = {0xFE, *range(0xE0, 0xF0)} - {0xEE}


class StimulusFile(NamedTuple):
    """A stimulus's file name and its long side in pixels."""

    name: str
    long_side: int


def write_stimuli(
    library: Path,
    originals: Sequence[Entry],
    size: int,
    folder: Path,
    on_progress: Callable[[int, int], None],
) -> list[StimulusFile]:
    """One file in `folder` for each of a library's entries, named by its number."""
    jobs = [(entry, size, folder / f"{at:05}") for at, entry in enumerate(originals)]
    batches = (jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH))
    written: list[StimulusFile] = []
    with closing(choose_workers(None if len(jobs) >= _WORKERS_PAY_FROM else 0, None)) as workers:
        for made in map_batches(
            workers, partial(_write_batch, library), batches, if_fatal=lambda: None
        ):
            for file in made:
                if file is None:
                    location = originals[len(written)].location
                    raise StudyError(f"{location} crashes its decoder: exclude it from the library")
                written.append(file)
            on_progress(len(written), len(jobs))
    return written


def encode_stimulus(data: bytes, size: int) -> tuple[bytes, str, int]:
    """An upright sRGB file without metadata, its suffix, and its long side.

    A picture that fits within `size` keeps every pixel. A larger one is reduced, and only a
    camera's file then becomes a JPEG.
    """
    decoded, kind = decode_to_span(data, size), format_of(data)
    image, file = decoded.image, io.BytesIO()
    is_whole = image.size == (decoded.width, decoded.height) and max(image.size) <= size
    if is_whole and kind == "JPEG" and _shows(bare := _without_metadata(data), image):
        return bare, ".jpg", max(image.size)
    if (scale := size / max(image.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in image.size)
        image = image.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3)
    if is_whole or kind not in _CAMERA_FORMATS:
        image.save(file, "PNG")
        return file.getvalue(), ".png", max(image.size)
    image.save(file, "JPEG", quality=92, subsampling="4:4:4")
    return file.getvalue(), ".jpg", max(image.size)


def _write_batch(library: Path, jobs: list[tuple[Entry, int, Path]]) -> list[StimulusFile | None]:
    written: list[StimulusFile | None] = []
    for entry, size, stem in jobs:
        data = read_original(library, entry)
        with naming(entry.location):
            content, suffix, long_side = encode_stimulus(data, size)
        stem.with_suffix(suffix).write_bytes(content)
        written.append(StimulusFile(stem.name + suffix, long_side))
    return written


def _without_metadata(jpeg: bytes) -> bytes:
    """The segments that code the first picture, copied as they are."""
    kept, at = [jpeg[:2]], 2
    while at + 4 <= len(jpeg) and jpeg[at + 1] != _START_OF_SCAN:
        end = at + 2 + int.from_bytes(jpeg[at + 2 : at + 4], "big")
        if jpeg[at + 1] not in _METADATA:
            kept.append(jpeg[at:end])
        at = end
    return b"".join([*kept, jpeg[at:].partition(_END_OF_IMAGE)[0], _END_OF_IMAGE])


def _shows(jpeg: bytes, image: Image.Image) -> bool:
    """Whether a browser shows these pixels: not if the metadata turned or recoloured them."""
    with suppress(PictureError, OSError):
        is_plain = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).mode in ("RGB", "L")
        return is_plain and decode(jpeg, max(image.size)).image == image
    return False
