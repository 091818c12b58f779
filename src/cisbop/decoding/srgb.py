"""From any mode and colour space to opaque 8-bit sRGB."""

import io
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from itertools import product

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from cisbop.colour.rgb_spaces import ADOBE_RGB, Space, cmyk_to_srgb, coded_space, srgb_filter

_Transform = Callable[[Image.Image], Image.Image]
_GREY_MODES = {"1", "L", "LA", "La"}
_WHITE_IS_ZERO = 0


def to_srgb(image: Image.Image, adobe_rgb: bool = False) -> tuple[Image.Image, Image.Image | None]:
    """`image` in mode RGB, and its opacity if it has any transparency.

    It is used up: large pictures are changed in place to save memory.
    `adobe_rgb` is what to assume if the picture has no usable profile of its own.
    """
    icc = image.info.get("icc_profile")
    icc = icc if isinstance(icc, bytes) else b""
    space = _named_space(icc, image.info.get("nclx_profile"), adobe_rgb)
    if image.mode[0] in "IF":
        image = _eight_bit_grey(image)
    image, alpha = _split_alpha(image)

    # LittleCMS would clip the highlights of HDR.
    if icc and not (space and space.is_hdr) and (transform := _icc_transform(icc, image.mode)):
        image = transform(image)
    elif image.mode == "CMYK":
        image = cmyk_to_srgb(image)
    elif space and image.mode != "LAB":
        image = _in_mode(image, "RGB").filter(srgb_filter(space))
    return _in_mode(image, "RGB"), alpha


def is_srgb(profile: bytes) -> bool:
    """Whether an ICC profile leaves every colour as sRGB has it, whatever it is called."""
    space = _named_space(profile, None, adobe_rgb=False)
    return _icc_transform(profile, "RGB") is _unchanged and not (space and space.is_hdr)


def _named_space(icc: bytes, nclx: Mapping[str, int] | None, adobe_rgb: bool) -> Space | None:
    """The space that the file names by code: in its profile's tag `cicp`, or else beside it."""
    if codes := re.search(rb"cicp\0{4}([^\0].)", icc, re.DOTALL):
        return coded_space(*codes[1])
    if nclx:
        return coded_space(nclx["color_primaries"], nclx["transfer_characteristics"])
    return ADOBE_RGB if adobe_rgb else None


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)


def _split_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    """The colours, in a mode that a profile can describe, and the opacity if there is any."""
    if image.mode in {"CMYK", "LAB"}:
        return image, None
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if not image.has_transparency_data:
        return _in_mode(image, mode), None
    image = _in_mode(image, mode + "A")
    alpha = image.getchannel("A")
    return image.convert(mode), None if alpha.getextrema()[0] == 255 else alpha


def _eight_bit_grey(image: Image.Image) -> Image.Image:
    """Scale 16-bit, 32-bit or float grey, which Pillow's `convert` would clip to white."""
    tiff_tags = getattr(image, "tag_v2", {})
    levels = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    key = image.info.get("transparency")
    opaque = None if key is None else levels != key
    if image.mode == "F":
        white = max(1.0, levels.max())
    elif image.mode == "I":
        white = 255 if levels.max() <= 255 else max(65535, levels.max())
    else:
        white = 2 ** tiff_tags.get(Base.BitsPerSample, (16,))[0] - 1
    levels *= 255 / white
    grey = levels.clip(0, 255, out=levels).round(out=levels).astype(np.uint8)
    if tiff_tags.get(Base.PhotometricInterpretation) == _WHITE_IS_ZERO:
        grey = 255 - grey
    result = Image.fromarray(grey)
    if opaque is not None:
        result.putalpha(Image.fromarray(opaque))
    return result


@lru_cache(maxsize=16)
def _icc_transform(profile: bytes, mode: str) -> _Transform | None:
    """From `profile` to sRGB, or None if it is unreadable or is for another kind of picture."""
    from PIL import ImageCms

    try:
        transform = ImageCms.buildTransform(
            ImageCms.getOpenProfile(io.BytesIO(profile)),
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.BLACKPOINTCOMPENSATION,
        )
    except ImageCms.PyCMSError:
        return None
    if mode != "RGB":
        return transform.apply
    return _unchanged if _changes_nothing(transform.apply) else transform.apply_in_place


def _unchanged(image: Image.Image) -> Image.Image:
    return image


def _changes_nothing(transform: _Transform) -> bool:
    """sRGB profiles come in dozens of spellings, so they are told by what they do."""
    before = bytes(level for colour in product(range(0, 256, 51), repeat=3) for level in colour)
    after = transform(Image.frombytes("RGB", (len(before) // 3, 1), before)).tobytes()
    return all(abs(old - new) <= 1 for old, new in zip(before, after, strict=True))


_WHITE, _DARK = (255, 255, 255), (64, 64, 64)
_JUDGED_AT = 256
# White is how most programs flatten a picture, so the dark ground has to show this much more.
_PREFERENCE_FOR_WHITE = 3


def flattened(image: Image.Image, alpha: Image.Image) -> Image.Image:
    """An RGB `image`, changed in place: over white, or over dark grey if white would hide it."""
    size = min(image.width, _JUDGED_AT), min(image.height, _JUDGED_AT)
    small = image.resize(size, Image.Resampling.NEAREST)
    small.putalpha(alpha.resize(size, Image.Resampling.NEAREST))
    is_hidden = _contrast(small, _DARK) > _PREFERENCE_FOR_WHITE * _contrast(small, _WHITE)
    image.paste(_DARK if is_hidden else _WHITE, mask=alpha.point(lambda level: 255 - level))
    return image


def _contrast(image: Image.Image, ground: tuple[int, int, int]) -> int:
    """The summed steps between neighbouring pixels, with the RGBA `image` laid over `ground`."""
    flat = Image.alpha_composite(Image.new("RGBA", image.size, ground), image)
    planes = np.array([np.asarray(band) for band in flat.split()[:3]], np.int16)
    return sum(int(np.abs(np.diff(planes, axis=axis)).max(axis=0).sum()) for axis in (1, 2))
