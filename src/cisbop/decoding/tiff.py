"""Loading TIFF files."""

import io

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from cisbop.arrays import Floats
from cisbop.decoding.loader import CUT_OFF, Loaded, Need, check_size, load_reduced
from cisbop.decoding.metadata import from_exif, ignoring_damage
from cisbop.decoding.raw import load_raw
from cisbop.decoding.tiff_tags import first_page_tags, is_raw_tiff
from cisbop.errors import PictureError

_RGB, _FLOAT, _PLANAR, _PREMULTIPLIED = 2, 3, 2, 1


def load_tiff(data: bytes, need: Need) -> Loaded:
    """The first page, unless that is only the thumbnail of a RAW file."""
    from PIL.TiffImagePlugin import TiffImageFile

    if is_raw_tiff(data):
        return load_raw(data, need)
    tags = first_page_tags(data)
    is_float = _FLOAT in np.atleast_1d(tags.get(Base.SampleFormat, 1))
    if is_float and tags.get(Base.PhotometricInterpretation) == _RGB:
        return _load_float_rgb(data, tags)
    image = TiffImageFile(io.BytesIO(data))
    check_size(image.size)
    if image.use_load_libtiff:
        _check_whole(data, tags)
    return load_reduced(image, need)


def _check_whole(data: bytes, tags: Image.Exif) -> None:
    """libtiff would find this out too, but writes to standard error when it does."""
    starts = tags.get(Base.StripOffsets) or tags.get(Base.TileOffsets, ())
    lengths = tags.get(Base.StripByteCounts) or tags.get(Base.TileByteCounts, ())
    ends = map(sum, zip(np.atleast_1d(starts), np.atleast_1d(lengths), strict=False))
    if max(ends, default=0) > len(data):
        raise PictureError(CUT_OFF)


def _load_float_rgb(data: bytes, tags: Image.Exif) -> Loaded:
    """Pillow has no mode for these."""
    from imagecodecs import tiff_decode

    check_size((tags[Base.ImageWidth], tags[Base.ImageLength]))
    _check_whole(data, tags)
    samples = np.nan_to_num(tiff_decode(data).astype(np.float32), copy=False, posinf=0, neginf=0)
    if tags.get(Base.PlanarConfiguration) == _PLANAR:
        samples = np.moveaxis(samples, 0, -1)
    colours, alpha = samples[..., :3], samples[..., 3:4]
    extra = tags.get(Base.ExtraSamples)
    if extra == _PREMULTIPLIED:
        colours /= np.fmax(alpha, 1e-6)
    colours[:] = _in_srgb(colours, tags.get(Base.InterColorProfile))
    kept = samples[..., : 4 if extra else 3]
    image = Image.fromarray(np.rint(kept.clip(0, 1) * 255).astype(np.uint8))
    return Loaded(image, image.size, from_exif(lambda: tags)._replace(adobe_rgb=False))


def _in_srgb(colours: Floats, profile: bytes | None) -> Floats:
    """The profile is applied to the floats, since linear light needs more than 8 bits."""
    from imagecodecs import CMS, cms_profile, cms_transform

    if profile:
        with ignoring_damage():
            return cms_transform(
                np.ascontiguousarray(colours),
                profile,
                cms_profile("srgb"),
                colorspace="rgb",
                outcolorspace="rgb",
                intent=CMS.INTENT.RELATIVE_COLORIMETRIC,
            )
    return colours / max(1.0, float(colours.max()))
