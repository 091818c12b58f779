"""Evidence, in the pixels, that one file of a picture was made from another.

The test is to make the copy again. The supposed source is resampled to the copy's size, and each
of its JPEG coefficients should round to the one that the copy stores. From copy to original this
fails, because the copy lacks what rounding or reducing threw away.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from PIL.Image import Resampling

from cisbop.arrays import Floats
from cisbop.duplicates import quantisation
from cisbop.duplicates.luma import Box, Luma

FAR_FINER = 3
"""At one size, a trace can be measured only where the two files' steps differ by this factor."""

_FILTERS = [Resampling.LANCZOS, Resampling.BICUBIC, Resampling.BILINEAR, Resampling.HAMMING]
_FILTERS += [Resampling.BOX, Resampling.NEAREST]
_BLURS = (0.7, 2.0)
_STRIP = 512
_FEWEST_BLOCKS = 16
_FEWEST_VALUES = 30
_WORST_BLOCK = 3.0  # In grey levels, where the rest fits exactly.

Resampler = Callable[[Box], Image.Image]
"""From a box of the copy to the source's pixels for it."""


class Reproduction(NamedTuple):
    """How well a source accounts for a copy. Errors are root mean squares, in grey levels."""

    error: float
    """What the copy's own rounding leaves unexplained, under the best of the usual filters."""
    least_error: float
    """The same if the source may also be sharpened, blurred or brightened, and if the copy may
    have been through a compression too fine to detect."""
    trace: float
    """From 0 to 1, how closely the source's coefficients gather at multiples of the copy's steps,
    less three standard errors. A picture passes its multiples on to whatever is made from it, so
    this is evidence that the supposed source was made from the supposed copy."""
    most_trace: float
    """The highest such figure under any filter, with nothing taken off."""
    contrast: float
    """The copy's detail as a multiple of the source's."""
    step: float
    """The copy's mean step at the lowest frequencies, or 0 if it has none."""
    has_detail: bool
    """False if the copy is so plain that nearly any source would fit it."""
    resampler: Resampler


def reproduce(source: Image.Image, source_steps: Floats | None, copy: Luma) -> Reproduction:
    """Make `copy` again from `source`, a grey picture that is the same way up as `copy.stored`."""
    values, steps = copy.values, np.zeros(64, np.float32)
    usable = np.ones(len(values), dtype=bool)
    if copy.steps is not None:
        steps = copy.steps
        values, is_intact = quantisation.rounded(values, steps)
        # In black text on white, only the empty blocks escape clipping, and they prove nothing.
        has_detail = np.count_nonzero(values, axis=1) > 3
        usable = is_intact if (is_intact & has_detail).sum() >= _FEWEST_BLOCKS else usable
    values = values[usable]

    def transformed(tiles: list[Image.Image]) -> Floats:
        return np.vstack([quantisation.coefficients(tile) for tile in tiles])[usable]

    resamplers = list(_resamplers(source, copy.stored.size))
    tiles = [[resample(box) for box in copy.tiles] for resample in resamplers]
    remade = [transformed(each) for each in tiles]
    errors = [_error(each, values, steps) for each in remade]
    best = int(np.argmin(errors))
    blurs = ([tile.filter(ImageFilter.GaussianBlur(r)) for tile in tiles[0]] for r in _BLURS)
    mixed = _best_mix([*remade, *map(transformed, blurs)], values)
    telling = steps >= 3
    if source.size == copy.stored.size and source_steps is not None:
        # Steps of like size gather the source's values by themselves.
        telling &= steps > FAR_FINER * source_steps
    phases = [_phases(each, values, steps * telling) for each in (*remade, mixed)]
    lenient = steps if steps[:3].mean() >= 3 else np.fmax(steps, 3)
    return Reproduction(
        error=errors[best],
        least_error=min(_error(each, values, lenient) for each in (remade[best], mixed)),
        trace=max(0, float(phases[best].mean() - 3 / np.sqrt(2 * len(phases[best])))),
        most_trace=max(float(each.mean()) for each in phases),
        contrast=float(np.linalg.norm(values[:, 1:]) / (np.linalg.norm(remade[0][:, 1:]) + 1)),
        step=float(steps.reshape(8, 8)[:3, :3].mean()),
        has_detail=bool(np.count_nonzero(values[:, 1:]) >= _FEWEST_VALUES),
        resampler=resamplers[best],
    )


def differs_in_one_place(found: Reproduction, copy: Luma) -> bool:
    """Whether some block, anywhere at full size, fits far worse than the most detailed ones did."""
    width, height = copy.stored.size
    allowed = _WORST_BLOCK + 5 * found.error
    for top in range(0, height, _STRIP):
        box = (0, top, width, min(top + _STRIP, height))
        remade = quantisation.coefficients(found.resampler(box))
        values = quantisation.coefficients(copy.stored.crop(box))
        is_off = _block_errors(remade, values, copy.steps) > allowed
        if is_off.any() and copy.steps is not None:
            # Decoding clips at black and white, which the copy cannot be blamed for.
            again = quantisation.decoded(remade[is_off], copy.steps)
            is_off = _block_errors(again, values[is_off], copy.steps) > allowed
        if is_off.any():
            return True
    return False


def _block_errors(remade: Floats, values: Floats, steps: Floats | None) -> Floats:
    excess = np.fmax(np.abs(remade - values) - (0 if steps is None else steps / 2), 0)
    errors: Floats = np.sqrt(np.square(excess).mean(axis=1))
    return errors


def _resamplers(source: Image.Image, size: tuple[int, int]) -> Iterator[Resampler]:
    """The ways in which common programs resize a picture."""
    scale = np.tile(np.divide(source.size, size), 2)

    def resampler(kind: Resampling, smooths: bool) -> Resampler:
        def resample(box: Box) -> Image.Image:
            shape = box[2] - box[0], box[3] - box[1]
            part = tuple(np.fmin(scale * box, source.size * 2).tolist())
            if smooths:
                return source.resize(shape, kind, part)
            return source.transform(shape, Image.Transform.EXTENT, part, kind)

        return resample

    if source.size == size:
        yield source.crop
        return
    yield from (resampler(kind, smooths=True) for kind in _FILTERS)
    # OpenCV and browsers interpolate without smoothing first.
    yield from (resampler(kind, smooths=False) for kind in _FILTERS[1:3])


def _error(remade: Floats, values: Floats, steps: Floats) -> float:
    """The excess over half a step, among the coefficients that are not zero in both."""
    excess = np.fmax(np.abs(remade - values) - steps / 2, 0)[:, 1:]
    count = np.count_nonzero((values[:, 1:] != 0) | (excess > 0))
    return float(np.sqrt(np.square(excess).sum() / max(count, 1)))


def _best_mix(versions: list[Floats], values: Floats) -> Floats:
    """The weighted sum of `versions` that is nearest to those of `values` that are not zero."""
    known = values != 0
    known[:, 0] = False
    design = np.column_stack([version[known] for version in versions]).astype(np.float64)
    weights = np.linalg.lstsq(design.T @ design, design.T @ values[known], rcond=None)[0]
    mixed: Floats = np.tensordot(weights.astype(np.float32), versions, 1)
    return mixed


def _phases(remade: Floats, values: Floats, steps: Floats) -> Floats:
    """The cosine of where each of `remade` lies between multiples: 1 at one, and -1 halfway.

    Zeros are left out, as any soft picture is near zero. So are frequencies whose step is given
    as zero.
    """
    counted = (values != 0) & (steps > 0)
    counted[:, 0] = False
    cosines: Floats = np.cos(2 * np.pi * ((remade - values) / np.fmax(steps, 1))[counted])
    return cosines if len(cosines) >= _FEWEST_VALUES else np.zeros(_FEWEST_VALUES)
