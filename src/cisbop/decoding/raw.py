"""Loading camera RAW files."""

import io
from typing import TYPE_CHECKING

from PIL import Image

from cisbop.decoding.common_formats import load_jpeg
from cisbop.decoding.loader import ExifHints, Loaded, Need, check_size
from cisbop.errors import PictureError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from rawpy import RawPy

# LibRaw's `flip`.
_TURNS = {
    1: Image.Transpose.FLIP_LEFT_RIGHT,
    2: Image.Transpose.FLIP_TOP_BOTTOM,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.TRANSPOSE,
    5: Image.Transpose.ROTATE_90,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
}


def load_raw(data: bytes, need: Need) -> Loaded:
    """The camera's own preview where that is large enough, or else the developed sensor data."""
    import rawpy

    with rawpy.RawPy() as raw:
        try:
            raw.open_buffer(io.BytesIO(data))
        except rawpy.LibRawUnsufficientMemoryError as error:
            raise MemoryError from error
        except rawpy.LibRawError as error:
            raise PictureError("the RAW file is damaged, or from an unknown camera") from error
        sizes = raw.sizes
        size, turn = (sizes.width, sizes.height), _TURNS.get(sizes.flip)
        check_size(size)
        side = min(need(size), *size)
        preview = _preview(raw, side)
        if preview is None or min(preview.size) < side:
            return Loaded(_develop(raw, min(size) // 2 >= side), size, ExifHints(turn))
    if sizes.flip >= 4 and (preview.width > preview.height) != (sizes.width > sizes.height):
        size, turn = size[::-1], None  # This preview was stored upright.
    return Loaded(preview, size, ExifHints(turn))


def _preview(raw: "RawPy", side: int) -> Image.Image | None:
    import rawpy

    try:
        stored = raw.extract_thumb().data
        if isinstance(stored, bytes):
            return load_jpeg(stored, lambda _: side).image
        return _from_array(stored)
    except rawpy.LibRawUnsufficientMemoryError as error:
        raise MemoryError from error
    except (rawpy.LibRawError, PictureError, OSError, SyntaxError):
        return None


def _develop(raw: "RawPy", halve: bool) -> Image.Image:
    """With the camera's white balance, and not turned."""
    return _from_array(raw.postprocess(half_size=halve, use_camera_wb=True, user_flip=0))


def _from_array(pixels: "NDArray[np.generic]") -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
