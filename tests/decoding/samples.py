"""Small files of many kinds, made on the spot."""

import io
import struct
import zlib

import numpy as np
import tifffile
from PIL import Image, ImageCms


def saved(image, kind, **options):
    file = io.BytesIO()
    if kind == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, **options)
    else:
        if kind == "JXL":
            import pillow_jxl  # noqa: F401 (registers the format)
        image.save(file, kind, **options)
    return file.getvalue()


def tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def exif(tags=(), photo_tags=(), interop_tags=()):
    block = Image.Exif()
    block.update(dict(tags))
    if photo_tags:
        block[0x8769] = dict(photo_tags) | ({0xA005: dict(interop_tags)} if interop_tags else {})
    return block.tobytes()


def difference(one, other):
    """The mean absolute difference in levels, at a size that forgives compression."""
    small = (image.convert("RGB").resize((24, 24), Image.Resampling.BOX) for image in (one, other))
    return np.abs(np.subtract(*(np.asarray(image, float) for image in small))).mean()


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def bgr_profile():
    """sRGB with its red and blue primaries exchanged, so that ignoring it is plain to see."""
    profile = srgb_profile()
    return profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")


def dng(image, preview, orientation=1, date="2011:02:03 04:05:06", **preview_options):
    """A RAW file whose sensor saw `image`. As from a camera, its first page is `preview`."""
    light = (np.asarray(image) / 255) ** 2.2 * 65535
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    xyz_to_srgb = (32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570)
    camera = [
        (271, "s", 0, "Test"),
        (274, "H", 1, orientation),
        (36867, "s", 0, date),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50721, "2i", 9, [part for value in xyz_to_srgb for part in (value, 10000)]),
        (50728, "2I", 3, (1,) * 6),
    ]
    pattern = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        first_page = {"subfiletype": 1, "subifds": 1, "extratags": camera}
        writer.write(np.asarray(preview), **first_page, **preview_options)
        writer.write(mosaic.astype(np.uint16), photometric="cfa", extratags=pattern)
    return file.getvalue()


def claiming(kind, width, height):
    """A small file whose header claims a size."""
    data = bytearray(saved(Image.new("RGB", (16, 16)), kind))
    if kind == "JPEG":
        struct.pack_into(">HH", data, data.index(b"\xff\xc0") + 5, height, width)
    elif kind == "PNG":
        struct.pack_into(">II", data, 16, width, height)
        struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    elif kind == "GIF":
        struct.pack_into("<HH", data, 6, width, height)
    elif kind == "BMP":
        struct.pack_into("<II", data, 18, width, height)
    elif kind == "TIFF":
        struct.pack_into("<I", data, 18, width)
        struct.pack_into("<I", data, 30, height)
    elif kind in ("HEIF", "AVIF"):
        data = data.replace(b"clap", b"free")
        struct.pack_into(">II", data, data.index(b"ispe") + 8, width, height)
    elif kind == "JXL":
        bits = 2 << 1 | (height - 1) << 3 | 2 << 24 | (width - 1) << 26
        data = b"\xff\x0a" + bits.to_bytes(16, "little")
    return bytes(data)


def write_tree(folder, names):
    """Files that each hold their own name."""
    for name in names:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(name.encode(errors="surrogateescape"))
    return folder
