"""From pairs to groups, in which every member has been compared with the one to keep."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, TypeAlias

Kind: TypeAlias = Literal["identical", "same", "cropped"]
Pair: TypeAlias = tuple[int, int]
Check: TypeAlias = Callable[[Kind, int, int], bool]
"""Whether the second picture is that kind of copy of the first."""


def clusters(pairs: Sequence[Pair]) -> list[list[Pair]]:
    """The pairs, in as many sets as can be without sharing a picture."""
    rows_with: dict[int, list[int]] = {}
    for pair in pairs:
        fewer, more = sorted((rows_with.setdefault(row, [row]) for row in pair), key=len)
        if fewer is not more:
            more += fewer
            rows_with.update(dict.fromkeys(fewer, more))
    by_first_row = defaultdict(list)
    for pair in pairs:
        by_first_row[rows_with[pair[0]][0]].append(pair)
    return list(by_first_row.values())


def groups(
    rows: Sequence[int], pairs: Sequence[Pair], check: Check, best: Callable[[list[int]], int]
) -> Iterator[tuple[Kind, list[int]]]:
    """The groups among suspected `pairs` (whole, part), each with the one to keep first.

    `rows` are in rough order of worth, and `best` makes the close calls.
    """
    near = _followers([*pairs, *((part, whole) for whole, part in pairs)])
    keeper_of: dict[int, int] = {}
    for row in rows:
        while row not in keeper_of:
            keeper = best([row, *(other for other in near[row] if other not in keeper_of)])
            group = _gather("same", keeper, near, keeper_of, check)
            keeper_of.update(dict.fromkeys(group, keeper))
            if len(group) > 1:
                yield "same", group

    between_keepers = sorted({(keeper_of[whole], keeper_of[part]) for whole, part in pairs})
    crops = [pair for pair in between_keepers if pair[0] != pair[1] and check("cropped", *pair)]
    parts_of, cropped = _followers(crops), {part for _, part in crops}
    whole_of: dict[int, int] = {}
    for whole in sorted(rows, key=cropped.__contains__):
        group = [] if whole in whole_of else _gather("cropped", whole, parts_of, whole_of, check)
        if len(group) > 1:
            whole_of.update(dict.fromkeys(group, whole))
            yield "cropped", group


def _followers(pairs: Iterable[Pair]) -> Mapping[int, list[int]]:
    followers = defaultdict(list)
    for first, second in pairs:
        followers[first].append(second)
    return followers


def _gather(
    kind: Kind, keeper: int, near: Mapping[int, list[int]], taken: Mapping[int, int], check: Check
) -> list[int]:
    """A keeper and its copies. A copy's neighbours are tried too, but against the keeper."""
    group, tried = [keeper], {keeper}
    for member in group:
        for row in near[member]:
            if row not in tried and row not in taken and check(kind, keeper, row):
                group.append(row)
            tried.add(row)
    return group
