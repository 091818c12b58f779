"""Rules on the evidence of which variant was made from which.

`is_made_from` has to be sure, since it lets a file go. `likely_original` only has to be right
most of the time, since it decides no more than which file leads a group.
"""

from collections.abc import Iterator

from cisbop.duplicates.comparison import Comparer
from cisbop.duplicates.derivation import FAR_FINER
from cisbop.duplicates.local_files import Variant

# Errors in grey levels. Rounding the pixels alone gives a lossless copy about 0.45.
_EXACT, _EXACT_RESIZED, _EXACT_LOSSLESS = 0.15, 0.3, 0.55
_CLOSE, _FAR = 1.5, 12.0
_LEAST_TRACE, _MOST_TRACE = 0.08, 0.25
_MOST_CONTRAST = 1.02  # Past this, the copy was sharpened.


def is_made_from(comparer: Comparer, source: Variant, copy: Variant) -> bool:
    """Whether `copy` was surely made from `source`, by nothing but reducing and saving again.

    The two are the `same`, with no edits.
    """
    if comparer.have_equal_pixels(source, copy):
        return copy.header.lossless and not source.header.lossless
    if copy.pixels > source.pixels or _camera_rank(copy) > _camera_rank(source):
        return False
    return _is_demoted(comparer, source, copy) or _is_reproduced(comparer, source, copy)


def _is_demoted(comparer: Comparer, source: Variant, copy: Variant) -> bool:
    """Beside a camera's own file, one that has lost the notes or the recorded size is a copy."""
    is_reduced = copy.pixels < copy.header.recorded_pixels == source.pixels
    if not source.header.from_camera or (copy.header.has_notes and not is_reduced):
        return False
    is_lesser = copy.pixels < source.pixels or copy.entry.size < source.entry.size
    forward = comparer.reproduction(source, copy)
    is_sharpened = copy.pixels == source.pixels and forward.contrast > _MOST_CONTRAST
    return is_lesser and forward.error < _FAR and not is_sharpened


def _is_reproduced(comparer: Comparer, source: Variant, copy: Variant) -> bool:
    """The copy can be made from the source, and the source cannot be made from the copy."""
    forward, back = comparer.reproduction(source, copy), comparer.reproduction(copy, source)
    is_resized = copy.pixels < source.pixels
    if forward.most_trace > _MOST_TRACE or not forward.has_detail:
        return False
    if not is_resized and _may_be_a_finer_save(comparer, source, copy):
        return False
    if copy.header.lossless and not comparer.was_compressed_before(copy):
        return forward.error <= _EXACT_LOSSLESS and back.least_error > 1 + 4 * forward.least_error
    exact, margin = (_EXACT_RESIZED, 0.3) if is_resized else (_EXACT, 0.05)
    if comparer.was_compressed_before(source) or comparer.was_compressed_before(copy):
        margin = 0.5  # Steps that had to be estimated leave errors of their own.
    if forward.error <= exact and back.least_error > margin + 4 * forward.error:
        return True
    # What follows is for programs whose work cannot be repeated exactly, and needs the dates too.
    if copy.modified <= source.modified or copy.header.lossless or back.least_error < 1:
        return False
    if not copy.header.steps:  # WebP states no steps, but may show the trace of its source's.
        shows_source = back.trace > _LEAST_TRACE and not comparer.was_compressed_before(source)
        return shows_source and forward.contrast <= _MOST_CONTRAST
    error = forward.least_error if is_resized else forward.error
    has_known_noise = bool(source.header.steps) or source.header.lossless
    return has_known_noise and error <= _CLOSE and back.least_error > 5 * error


def _may_be_a_finer_save(comparer: Comparer, source: Variant, copy: Variant) -> bool:
    """Whether `source` could be `copy` saved again with care, which would leave no sure trace."""
    forward, back = comparer.reproduction(source, copy), comparer.reproduction(copy, source)
    # A true source holds what its finer steps have room for. A re-save adds only a little noise.
    is_hollow = back.least_error < (forward.step - back.step) / 4
    is_near = forward.step <= FAR_FINER * back.step
    return (is_near and is_hollow) or comparer.was_compressed_before(source)


def are_frames(comparer: Comparer, one: Variant, other: Variant) -> bool:
    """Whether two alike pictures are separate exposures, though their capture times agree.

    They were saved in the same way, and yet neither can be made from the other.
    """
    first, second = one.header, other.header
    if not (first.shot[0] and second.shot[0] and one.pixels == other.pixels):
        return False
    is_saved_alike = (first.format, first.steps) == (second.format, second.steps)
    if not is_saved_alike and not _camera_rank(one) == _camera_rank(other) == 3:
        return False
    if comparer.have_equal_pixels(one, other):
        return False
    errors = (comparer.reproduction(*pair).error for pair in ((one, other), (other, one)))
    return all(error > _EXACT for error in errors)


def likely_original(comparer: Comparer, one: Variant, other: Variant) -> tuple[Variant, str]:
    """Which of two variants that are the `same` is more likely the original, and the reason."""
    scores = zip(_signs(comparer, one, other), _signs(comparer, other, one), strict=True)
    for (reason, first), (_, second) in scores:
        if first != second:
            return one if first > second else other, reason
    return min(one, other, key=lambda each: each.entry.location), "the first by name"


def _signs(comparer: Comparer, one: Variant, other: Variant) -> Iterator[tuple[str, float]]:
    """What speaks for `one`, strongest first. Each is worked out only if those before it tie."""
    likeness, header = comparer.same(one, other), one.header
    edits = likeness.edits if likeness else ()
    if comparer.have_equal_pixels(one, other):
        yield "has more bits a channel", header.deep
        yield "the original", not header.lossless
        yield "holds more", len(header.extras)
    else:
        yield "the original", not edits and is_made_from(comparer, one, other)
    yield "as the camera wrote it", _camera_rank(one)
    if "in other margins" in edits:
        yield "has no margins", not comparer.has_margins(one)
    else:
        forward, back = comparer.reproduction(one, other), comparer.reproduction(other, one)
        yield "probably the original", back.most_trace > max(forward.most_trace, 0) + 0.2
        yield "has more detail", back.least_error > 1.5 * forward.least_error + 0.1
        yield "not saved from a JPEG", not comparer.was_compressed_before(one)
        yield "not saved again at the top quality", set(header.steps) != {1}
        yield "has more detail", back.error > 1.3 * forward.error + 0.02
    yield "holds more", len(header.extras)
    yield "the oldest", -one.modified
    yield "the largest", one.pixels


def _camera_rank(variant: Variant) -> int:
    """From 0 to 3, the signs that no program has saved the file since the camera did."""
    header = variant.header
    if not header.has_own_size:
        return 0
    return 1 + header.from_camera + header.starts_with_exif
