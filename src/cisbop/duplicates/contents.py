"""What one file holds: its picture, how that is stored, and everything else."""

import hashlib
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.JpegImagePlugin import get_sampling

from cisbop.decoding.decode import decode
from cisbop.decoding.embedded import Embedded, read_embedded
from cisbop.decoding.formats import RAW_SUFFIXES, format_of
from cisbop.decoding.metadata import ignoring_damage
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.decoding.samples import ColourSpace, colour_space, is_deep, open_header, samples_digest
from cisbop.decoding.segments import SECOND_PICTURE
from cisbop.duplicates.metadata import DAMAGED, Extra, read_extras
from cisbop.query.fields import Entry

FINEST = 1024
"""The short side, in pixels, to which larger pictures are reduced to be aligned."""


class Contents:
    """Read from a file's bytes when it is first asked for. It serves one thread."""

    def __init__(self, entry: Entry, data: bytes) -> None:
        self.data, self.format, self.size = data, str(format_of(data)), (entry.width, entry.height)
        self.pixels = entry.width * entry.height
        self._is_raw = entry.format == "RAW" or Path(entry.location).suffix.lower() in RAW_SUFFIXES

    @cached_property
    def preview(self) -> Image.Image:
        """As large as aligning needs it."""
        image = decode(self.data, FINEST).image
        return image.reduce(factor) if (factor := min(image.size) // FINEST) > 2 else image

    def picture(self, short_side: int) -> Image.Image:
        """The picture with at least this short side, or else at its full size."""
        is_enough = min(self.preview.size) >= min(short_side, *self.size)
        return self.preview if is_enough else decode(self.data, short_side).image

    @cached_property
    def stands_alone(self) -> bool:
        """True if it holds more than the picture that it shows, as a RAW file or an animation."""
        is_unknown = self._header.format is None and self.format != "JXL"
        if self._is_raw or is_unknown or self.format in ("RAW", "PSD", "ICO"):
            return True
        # A JPEG's further pictures are previews and maps, which count among its extras.
        return self.format != "JPEG" and getattr(self._header, "is_animated", False)

    @cached_property
    def extras(self) -> frozenset[Extra]:
        with pillow_settings, ignoring_damage():
            extras = read_extras(self.data, self.format, self._embedded)
            return extras | frozenset(self._hidden_extras())
        return frozenset([Extra(DAMAGED, "person", self.data)])

    @property
    def is_lossless(self) -> bool:
        if self.format == "WEBP":
            return b"VP8 " not in self.data
        is_jpeg_inside = "jpeg" in str(self._header.info.get("compression"))
        return self.format in ("BMP", "PNG", "TIFF") and not is_jpeg_inside

    @property
    def has_full_colour(self) -> bool:
        """Whether it is a JPEG whose colour is not stored at half the resolution."""
        return get_sampling(self._header) == 0

    @property
    def encoding(self) -> str:
        """The same for all the files that one camera or program saved with the same settings."""
        tables = getattr(self._header, "quantization", None)
        return hashlib.sha256(repr((self.format, self.pixels, tables)).encode()).hexdigest()[:16]

    @cached_property
    def shot(self) -> tuple[str, str, str]:
        """Its time, fraction of a second and exposure, which tell the frames of a burst apart."""
        with ignoring_damage():
            tags = self._photo_tags
            time = re.sub(r"\D", "", str(tags.get(Base.DateTimeOriginal, ""))).strip("0")
            fraction = str(tags.get(Base.SubsecTimeOriginal, "")).strip("\0 ")
            exposure = tags.get(Base.ExposureTime, "")
            return time, fraction and fraction.ljust(9, "0"), exposure and f"{float(exposure):.1e}"
        return "", "", ""

    @property
    def is_from_camera(self) -> bool:
        """Whether it has a capture time, and is laid out as cameras and phones do it.

        That is as HEIC, or as a JPEG of the recorded size that starts with its EXIF. Most programs
        put a JFIF segment first.
        """
        sides = {self._photo_tags.get(tag) for tag in (Base.ExifImageWidth, Base.ExifImageHeight)}
        is_untouched = self.data[6:10] == b"Exif" and sides in ({None}, set(self.size))
        return bool(self.shot[0]) and (is_untouched or self.format == "HEIF")

    @cached_property
    def colour_space(self) -> ColourSpace:
        return colour_space(self._header, self._embedded.exif)

    @cached_property
    def samples(self) -> bytes | None:
        return samples_digest(self.data)

    def _hidden_extras(self) -> Iterator[Extra]:
        """What neither its readable metadata nor its eight-bit colours show."""
        header = self._header
        if not self._embedded.exif and len(exif := header.info.get("exif") or b"") > 20:
            yield Extra(DAMAGED, "person", exif)
        if is_deep(header):
            yield Extra("more than 8 bits a channel", "camera", None)
        if header.info.get("depth_images") or header.info.get("aux"):
            yield Extra(SECOND_PICTURE, "camera", None)
        is_maybe_clear = header.has_transparency_data or self.format == "JXL"
        if is_maybe_clear and decode(self.data, keep_alpha=True).image.mode == "RGBA":
            yield Extra("transparency", "camera", None)

    @cached_property
    def _embedded(self) -> Embedded:
        with pillow_settings:
            return read_embedded(self.data, self.format)

    @cached_property
    def _photo_tags(self) -> dict[int, Any]:
        with pillow_settings, ignoring_damage():
            return dict(self._embedded.exif.get_ifd(IFD.Exif))
        return {}

    @cached_property
    def _header(self) -> Image.Image:
        """Opened, and never loaded. Pillow cannot open every file that `decode` reads."""
        with pillow_settings, ignoring_damage():
            return open_header(self.data)
        return Image.Image()
