"""What a person could see between two files of one picture, and how much detail each has."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.Image import Resampling

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import TO_YCBCR
from cisbop.decoding.srgb import to_srgb
from cisbop.duplicates.candidates import turned_image
from cisbop.duplicates.contents import Contents

TURNED, SQUEEZED = "turned or mirrored", "squeezed"
RELIT, RECOLOURED = "lighter or darker", "recoloured"
SHARPENED, RETOUCHED = "sharper or softer", "differs in one place"

_MOST_PIXELS = 4_200_000
_PATCH = 1024
_BLOCK = 4
# Each limit leaves room for JPEG, WebP, AVIF and HEIC at a quality of 50.
_MOST_LIGHTNESS, _MOST_COLOUR = 1.0, 1.4  # In levels of 255.
_MOST_SATURATION, _MOST_SHARPENING, _MOST_BLUR = 1.035, math.log(1.1), math.log(1.2)
_MOST_IN_ONE_PLACE = (1.8, 2.4, 2.4)  # In luma and chroma, as multiples of the usual error.

SHARPNESS_SIDE = 1400
"""The least size at which to look. A slight shake does not show in a smaller picture."""
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_EDGE_SHARE = 0.03


class Detail(NamedTuple):
    """How one patch of two pictures differs. Errors are root mean squares, in grey levels."""

    beyond: float
    """What the first holds that the second, brought to its size, does not show."""
    shortfall: float
    """The same the other way round."""
    share: float
    """That difference, as a share of the finest detail that the second has."""
    sharpness: float = 0
    """At one size: the logarithm of the first's contrast at strong edges over the second's."""
    colour: float = 0
    """At one size: the same for the finest detail in colour, which many files store halved."""
    blocks: tuple[float, ...] = ()
    """At one size: for each, how much the lines of a JPEG's blocks stand out. 0 is not at all."""
    roughness: float = 0
    """At one size: the blocks and grain of the first less those of the second. Saving adds both."""


class Differences(NamedTuple):
    """Between two files of one picture."""

    edits: list[str]
    detail: Detail
    colourfulness: list[float]
    """For each, the mean distance of its colours from grey, in levels."""


def measure_differences(larger: Contents, smaller: Contents, turn: int) -> Differences:
    """`smaller` lies over `larger` after `turn`. Each may be huge, so they take turns."""
    size = smaller.size[::-1] if turn & 4 else smaller.size
    common = (min(size[0], larger.size[0]), min(size[1], larger.size[1]))
    patch = _busiest_patch(larger.preview, common, max(larger.size) / max(common))

    def parts(file: Contents, turn: int) -> tuple[Image.Image, Image.Image]:
        image = turned_image(file.picture(3 * min(common)), turn)
        return _halved(image, common), image.crop(np.rint(patch * (image.size * 2)).tolist())

    (first, first_patch), (second, second_patch) = parts(larger, 0), parts(smaller, turn)
    detail, edit = _compare_detail(first_patch, second_patch), _visible_edit(first, second)
    if edit and larger.colour_space != smaller.colour_space:
        # Many programs drop a colour profile, and leave the samples as they were.
        edit = _visible_edit(_as_in(first, larger, smaller), _as_in(second, smaller, larger))
    # Compression takes weak detail away, but leaves strong edges as they are.
    if edit != RELIT and abs(detail.sharpness) > _MOST_SHARPENING:
        edit = SHARPENED
    stretch = abs(math.log(size[0] * larger.size[1] / (size[1] * larger.size[0])))
    edits = [turn and TURNED, stretch > 0.01 + 2 / min(common) and SQUEEZED, edit]
    small = (np.asarray(each.resize((32, 32), Resampling.BOX)) for each in (first, second))
    return Differences([e for e in edits if e], detail, [np.ptp(x, axis=2).mean() for x in small])


def _halved(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """At half of `size`, or less if that is huge. The noise of compression then mostly cancels."""
    factor = max(2, math.sqrt(math.prod(size) / _MOST_PIXELS))
    return image.resize((round(size[0] / factor), round(size[1] / factor)), Resampling.BILINEAR)


def _busiest_patch(preview: Image.Image, size: tuple[int, int], scale: float) -> Floats:
    """The box, in shares and on the pixels of `size`, in which there is most detail."""
    sides = np.fmin(max(_PATCH // 4, _PATCH // scale), size)
    detail = np.abs(_finest(np.asarray(preview.convert("F"))))
    cells = np.asarray(Image.fromarray(detail).resize((3, 3), Resampling.BOX))
    corner = (size - sides) * np.unravel_index(cells.argmax(), cells.shape)[::-1] // 2
    return np.concatenate([corner, corner + sides]) / (size * 2)


def _as_in(image: Image.Image, own: Contents, other: Contents) -> Image.Image:
    """A file's picture as it looks in the other's colour space, unless it names one itself."""
    if any(own.colour_space):
        return image
    tagged = image.copy()
    tagged.info["icc_profile"] = other.colour_space.profile
    return to_srgb(tagged, other.colour_space.is_adobe_rgb)[0]


def _visible_edit(one: Image.Image, other: Image.Image) -> str | None:
    """What most sets two pictures of one size apart, beyond what resizing and compression do."""
    first, second = ycbcr_planes(one), ycbcr_planes(other)
    inside = (2, 2, one.width - 2, one.height - 2)  # Each filter treats the rim in its own way.
    grid = (min(12, 2 + one.width // 16), min(12, 2 + one.height // 16))
    broad = [
        np.array([Image.fromarray(plane).resize(grid, Resampling.BOX, inside) for plane in planes])
        for planes in (first, second)
    ]
    tints = [each[1:] - each[1:].mean(axis=(1, 2), keepdims=True) for each in broad]
    # Noise adds to each one's own power, but not to what they share.
    shared, least = np.mean(tints[0] * tints[1]), min(np.square(each).mean() for each in tints)
    is_saturated = (shared + 8) / (least + 8) > _MOST_SATURATION
    # The ripples that copying leaves beside black text are clipped, which shifts the mean.
    clipping = 0.1 * _rms(_finest(first[0]))
    if _rms(broad[0][0] - broad[1][0]) > _MOST_LIGHTNESS + clipping:
        return RELIT
    if is_saturated or _rms(broad[0][1:] - broad[1][1:]) > _MOST_COLOUR:
        return RECOLOURED
    if abs(_sharpness_ratio(first[0], second[0])) > _MOST_BLUR:
        return SHARPENED
    places = zip(map(worst_block_error, first, second), _MOST_IN_ONE_PLACE, strict=True)
    return RETOUCHED if any(worst > most for worst, most in places) else None


def _compare_detail(one: Image.Image, other: Image.Image) -> Detail:
    """For two patches, of which the first has no fewer pixels."""
    if one.size == other.size:
        return _detail_at_one_size(ycbcr_planes(one), ycbcr_planes(other))
    large, small = one.convert("F"), other.convert("F")
    ways_up = (Resampling.BICUBIC, Resampling.NEAREST)
    beyond = min(_unexplained(large, small.resize(large.size, way)) for way in ways_up)
    shortfall = _unexplained(small, large.resize(small.size, Resampling.LANCZOS))
    return Detail(beyond, shortfall, beyond / (_rms(_finest(np.asarray(small))) + 1e-3))


def _detail_at_one_size(first: Floats, second: Floats) -> Detail:
    error, finest = float(np.std(first[0] - second[0])), [_finest(first[0]), _finest(second[0])]
    share = _rms(finest[0] - finest[1]) / (max(map(_rms, finest)) + 1e-3)
    colours = [math.hypot(0.4, *(_rms(_finest(plane)) for plane in x[1:])) for x in (first, second)]
    sharpness, colour = _sharpness_ratio(first[0], second[0]), math.log(colours[0] / colours[1])
    blocks = (_blocks(first[0], second[0]) + _blocks(first[0].T, second[0].T)) / 2
    grain = np.array([np.log1p(np.abs(each)).mean() for each in finest])
    roughness = float(np.subtract(*(blocks + 0.75 * grain)))
    return Detail(error, error, share, sharpness, colour, (*blocks,), roughness)


def _sharpness_ratio(*planes: Floats) -> float:
    edges = np.array([pooled(np.square(_finest(smoothed(each))), 8) for each in planes])
    strong = edges[:, edges.sum(axis=0) >= np.quantile(edges.sum(axis=0), 0.9)].mean(axis=1) + 0.03
    return math.log(strong[0] / strong[1]) / 2


def _blocks(*planes: Floats) -> Floats:
    """For each, by how much the steps at every eighth row pass those at the other rows."""
    steps = np.array([np.log1p(np.abs(np.diff(each, axis=0))).mean(axis=1) for each in planes])
    phases = np.array([steps[:, start::8].mean(axis=1) for start in range(8)])
    excess: Floats = (phases[phases.sum(axis=1).argmax()] - phases.mean(axis=0)) * 8 / 7
    return excess


def worst_block_error(first: Floats, second: Floats) -> float:
    """The largest error of a block, as a multiple of what is usual at that block's contrast."""
    errors = np.sqrt(pooled(np.square(first - second), _BLOCK))[1:-1, 1:-1].ravel()
    powers = (pooled(np.square(_finest(each)), _BLOCK) for each in (first, second))
    contrasts = np.sqrt(np.fmax(*powers))[1:-1, 1:-1].ravel()
    # In classes of like contrast, of one size. The few plainest blocks are left over.
    count = int(np.clip(len(errors) // 60, 2, 12))
    classes = np.argsort(contrasts)[len(errors) % count :].reshape(count, -1)
    levels = contrasts[classes[:, classes.shape[1] // 2]]
    usual = np.maximum.accumulate(np.sort(errors[classes])[:, 3 * classes.shape[1] // 4])
    steeper = np.fmax(1, contrasts / (levels[-1] + 1e-3)) ** 0.7
    return float((errors / (1 + steeper * np.interp(contrasts, levels, usual))).max())


def _unexplained(picture: Image.Image, by: Image.Image) -> float:
    """What `by` leaves unexplained of a picture, at the best brightness, contrast and sharpness."""
    wanted, given = (plane - plane.mean() for plane in map(np.asarray, (picture, by)))
    design = np.array([given.ravel(), _finest(given).ravel()])
    weights = np.linalg.solve(design @ design.T + np.eye(2, dtype="f"), design @ wanted.ravel())
    return _rms(wanted.ravel() - weights @ design)


def sharpness(image: Image.Image) -> float:
    """The logarithm of the curvature at the strongest edges, over the picture's contrast.

    Noise is everywhere but weak, so the strongest edges leave it out. A shake blurs only along
    its own direction, so the figure is a mean of logarithms over four directions.
    """
    grey = image.convert("L")
    plane: Floats = np.asarray(grey.reduce(max(1, min(grey.size) // SHARPNESS_SIDE)), np.float32)
    if min(plane.shape) < 8:
        return 0.0
    plane = (plane[:-1, :-1] + plane[1:, :-1] + plane[:-1, 1:] + plane[1:, 1:]) / 4
    strengths = [_strongest(_curvature(plane, *step)) for step in _DIRECTIONS]
    return float(np.log(np.add(strengths, 1e-3)).mean() - np.log(plane.std() + 1))


def _curvature(plane: Floats, down: int, across: int) -> Floats:
    height, width = plane.shape

    def shifted(times: int) -> Floats:
        top, left = 1 + times * down, 1 + times * across
        return plane[top : top + height - 2, left : left + width - 2]

    curvature: Floats = np.abs(shifted(-1) + shifted(1) - 2 * shifted(0))
    return curvature


def _strongest(values: Floats) -> float:
    count = max(1, int(_EDGE_SHARE * values.size))
    return float(np.partition(values, -count, axis=None)[-count:].mean())


def ycbcr_planes(image: Image.Image) -> Floats:
    """Luma and two of chroma, shape (3, height, width)."""
    return np.tensordot(TO_YCBCR, np.asarray(image), (1, 2))


def pooled(plane: Floats, side: int) -> Floats:
    """The means of a plane's square blocks."""
    return np.asarray(Image.fromarray(plane).reduce(side))


def smoothed(plane: Floats) -> Floats:
    """A plane under the 3×3 binomial filter."""
    padded = np.pad(plane, 1, mode="edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    smooth: Floats = (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16
    return smooth


def _finest(plane: Floats) -> Floats:
    return plane - smoothed(plane)


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))
