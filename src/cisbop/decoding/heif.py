"""Loading HEIF files, and AVIF, which is AV1 in the same container."""

import io

from PIL import Image

from cisbop.decoding.boxes import boxes
from cisbop.decoding.loader import CUT_OFF, Loaded, Need, load_reduced
from cisbop.decoding.metadata import ignoring_damage
from cisbop.errors import PictureError

_MANY_ZEROS = bytes(1 << 16)  # More than the padding at the end of any EXIF.


def load_heif(data: bytes, need: Need) -> Loaded:
    """The primary picture, through its thumbnail where that is large enough."""
    from pillow_heif import HeifImageFile

    _check_whole(data)
    # Not through Image.open, which would mean registering the plugin for the whole program.
    return load_reduced(HeifImageFile(io.BytesIO(data)), need)  # type: ignore[no-untyped-call]


def load_avif(data: bytes, need: Need) -> Loaded:
    """The primary picture, or the first frame.

    Pillow decodes it, but reports neither its crop nor its colour space. libheif has no decoder
    for it, but reads both. It refuses some animations, which then go without.
    """
    from pillow_heif import open_heif

    _check_whole(data)
    image, _, metadata = load_reduced(Image.open(io.BytesIO(data), formats=["AVIF"]), need)
    with ignoring_damage():
        file = open_heif(data)
        primary = file[file.primary_index]
        image.info["nclx_profile"] = primary.info.get("nclx_profile")
        for kind, *numbers in primary._c_image.transformations:
            if kind == "clap":
                left, top, right, bottom = (max(border, 0) for border in numbers[:4])
                image = image.crop((left, top, image.width - right, image.height - bottom))
    return Loaded(image, image.size, metadata)


def _check_whole(data: bytes) -> None:
    """A cut-off file's thumbnail may well decode, and so may an unfinished download's zeros."""
    for kind, start, end in boxes(data):
        if kind == b"mdat" and (end > len(data) or data.endswith(_MANY_ZEROS, start, end)):
            raise PictureError(CUT_OFF)
