"""What a file says about itself, and what it holds besides its picture."""

import io
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageFile
from PIL.ExifTags import IFD, Base

from cisbop.decoding.formats import HEAD_BYTES, RAW_SUFFIXES, format_of
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.duplicates.extras import Extra, embedded_extras
from cisbop.duplicates.luma import FULLY_READ, luma_steps

# These hold more than the one picture that they show, so nothing but their own bytes replaces them.
_MORE_THAN_A_PICTURE = {"RAW", "PSD", "ICO"}
_MAY_HAVE_FRAMES = {"AVIF", "GIF", "PNG", "TIFF", "WEBP"}
_DEEP_SAMPLES = re.compile(";(?:16|32)")  # In Pillow's name for the layout, such as RGB;16B.
_EIGHT_BIT_MODES = {"1", "L", "LA", "P", "PA", "RGB", "RGBA"}
_COARSEST_CAMERA_STEPS = 30  # The mean of the table. That of JPEG quality 75 is 29.


class Header(NamedTuple):
    """The defaults stand for a file about which nothing could be learnt."""

    format: str
    stands_alone: bool = False
    """True for a RAW file, an animation or the like: only an identical file is a copy of it."""
    unchecked: str | None = "may hold more than can be checked"
    """Why no other file can be shown to hold all that this one does, if that is so."""
    extras: frozenset[Extra] = frozenset()
    lossless: bool = False
    deep: bool = False
    """Whether it has more than 8 bits a channel."""
    steps: tuple[float, ...] = ()
    """A JPEG's quantisation table for luma."""
    shot: tuple[str | None, ...] = (None, None, None)
    """Its time, fraction of a second and exposure, which tell the frames of a burst apart."""
    recorded_pixels: int = 0
    """The size that EXIF gives, which most programs leave as the camera wrote it."""
    has_own_size: bool = False
    """Whether it has a capture time, and still the size that was recorded with it."""
    has_notes: bool = False
    """Whether it has the camera maker's own notes, which most editors drop."""
    starts_with_exif: bool = False
    """Cameras put EXIF first in a JPEG, and most programs put a JFIF segment before it."""

    @property
    def from_camera(self) -> bool:
        """Whether it has the maker's notes, the size that the camera recorded, and fine steps."""
        is_fine = sum(self.steps) <= _COARSEST_CAMERA_STEPS * len(self.steps)
        return self.has_notes and self.has_own_size and is_fine

    def is_other_shot(self, other: "Header") -> bool:
        """Whether the camera's records of two pictures, where both have one, set them apart."""
        return any(a and b and a != b for a, b in zip(self.shot, other.shot, strict=True))


def read_header(data: bytes, name: str) -> Header:
    """As much as makes sense of a file. What goes wrong leaves the cautious defaults."""
    kind = str(format_of(data[:HEAD_BYTES]))
    if kind in _MORE_THAN_A_PICTURE or Path(name).suffix.lower() in RAW_SUFFIXES:
        return Header(kind, stands_alone=True)
    header = Header(kind, stands_alone=kind in _MAY_HAVE_FRAMES)
    with suppress(Exception), pillow_settings:  # Pillow raises all sorts on odd headers.
        image = _open(data, kind)
        steps = luma_steps(image)
        header = header._replace(
            stands_alone=header.stands_alone and getattr(image, "is_animated", False),
            lossless=_is_lossless(image, data),
            deep=kind != "BMP" and bool(_DEEP_SAMPLES.search(str(image.tile[:1]))),
            steps=() if steps is None else tuple(steps.tolist()),
            starts_with_exif=data[6:10] == b"Exif",
        )
        header = _with_camera_record(header, image)
        header = header._replace(extras=embedded_extras(image, data, kind))
        if header.deep:
            header = header._replace(unchecked="has more than 8 bits a channel")
        elif kind in FULLY_READ and image.mode in _EIGHT_BIT_MODES:
            header = header._replace(unchecked=None)
    return header


def _open(data: bytes, kind: str) -> ImageFile.ImageFile:
    if kind == "HEIF":
        from pillow_heif import HeifImageFile

        return HeifImageFile(io.BytesIO(data))  # type: ignore[no-untyped-call]
    return Image.open(io.BytesIO(data), formats=[kind])


def _is_lossless(image: Image.Image, data: bytes) -> bool:
    if image.format == "WEBP":
        return b"VP8 " not in data
    is_jpeg_inside = "jpeg" in str(image.info.get("compression"))
    return image.format in ("BMP", "PNG", "TIFF") and not is_jpeg_inside


def _with_camera_record(header: Header, image: Image.Image) -> Header:
    tags = image.getexif().get_ifd(IFD.Exif)
    time = re.sub(r"\D", "", str(tags.get(Base.DateTimeOriginal, ""))).strip("0")
    fraction = str(tags.get(Base.SubsecTimeOriginal, "")).strip("\0 ")
    exposure = tags.get(Base.ExposureTime)
    width, height = (int(tags.get(side, 0)) for side in (Base.ExifImageWidth, Base.ExifImageHeight))
    return header._replace(
        shot=(time, fraction and fraction.ljust(9, "0"), exposure and f"{float(exposure):.1e}"),
        recorded_pixels=width * height,
        has_own_size=bool(time) and {width, height} == set(image.size),
        has_notes=Base.MakerNote in tags,
    )
