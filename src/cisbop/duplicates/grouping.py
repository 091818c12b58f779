"""From pairs to groups, in which every member has been compared with the one to keep."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["identical", "same", "cropped"]
Pair: TypeAlias = tuple[int, int]
Relate: TypeAlias = Callable[[int, int], Kind | None]
"""What the second picture is to the first."""


def connected(pairs: Iterable[Pair], holds: Callable[[int, int], bool]) -> list[list[int]]:
    """The sets that the pairs which hold join together. A pair within one set is not tested."""
    set_of: dict[int, list[int]] = {}
    for pair in pairs:
        smaller, larger = sorted((set_of.setdefault(row, [row]) for row in pair), key=len)
        if smaller is not larger and holds(*pair):
            larger += smaller
            set_of.update(dict.fromkeys(smaller, larger))
    return [sorted(rows) for row, rows in set_of.items() if row == rows[0]]


def groups(
    pairs: Sequence[Pair], relate: Relate, best: Callable[[Sequence[int]], int]
) -> Iterator[tuple[Kind, list[int]]]:
    """The groups among suspected `pairs` (whole, part), each with the one to keep first."""
    keeper_of: dict[int, int] = {}
    for family in connected(pairs, lambda whole, part: relate(whole, part) == "same"):
        while family:
            keeper = best(family)
            copies = [row for row in family if row != keeper and _are_same(relate, keeper, row)]
            keeper_of.update(dict.fromkeys([keeper, *copies], keeper))
            family = [row for row in family if row not in keeper_of]
            if copies:
                yield "same", [keeper, *copies]
    between_keepers = {(keeper_of[whole], keeper_of[part]) for whole, part in pairs}
    crops = [(a, b) for a, b in sorted(between_keepers) if a != b and relate(a, b) == "cropped"]
    yield from (("cropped", rows) for rows in _crop_groups(crops, relate))


def _are_same(relate: Relate, one: int, other: int) -> bool:
    return relate(one, other) == "same" or relate(other, one) == "same"


def _crop_groups(crops: Sequence[Pair], relate: Relate) -> Iterator[list[int]]:
    """A crop of a crop joins the uncropped picture if it matches that too."""
    parts_of = defaultdict(list)
    for whole, part in crops:
        parts_of[whole].append(part)
    cropped, placed = {part for _, part in crops}, set()
    for whole in sorted(parts_of, key=cropped.__contains__):
        group = [whole]
        for member in [] if whole in placed else group:
            fresh = (part for part in parts_of[member] if part not in placed and part not in group)
            group += [part for part in fresh if relate(whole, part) == "cropped"]
        if len(group) > 1:
            placed.update(group)
            yield group
