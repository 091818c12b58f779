"""Comparing the contents of two files: whether they show one picture, and which is better kept.

Only their bytes count here, so an answer holds for as long as those do.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from cisbop.duplicates.alignment import Alignment, find_alignment, inverse_alignment
from cisbop.duplicates.contents import CAMERA_RECORD, Contents, extras_not_in, missed_extras
from cisbop.duplicates.differences import (
    RETOUCHED,
    SHARPENED,
    TURNED,
    Differences,
    measure_differences,
)

Verdict = Literal["spare", "suggested", "review"]
Reason = Literal["same bytes", "same pixels", "smaller", "saved again", "backup", "differs"]
_Each = tuple[bool, bool]
"""Whether something holds for the larger file, and for the smaller."""

# A crop with over twice the resolution of the uncropped picture is not replaced by it.
_MOST_PIXELS_IN_A_CROP = 4
_WEB_FORMATS = ("AVIF", "GIF", "WEBP")
_ROUNDING = 0.6  # In grey levels: the most by which two decoders of one file differ.
_ROUGHER = 0.01  # What saving a JPEG again adds to its roughness, at the least.
# Shares of the finest detail. Converting a JPEG to HEIC changes less than the first, saving it with
# far coarser settings more than the second, and another exposure more than the third.
_CONVERTED, _OTHER_DETAIL, _OTHER_GRAIN = 0.2, 0.3, 0.5
_LEAST_BEYOND = 0.45  # What a picture of twice the size adds to it.


class Advice(NamedTuple):
    """What becomes of a file if another is kept. `note` gives the reason in words."""

    verdict: Verdict
    reason: Reason
    note: str

    @classmethod
    def review(cls, *notes: str) -> "Advice":
        return cls("review", "differs", "; ".join(notes))


class Comparison(NamedTuple):
    """How a file stands beside another of the same picture."""

    alignment: Alignment
    advice: Advice
    advantage: str | None
    """Why it is the better one to keep, if it is."""


class _Merit(NamedTuple):
    why: str
    holds: Iterable[bool]
    is_enough: bool = True
    """Whether the other file may be suggested on this merit."""


def find_crop(whole: Contents, part: Contents) -> Alignment | None:
    """Where `part` was cut from `whole`, if it was."""
    if part.pixels > _MOST_PIXELS_IN_A_CROP * whole.pixels or _headers_differ(whole, part):
        return None
    return find_alignment(whole.preview, part.preview, cropped=True)


def compare(larger: Contents, smaller: Contents) -> tuple[Comparison, Comparison] | None:
    """How each stands beside the other, if both show the whole of one picture."""
    if _headers_differ(larger, smaller):
        return None
    placed = find_alignment(larger.preview, smaller.preview, cropped=False)
    if placed is None:
        return None
    alignments = (inverse_alignment(placed), placed)
    if max(abs(side - 1) for side in placed.region[2:]) > 0.02:
        review = Advice.review("in other margins")
        whys = ["has no margins" if math.prod(a.region[2:]) < 1 else None for a in alignments]
        return Comparison(alignments[0], review, whys[0]), Comparison(placed, review, whys[1])
    found = measure_differences(larger, smaller, placed.turn)
    if _are_two_exposures(larger, smaller, found):
        return None
    is_alike = (larger.size, found.edits, found.detail.beyond) == (smaller.size, [], 0)
    is_equal = is_alike and larger.samples is not None and larger.samples == smaller.samples
    merits = (m._replace(holds=[*m.holds]) for m in _merits(larger, smaller, found, is_equal))
    merit = next((m for m in merits if sum(m.holds) == 1), _Merit("", (False, False), False))

    def comparison_of(own: int) -> Comparison:
        file, kept = (larger, smaller)[own], (smaller, larger)[own]
        is_better = [*merit.holds][own]
        if is_equal and not extras_not_in(file.extras, kept.extras):
            advice = Advice("spare", "same pixels", "the same pixels")
        else:
            finer = ["has finer colour"] * _has_finer_colour(larger, smaller, found)[own]
            # Added grain passes for detail, so a camera's own file gives way only to another.
            is_outranked = merit.is_enough and file.is_from_camera <= kept.is_from_camera
            is_lesser = is_equal or (is_outranked and not is_better)
            advice = _unproven(file, kept, found.edits or finer, is_lesser)
        return Comparison(alignments[own], advice, merit.why if is_better else None)

    return comparison_of(0), comparison_of(1)


def _unproven(file: Contents, kept: Contents, seen: list[str], is_lesser: bool) -> Advice:
    own_side, kept_side = max(file.size), max(kept.size)
    notes = [*seen, *missed_extras(file.extras, kept.extras)]
    if own_side > kept_side:
        notes.insert(0, "larger, with no more detail" if is_lesser else "larger")
    elif not (is_lesser or seen):
        size = "smaller" if own_side < kept_side else "same size"
        notes.insert(0, f"{size}, saved differently")
    if notes:
        return Advice.review(*notes)
    if own_side < kept_side:
        return Advice("suggested", "smaller", f"{own_side:,} px copy of a {kept_side:,} px file")
    as_what = f" as {file.format}" if file.format != kept.format else ""
    return Advice("suggested", "saved again", f"same size, saved again{as_what}")


def _merits(one: Contents, other: Contents, found: Differences, is_equal: bool) -> Iterator[_Merit]:
    """What speaks for keeping a file, strongest first. The first that holds for just one counts."""
    both, is_one_size = (one, other), one.pixels == other.pixels
    if is_equal:
        yield _Merit("the same pixels in fewer bytes", (not each.is_lossless for each in both))
    else:
        first, second = found.colourfulness
        yield _Merit("has colour", (first > 1 + 3 * second, second > 1 + 3 * first), False)
        yield _Merit("has more detail", _has_more_detail(one, other, found))
        yield _Merit("as the camera wrote it", (each.is_from_camera for each in both))
        if is_one_size:
            yield _Merit("in its first format", (not _is_converted(each, found) for each in both))
            yield _Merit("has finer colour", _has_finer_colour(one, other, found))
            yield _Merit("as much detail in fewer bytes", _is_leaner(one, other, found))
        has_record = (any(x.label == CAMERA_RECORD for x in each.extras) for each in both)
        yield _Merit(f"has {CAMERA_RECORD}", has_record, is_one_size)
    holds_more = (one.extras > other.extras, other.extras > one.extras)
    yield _Merit("holds more", holds_more, is_one_size and found.detail.beyond == 0)


def _has_more_detail(larger: Contents, smaller: Contents, found: Differences) -> _Each:
    detail = found.detail
    if larger.pixels != smaller.pixels:
        least = _LEAST_BEYOND * min(1, math.sqrt(larger.pixels / smaller.pixels) - 1)
        is_enlarged = detail.beyond < 0.97 * detail.shortfall or detail.share < least
        is_reduced = detail.beyond > max(1.12 * detail.shortfall, _ROUNDING)
        return is_reduced and not is_enlarged, is_enlarged
    if set(found.edits) - {TURNED}:  # Sharpening gains less than an enlargement loses.
        return detail.sharpness > 0.35, detail.sharpness < -0.35
    if larger.is_lossless != smaller.is_lossless:
        # A lossless file with blocks of its own was unpacked from some JPEG, perhaps a worse one.
        own, other = detail.blocks[:: 1 if larger.is_lossless else -1]
        is_lost = detail.beyond > _ROUNDING and own < max(0.06, other - 0.06)
        return is_lost and larger.is_lossless, is_lost and smaller.is_lossless
    if larger.format != smaller.format:
        return False, False
    excess = math.log(len(larger.data) / len(smaller.data))
    is_far_finer = detail.share > _OTHER_DETAIL and abs(excess) > 0.45
    is_lost = is_far_finer or detail.roughness * math.copysign(1, excess) < -_ROUGHER
    return is_lost and excess > 0.05, is_lost and excess < -0.05


def _has_finer_colour(one: Contents, other: Contents, found: Differences) -> _Each:
    first, second, gain = one.has_full_colour, other.has_full_colour, found.detail.colour
    return first > second and gain > 0.2, second > first and gain < -0.2


def _is_leaner(one: Contents, other: Contents, found: Differences) -> _Each:
    detail, excess = found.detail, math.log(len(one.data) / len(other.data))
    is_same = detail.share < _CONVERTED and abs(excess) > 0.07
    if one.is_lossless or other.is_lossless:
        # A JPEG of the very top quality is as close to its lossless source, in half the bytes.
        is_same = detail.beyond < _ROUNDING and abs(excess) > math.log(5)
    is_same &= detail.roughness * math.copysign(1, excess) > -_ROUGHER / 2
    return is_same and excess < 0, is_same and excess > 0


def _is_converted(file: Contents, found: Differences) -> bool:
    """No camera writes the web's formats. A JPEG that is made from a phone's HEIC adds grain."""
    is_web_format = file.format in _WEB_FORMATS and not file.is_lossless
    return is_web_format or (file.format == "HEIF" and found.detail.share < _CONVERTED)


def _headers_differ(one: Contents, other: Contents) -> bool:
    """Whether their headers alone show that neither is a copy of the other."""
    is_other_shot = any(a and b and a != b for a, b in zip(one.shot, other.shot, strict=True))
    return is_other_shot or one.is_more_than_a_picture or other.is_more_than_a_picture


def _are_two_exposures(one: Contents, other: Contents, found: Differences) -> bool:
    """Frames from a tripod within one second: saved alike, but each with its own grain."""
    is_edited = set(found.edits) - {SHARPENED, RETOUCHED}
    if is_edited or not (one.shot[0] and other.shot[0]) or one.size != other.size:
        return False
    if one.encoding == other.encoding and one.format == "JPEG":
        return found.detail.beyond > _ROUNDING
    is_shot_alike = one.is_from_camera and other.is_from_camera and one.format == other.format
    is_as_long = abs(math.log(len(one.data) / len(other.data))) < 0.2
    return is_shot_alike and is_as_long and found.detail.share > _OTHER_GRAIN
