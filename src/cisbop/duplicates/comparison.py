"""Comparing two variants: whether they show one picture, and which was made from which."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image

from cisbop.arrays import Floats
from cisbop.cues.fingerprint import fingerprint, unpack
from cisbop.decoding.decode import decode
from cisbop.decoding.margins import without_margins
from cisbop.decoding.resizing import working_picture
from cisbop.duplicates import derivation
from cisbop.duplicates.candidates import matches
from cisbop.duplicates.derivation import Reproduction
from cisbop.duplicates.local_files import Variant
from cisbop.duplicates.luma import Luma, read_luma
from cisbop.duplicates.overlay import FINEST, copied_window
from cisbop.duplicates.registration import is_crop, reverse_of, turned, turned_image

_PICTURES_HELD = 4
# A crop with over twice the resolution of the uncropped picture is not replaced by it.
_MOST_PIXELS_IN_A_CROP = 4
_UNDO = {
    Image.Transpose.ROTATE_90: Image.Transpose.ROTATE_270,
    Image.Transpose.ROTATE_270: Image.Transpose.ROTATE_90,
}

Edit = Literal["turned or mirrored", "lighter or darker", "recoloured", "in other margins"]


class Likeness(NamedTuple):
    """How one picture lies over another: after `turn`, and but for `edits`."""

    turn: int
    edits: tuple[Edit, ...]


class _Preview(NamedTuple):
    image: Image.Image
    fingerprint: Floats


class Comparer:
    """Remembers its answers, and the last few pictures. It serves one thread.

    The order is metadata, stored fingerprints, and only then pixels, which cost a thousand times
    more. A file that changes meanwhile raises a `CisbopError`.
    """

    def __init__(self, fingerprints: Callable[[Variant], Floats]) -> None:
        self._stored = fingerprints
        self._previews = lru_cache(_PICTURES_HELD)(_previews)
        self._luma = lru_cache(_PICTURES_HELD)(_luma)
        self._overlay = cache(self._overlay_anew)
        self.reproduction = lru_cache(2 * _PICTURES_HELD)(self._reproduction)
        self.have_equal_pixels = cache(self._have_equal_pixels)

    def same(self, one: Variant, other: Variant) -> Likeness | None:
        """How `other` lies over `one`, if both show the whole of one picture."""
        if (one.pixels, one.entry.hash) > (other.pixels, other.entry.hash):
            return self._overlay(one, other, False)
        found = self._overlay(other, one, False)
        return found and found._replace(turn=reverse_of(found.turn))

    def is_crop(self, whole: Variant, part: Variant) -> bool:
        """Whether `part` was cut from the picture that `whole` shows."""
        is_replaced = part.pixels <= _MOST_PIXELS_IN_A_CROP * whole.pixels
        return is_replaced and self._overlay(whole, part, True) is not None

    def has_margins(self, variant: Variant) -> bool:
        return len(self._previews(variant)) > 1

    def was_compressed_before(self, variant: Variant) -> bool:
        """Whether it shows the trace of a coarser JPEG that it was saved from."""
        return self._luma(variant).earlier_steps is not None

    def is_retouched(self, source: Variant, copy: Variant) -> bool:
        """Whether `copy`, at its full size, differs from `source` in one place."""
        return derivation.differs_in_one_place(self.reproduction(source, copy), self._luma(copy))

    def _have_equal_pixels(self, one: Variant, other: Variant) -> bool:
        return one.pixels == other.pixels and self._luma(one).digest == self._luma(other).digest

    def _reproduction(self, source: Variant, copy: Variant) -> Reproduction:
        """For two that are `same`."""
        first, second, likeness = self._luma(source), self._luma(copy), self.same(copy, source)
        grey = first.shown if first.turn is None else first.shown.transpose(first.turn)
        grey = turned_image(grey, likeness.turn if likeness else 0)
        if second.turn is not None:
            grey = grey.transpose(_UNDO.get(second.turn, second.turn))
        return derivation.reproduce(grey, first.stated_steps, second)

    def _overlay_anew(self, whole: Variant, part: Variant, cropped: bool) -> Likeness | None:
        stored = np.array([self._stored(whole), self._stored(part)])
        guesses = [*matches(stored, np.array([[0, 1]] if cropped else [[0, 1], [1, 0]]))]
        if not guesses or whole.header.is_other_shot(part.header):
            return None
        if whole.header.stands_alone or part.header.stands_alone:
            return None
        firsts, seconds = self._previews(whole), self._previews(part)
        # A second try without margins is worth it only if they take up different shares.
        is_reframed = abs(_inner_share(firsts) - _inner_share(seconds)) > 0.02
        for index in range(1 + is_reframed):
            first, second = firsts[-index], seconds[-index]
            pair = np.array([first.fingerprint, second.fingerprint])
            match = next(matches(pair, np.array([[0, 1]])), None)
            if match is None or not _may_be(match.window, cropped):
                continue
            laid = turned_image(second.image, match.turn)
            window = copied_window(first.image, laid, match.window)
            if window is not None and is_crop(window) == cropped:
                step = max((*each.header.steps, 0)[0] for each in (whole, part))
                edits = ("in other margins",) if index else _edits(pair, match.turn, step)
                return Likeness(match.turn, edits)
        return None


def _previews(variant: Variant) -> list[_Preview]:
    """The picture as large as an overlay needs it, and again without its margins if it has any."""
    image = decode(variant.read(), FINEST).image
    inner = without_margins(image)
    images = [image] if inner is image else [image, inner]
    return [_Preview(each, fingerprint(working_picture(each))) for each in images]


def _inner_share(previews: list[_Preview]) -> float:
    return math.prod(previews[-1].image.size) / math.prod(previews[0].image.size)


def _luma(variant: Variant) -> Luma:
    return read_luma(variant.read(), variant.header.format)


def _may_be(guess: Floats, cropped: bool) -> bool:
    """Fingerprints place a window too roughly to tell a slight crop from none."""
    kept = np.diff(guess).min()
    return bool(kept < 0.992 if cropped else kept > 0.96)


def _edits(fingerprints: Floats, turn: int, step: float) -> tuple[Edit, ...]:
    """What sets two pictures apart in the large, where JPEG rounded their means to `step` / 8."""
    grey, tint, _ = unpack(fingerprints)
    lightness = (grey[0] - turned(grey[1], turn)).reshape(4, 6, 4, 6).mean(axis=(1, 3))
    colour = tint[0] - turned(tint[1], turn)
    is_relit = np.sqrt(np.square(lightness).mean()) > 1 + step / 24
    found: dict[Edit, object] = {
        "turned or mirrored": turn,
        "lighter or darker": is_relit,
        "recoloured": not is_relit and np.sqrt(np.square(colour).mean()) > 1.2 + step / 20,
    }
    return tuple(edit for edit, is_found in found.items() if is_found)
