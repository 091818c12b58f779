"""Telling an enlarged copy from an original, since the larger file is usually the one to keep."""

from PIL import Image, ImageChops, ImageStat

from cisbop.duplicates.files import File, picture_of

# Of sharp photographs, most originals measure 0.35 to 0.65, and most enlargements 0.2 to 0.3.
_LEAST_DETAIL = 0.33
_LEAST_FACTOR, _MOST_FACTOR = 1.2, 2
_MOST_PIXELS = 50_000_000
_PATCH = 1024


def is_enlargement(large: File, small: File) -> bool:
    """Whether one of two files of a picture was made by enlarging the other. In doubt it was not.

    A soft original lacks fine detail too, so that counts only against a newer, undated file.
    """
    sides = large.entry.width, large.entry.height
    factor = min(sides) / min(small.entry.width, small.entry.height)
    if large.from_camera or not 1 < factor <= _MOST_FACTOR:
        return False
    if small.from_camera:
        # With a date but no notes, it may have been developed from the RAW file at full size.
        return large.has_notes or not large.entry.captured
    is_suspect = not large.entry.captured and large.status.modified > small.status.modified
    if not is_suspect or factor < _LEAST_FACTOR or sides[0] * sides[1] > _MOST_PIXELS:
        return False
    image = picture_of(large, min(sides))
    if image is None:
        return False
    left, top = (max(0, side - _PATCH) // 2 for side in image.size)
    patch = image.crop((left, top, image.width - left, image.height - top)).convert("L")
    return _lost(patch, factor) < _LEAST_DETAIL * _lost(patch, 2 * factor)


def _lost(grey: Image.Image, factor: float) -> float:
    """The contrast that a version smaller by `factor` would lack."""
    width, height = (max(1, round(side / factor)) for side in grey.size)
    reduced = grey.resize((width, height), Image.Resampling.LANCZOS)
    restored = reduced.resize(grey.size, Image.Resampling.LANCZOS)
    return ImageStat.Stat(ImageChops.difference(grey, restored)).rms[0]
