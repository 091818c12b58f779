"""The files that observers are shown: the originals' own pixels wherever that is possible."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from cisbop.decoding.decode import decode, decode_to_span
from cisbop.decoding.formats import format_of
from cisbop.errors import PictureError, StudyError
from cisbop.library.previews import original_address, read_original
from cisbop.query.fields import Entry
from cisbop.workers.batches import examine_files

LARGEST_SIDE = 1024
"""Unless a design says otherwise. Few screens show three larger pictures at once."""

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
    addresses = [original_address(library, entry) for entry in originals]
    encode = partial(encode_stimulus, size=size)
    findings = examine_files(addresses, measure=encode, workers_pay_from=_WORKERS_PAY_FROM)
    written: list[StimulusFile] = []
    for entry, found in zip(originals, findings, strict=True):
        if entry.key is not None or found.hash != entry.hash:
            read_original(library, entry)  # It says if the file is away, changed or damaged.
        if found.problem:
            raise StudyError(f"{entry.location}: {found.problem}: exclude it from the library")
        content, suffix, long_side = found.measured
        written.append(StimulusFile(f"{len(written):05}{suffix}", long_side))
        (folder / written[-1].name).write_bytes(content)
        on_progress(len(written), len(originals))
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
