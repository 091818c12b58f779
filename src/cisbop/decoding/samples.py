"""A file's samples as they are stored, by which two files can be proven to hold one picture."""

import hashlib
import io
import re
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from PIL.JpegImagePlugin import JpegImageFile

from cisbop.decoding.decode import decoding
from cisbop.decoding.formats import format_of
from cisbop.decoding.metadata import from_exif, read_metadata
from cisbop.decoding.simple_formats import png_colour_codes
from cisbop.decoding.srgb import is_srgb

_FULLY_READ = {"BMP", "JPEG", "PNG", "TIFF", "WEBP"}  # Every part of these can be accounted for.
_DEEP_SAMPLES = re.compile(";(?:16|32)")  # In Pillow's name for the layout, such as RGB;16B.
_SRGB = (0.45455, 0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)  # Gamma, white and primaries.
_STRIP = 256


class ColourSpace(NamedTuple):
    """What a file says about its colours. For sRGB, each field is empty."""

    profile: bytes
    is_adobe_rgb: bool
    stated: tuple[float, ...]
    """The gamma and chromaticities that a PNG or TIFF gives in place of a profile."""


def open_header(data: bytes) -> Image.Image:
    """The file, opened but not loaded. Pillow cannot open every file that `decode` reads."""
    from pillow_heif import HeifImageFile

    kind, file = str(format_of(data)), io.BytesIO(data)
    opener = {"JPEG": JpegImageFile, "HEIF": HeifImageFile}.get(kind)
    return opener(file) if opener else Image.open(file, formats=[kind])


def is_deep(header: Image.Image) -> bool:
    """Whether it has more than 8 bits a channel."""
    layout = str(getattr(header, "tile", [])[:1]) if header.format != "BMP" else ""
    return bool(_DEEP_SAMPLES.search(layout)) or header.info.get("bit_depth", 8) > 8


def colour_space(header: Image.Image, exif: Image.Exif) -> ColourSpace:
    if isinstance(profile := header.info.get("icc_profile"), bytes) and profile:
        return ColourSpace(b"" if is_srgb(profile) else profile, False, ())
    tagged = (*exif.get(Base.WhitePoint, ()), *exif.get(Base.PrimaryChromaticities, ()))
    chromaticities = map(float, header.info.get("chromaticity", tagged))
    stated = (header.info.get("gamma", _SRGB[0]), *chromaticities)
    is_usual = np.allclose(stated[: len(_SRGB)], _SRGB[: len(stated)], atol=1e-3)
    return ColourSpace(b"", from_exif(lambda: exif).adobe_rgb, () if is_usual else stated)


def samples_digest(data: bytes) -> bytes | None:
    """A digest of every sample, upright and at full size and depth, and of their colour space.

    None if some part of the file cannot be accounted for.
    """
    kind = format_of(data)
    # Pillow does not read the profile that a BMP may hold or name.
    if kind not in _FULLY_READ or (kind == "BMP" and data[70:74] in (b"DEBM", b"KNIL")):
        return None
    with decoding(f"{kind} file"):
        image = open_header(data)
        if kind == "TIFF" and image.getexif().get(Base.SamplesPerPixel, 1) > len(image.getbands()):
            return None
        digest = hashlib.sha256(_deep_samples(data, kind) if is_deep(image) else b"")
        image.load()
        codes = png_colour_codes(data) if kind == "PNG" else b""
        space = (*colour_space(image, image.getexif()), codes)
        if (turn := read_metadata(image).turn) is not None:
            image = image.transpose(turn)
        mode = image.mode if image.mode in ("CMYK", "LAB") else "RGBA"
        digest.update(repr((image.size, mode, space)).encode())
        for top in range(0, image.height, _STRIP):
            strip = image.crop((0, top, image.width, min(top + _STRIP, image.height)))
            digest.update(strip.convert(mode).tobytes())
    return digest.digest()


def _deep_samples(data: bytes, kind: str) -> bytes:
    """Pillow keeps only eight bits of each colour."""
    from imagecodecs import png_decode, tiff_decode

    return (png_decode(data) if kind == "PNG" else tiff_decode(data)).tobytes()
