"""From a picture, however it is given, to its cue vectors."""

import hashlib
import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from cisbop import sources
from cisbop.arrays import Floats, Pixels
from cisbop.colour.display import LINEARISED, Display, DisplayLike, find_display
from cisbop.cues.cue import Batch, Cue
from cisbop.cues.registry import default_cues
from cisbop.decoding.arrays import image_of_array, is_array
from cisbop.decoding.decode import Decoded, decode, from_image, unread_file
from cisbop.decoding.formats import NO_PICTURE
from cisbop.decoding.margins import file_without_margins, without_margins
from cisbop.decoding.resizing import working_picture
from cisbop.errors import LimitError, PictureError, SourceError
from cisbop.query import Picture
from cisbop.query.cue_tree import Cues
from cisbop.search.terms import cues_read, resolve


class WorkingPictures(NamedTuple):
    """A picture at one size, whole and without its plain margins. If it has none, both are one."""

    whole: Pixels
    trimmed: Pixels

    @property
    def nbytes(self) -> int:
        return self.whole.nbytes + (self.trimmed is not self.whole) * self.trimmed.nbytes


Sizes = Mapping[int, WorkingPictures]
"""One picture at each short side that its cues want."""


def load(picture: Picture) -> Pixels:
    """The working picture: upright sRGB as uint8 (height, width, 3), 128 px on its short side."""
    return working_picture(open_picture(picture))


def describe(
    picture: Picture, cues: Cues = None, display: DisplayLike = LINEARISED
) -> dict[str, Floats]:
    """A picture's unfiltered float32 vectors: by default, of every model-free cue that ranks."""
    screen = find_display(display)
    if cues is None:
        wanted = [cue for cue in default_cues() if cue.ranks]
    else:
        wanted = cues_read(resolve(cues, display=screen))
    return describe_picture(picture, wanted, screen)


def compare(
    a: Picture, b: Picture, cues: Cues = None, display: DisplayLike = LINEARISED
) -> dict[str, float]:
    """The distance between two pictures in each cue, as a search would report it."""
    first, second = describe(a, cues, display), describe(b, cues, display)
    distances = {}
    for term in resolve(",".join(first) if cues is None else cues):
        pair = (
            np.concatenate([vectors[cue.name].astype(cue.dtype) for cue in term.cues])
            for vectors in (first, second)
        )
        distances[term.label] = float(np.float32(term.distances(*pair)))
    return distances


def open_picture(picture: object) -> Image.Image:
    """Any form of picture as an upright sRGB image."""
    with file_or_image(picture) as found:
        return (decode(found) if isinstance(found, bytes) else from_image(found)).image


@contextmanager
def file_or_image(picture: object) -> Iterator[bytes | Image.Image]:
    """Any form of picture as its file's bytes if it has a file, or else as a PIL image.

    Failures within the block are named with the picture's location.
    """
    if isinstance(picture, str | os.PathLike):
        data = read_picture(picture)
        with naming(picture):
            yield data
    elif isinstance(picture, bytes):
        yield picture
    elif is_array(picture):
        yield image_of_array(picture)
    elif isinstance(picture, Image.Image):
        yield unread_file(picture) or picture
    else:
        kind = type(picture).__name__
        raise PictureError(f"a picture is a path, URL, bytes, PIL image or array, not {kind}")


def as_file(picture: object) -> bytes:
    """A file of any form of picture, which can be sent to a worker and hashed."""
    with file_or_image(picture) as found:
        if isinstance(found, bytes):
            return found
        from_image(found).image.save(file := io.BytesIO(), "BMP")
        return file.getvalue()


def read_picture(given: str | os.PathLike[str]) -> bytes:
    """The bytes at a path or URL, unless they are plainly no picture."""
    source = sources.open_source(given)
    with naming(given):
        data = sources.read(source.address(source.location), only_pictures=True)
        if data is None:
            raise PictureError(NO_PICTURE)
    return data


def read_unchanged(location: str, content_hash: bytes) -> bytes:
    """The bytes of an indexed picture, provided that they are still those that were indexed."""
    data = read_picture(location)
    if hashlib.sha256(data).digest() != content_hash:
        raise SourceError(f"{location} has changed since it was indexed: run `cisbop index`")
    return data


@contextmanager
def naming(given: str | os.PathLike[str] | None) -> Iterator[None]:
    """Begin the message of a failure to read or decode with the picture's location, if any."""
    try:
        yield
    except (PictureError, SourceError, LimitError) as error:
        if not given:
            raise
        raise type(error)(f"{sources.locate(given)}: {error}") from error


def describe_picture(picture: object, cues: Sequence[Cue], display: Display) -> dict[str, Floats]:
    """Each cue's vector for any form of picture."""
    sides = {cue.size for cue in cues}
    with file_or_image(picture) as found:
        if isinstance(found, bytes):
            sizes = reduce_file(found, decode(found), sides)
        else:
            sizes = reduce_image(from_image(found).image, sides)
    return {name: vectors[0] for name, vectors in describe_batch([sizes], cues, display).items()}


def reduce_file(data: bytes, decoded: Decoded, sides: Iterable[int]) -> Sizes:
    """All that cues of these sizes need of a file, of which `decoded` is ``decode(data)``."""
    return _reduced(decoded.image, file_without_margins(data, decoded), sides)


def reduce_image(image: Image.Image, sides: Iterable[int]) -> Sizes:
    """All that cues of these sizes need of an upright sRGB image that has no file."""
    return _reduced(image, without_margins(image), sides)


def _reduced(image: Image.Image, trimmed: Image.Image, sides: Iterable[int]) -> Sizes:
    def at(side: int) -> WorkingPictures:
        whole = working_picture(image, side)
        return WorkingPictures(whole, whole if trimmed is image else working_picture(trimmed, side))

    return {side: at(side) for side in set(sides)}


def describe_batch(
    pictures: Sequence[Sizes], cues: Sequence[Cue], display: Display
) -> dict[str, Floats]:
    """Each cue's vectors (pictures, length)."""

    @cache
    def batch(side: int, trim: bool) -> Batch:
        pairs = [picture[side] for picture in pictures]
        return Batch([pair.trimmed if trim else pair.whole for pair in pairs], display)

    return {cue.name: cue.describe(batch(cue.size, cue.trim)) for cue in cues}
