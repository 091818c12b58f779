"""The tags of files that are laid out as a TIFF, as most RAW files are too."""

import io
from typing import Literal

from PIL import Image
from PIL.ExifTags import Base

_SENSOR_DATA = {None, 32803, 34892}  # Photometric interpretations: none, mosaic and linear raw.
_BIGTIFF = 43


def first_page_tags(data: bytes) -> Image.Exif:
    """The first page's tags, or none if `data` is laid out in another way.

    The header is read here because Pillow refuses those of Olympus and Panasonic.
    """
    tags = Image.Exif()
    if data.startswith((b"II", b"MM")) and b"HEAPCCDR" not in data[:16]:
        order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
        tags.endian = "<" if order == "little" else ">"
        tags.bigtiff = int.from_bytes(data[2:4], order) == _BIGTIFF
        offset = int.from_bytes(data[8:16] if tags.bigtiff else data[4:8], order)
        tags.load_from_fp(io.BytesIO(data), offset)
    return tags


def is_raw_tiff(data: bytes) -> bool:
    """A TIFF exported from a RAW file names the camera too, but its first page is the picture."""
    tags = first_page_tags(data)
    is_thumbnail = bool(tags.get(Base.NewSubfileType, 0) & 1)
    is_sensor_data = tags.get(Base.PhotometricInterpretation) in _SENSOR_DATA
    return Base.DNGVersion in tags or (Base.Make in tags and (is_thumbnail or is_sensor_data))
