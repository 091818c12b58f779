"""Loading TIFF files."""

import io

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from cisbop.arrays import Floats
from cisbop.decoding.channels import image_of_channels
from cisbop.decoding.loader import CUT_OFF, Loaded, Need, check_size, load_reduced
from cisbop.decoding.metadata import from_exif, ignoring_damage
from cisbop.decoding.raw import load_raw
from cisbop.decoding.tiff_tags import first_page_tags, is_raw_tiff
from cisbop.errors import PictureError

_FLOAT, _PLANAR, _WHITE_IS_ZERO = 3, 2, 0
_TIFF_MODES = {_WHITE_IS_ZERO: "L", 1: "L", 2: "RGB", 5: "CMYK", 8: "LAB"}
_PREMULTIPLIED, _ALPHA = 1, 2  # Any other extra sample is a selection, a spot colour or infrared.


def load_tiff(data: bytes, need: Need) -> Loaded:
    """The first page, unless that is only the thumbnail of a RAW file."""
    from PIL.TiffImagePlugin import TiffImageFile

    if is_raw_tiff(data):
        return load_raw(data, need)
    tags = first_page_tags(data)
    mode = _TIFF_MODES.get(tags.get(Base.PhotometricInterpretation, -1))
    extras = np.atleast_1d(tags.get(Base.ExtraSamples, ())).tolist()
    is_float = _FLOAT in np.atleast_1d(tags.get(Base.SampleFormat, 1))
    is_rgba = mode == "RGB" and extras in ([_PREMULTIPLIED], [_ALPHA])
    if mode and ((extras and not is_rgba) or (is_float and mode == "RGB")):
        return _load_channels(data, tags, mode, extras)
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


def _load_channels(data: bytes, tags: Image.Exif, mode: str, extras: list[int]) -> Loaded:
    """Pillow has no mode for most of these."""
    from tifffile import imread

    check_size((tags[Base.ImageWidth], tags[Base.ImageLength]))
    _check_whole(data, tags)
    samples, profile = (
        imread(io.BytesIO(data), key=0, maxworkers=1),
        tags.get(Base.InterColorProfile),
    )
    if tags.get(Base.PlanarConfiguration) == _PLANAR:
        samples = np.moveaxis(samples, 0, -1)
    is_float, bits = samples.dtype.kind == "f", np.max(tags.get(Base.BitsPerSample, 1))
    if bits % 8:  # Such as 12, which come in 16.
        samples = samples / np.float32(2**bits - 1)
    colours = samples[..., : len(mode)]
    opacity = [
        (kind, samples[..., at])
        for at, kind in enumerate(extras, len(mode))
        if kind in (_PREMULTIPLIED, _ALPHA)
    ]
    if is_float:
        colours = np.nan_to_num(colours.astype(np.float32), copy=False, posinf=0, neginf=0)
    if opacity and opacity[0][0] == _PREMULTIPLIED:
        colours = np.divide(colours, np.fmax(opacity[0][1], 1e-6)[..., None], dtype=np.float32)
    if is_float:
        colours, profile = _in_srgb(colours, profile), None
    if mode == "LAB":  # TIFF's a and b have signs, where Pillow's have an offset.
        colours[..., 1:] ^= 1 << (8 * colours.itemsize - 1)
    channels = [*np.moveaxis(colours, -1, 0), *(alpha for _, alpha in opacity[:1])]
    is_inverted = tags[Base.PhotometricInterpretation] == _WHITE_IS_ZERO
    image = image_of_channels(mode, channels, is_inverted=is_inverted)
    image.info["icc_profile"] = profile
    metadata = from_exif(lambda: tags)
    return Loaded(
        image, image.size, metadata._replace(adobe_rgb=metadata.adobe_rgb and not is_float)
    )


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
