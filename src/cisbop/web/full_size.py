"""A picture with all its pixels, for comparing copies. Worker processes import this module."""

import io

from cisbop import limits
from cisbop.decoding.decode import decode

_LONGEST_JPEG = 65_500


def full_size_jpeg(data: bytes) -> bytes:
    """Upright, in sRGB and without metadata, at a quality that adds no flaws of its own."""
    image = decode(data, limits.PIXELS).image
    image.thumbnail((_LONGEST_JPEG, _LONGEST_JPEG))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=100, subsampling="4:4:4")
    return jpeg.getvalue()
