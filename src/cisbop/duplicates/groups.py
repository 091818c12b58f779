"""From suspected pairs to groups, in which every file has been compared with the one to keep.

A *family* is all the variants of one whole picture. Its spare and suggested files are grouped with
the file that holds them, and the rest form a group for review, so that each group has one verdict.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Literal, TypeAlias

from cisbop.duplicates.advice import Adviser, Judged
from cisbop.duplicates.alignment import Alignment
from cisbop.duplicates.comparison import Advice, Reason, Verdict
from cisbop.duplicates.local_files import LocalFile, Variant

Kind: TypeAlias = Literal["identical", "same", "cropped"]
Pair: TypeAlias = tuple[int, int]
Check: TypeAlias = Callable[[Kind, int, int], bool]
"""Whether the second picture is that kind of copy of the first."""


@dataclass(frozen=True)
class Copies:
    """A group of files. All but `keep` are spare, or all are suggested, or all are for review.

    Attributes:
        kind: ``identical`` bytes; the ``same`` picture resized, recompressed, brightened, turned,
            mirrored, squeezed or framed; or ``cropped`` from `keep`.
        locations: The files, starting with `keep`.
        ids: Their catalogue entries.
        keep: The file that is best kept. It is spare in no group.
        why: The reason for keeping that one, in a few words.
        spare: The locations that are proven to hold nothing that `keep` lacks.
        differences: For each file, how it differs from `keep`, in words.
        sizes: For each file, its bytes.
        hashes: For each file, its SHA-256 in hexadecimal.
        suggested: The locations that look like lesser copies of `keep`.
        reasons: For each file but `keep`, the kind of its difference.
        alignments: For each file, where it lies in `keep`.
    """

    kind: Kind
    locations: tuple[str, ...]
    ids: tuple[int, ...]
    keep: str
    why: str
    spare: tuple[str, ...]
    differences: tuple[str, ...]
    sizes: tuple[int, ...]
    hashes: tuple[str, ...]
    suggested: tuple[str, ...]
    reasons: tuple[Reason | None, ...]
    alignments: tuple[Alignment, ...]

    @property
    def verdict(self) -> Verdict:
        return "spare" if self.spare else "suggested" if self.suggested else "review"

    @property
    def spare_size(self) -> int:
        """The bytes that can go. No other group counts them."""
        return sum(self.sizes[1:]) if self.spare else 0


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


def resolve_copies(
    variants: Mapping[int, Variant], pairs: Sequence[Pair], adviser: Adviser
) -> list[Copies]:
    """The groups among suspected `pairs` of `variants`."""
    resolver, row_of = _Resolver(adviser), {variant: row for row, variant in variants.items()}
    rows = sorted(variants, key=lambda row: (-variants[row].pixels, variants[row].modified))

    def check(kind: Kind, whole: int, part: int) -> bool:
        return resolver.is_copy(kind, variants[whole], variants[part])

    def best(near: list[int]) -> int:
        return row_of[reduce(resolver.better, (variants[row] for row in near))]

    found = [*group_rows(rows, pairs, check, best)]
    families = {members[0]: members for kind, members in found if kind == "same"}
    families |= {row: [row] for row in sorted(set(rows).difference(*families.values()))}
    judged = {row: resolver.judge([variants[r] for r in each]) for row, each in families.items()}
    result = [group for family in judged.values() for group in resolver.groups(family)]
    crops = (members for kind, members in found if kind == "cropped")
    return result + [resolver.crops([judged[row][0] for row in members]) for members in crops]


def group_rows(
    rows: Sequence[int], pairs: Sequence[Pair], check: Check, best: Callable[[list[int]], int]
) -> Iterator[tuple[Kind, list[int]]]:
    """The groups among suspected `pairs` (whole, part), each with the one to keep first.

    `rows` are in rough order of worth, and `best` makes the close calls.
    """
    near = _adjacency([*pairs, *((part, whole) for whole, part in pairs)])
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
    parts_of, cropped = _adjacency(crops), {part for _, part in crops}
    whole_of: dict[int, int] = {}
    for whole in sorted(rows, key=cropped.__contains__):
        group = [] if whole in whole_of else _gather("cropped", whole, parts_of, whole_of, check)
        if len(group) > 1:
            whole_of.update(dict.fromkeys(group, whole))
            yield "cropped", group


def _adjacency(pairs: Iterable[Pair]) -> Mapping[int, list[int]]:
    adjacent = defaultdict(list)
    for first, second in pairs:
        adjacent[first].append(second)
    return adjacent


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


class _Resolver:
    def __init__(self, adviser: Adviser) -> None:
        self.adviser, self.comparer = adviser, adviser.comparer
        self.chosen_file = adviser.preferences.chosen_file
        self.are_apart = adviser.preferences.decisions.are_apart

    def is_copy(self, kind: Kind, whole: Variant, part: Variant) -> bool:
        find = self.comparer.crop if kind == "cropped" else self.comparer.comparison
        return not self.are_apart(whole.entry.hash, part.entry.hash) and bool(find(whole, part))

    def better(self, one: Variant, other: Variant) -> Variant:
        """The one to keep, or `one` if they are no copies."""
        return self._choice(one, other)[0] if self.is_copy("same", one, other) else one

    def _choice(self, one: Variant, other: Variant) -> tuple[Variant, str]:
        chosen = [each for each in (one, other) if self.chosen_file(each)]
        if len(chosen) == 1:
            return chosen[0], "your choice"
        for variant, rival in ((one, other), (other, one)):
            if (found := self.comparer.comparison(rival, variant)) and found.advantage:
                return variant, found.advantage
        oldest = min(one, other, key=lambda v: (v.modified, -v.pixels, v.entry.location))
        return oldest, "the oldest" if one.modified != other.modified else "as good as the others"

    def judge(self, family: Sequence[Variant]) -> list[Judged]:
        """The first stays first, and the others follow from the largest down."""
        rest = sorted(family[1:], key=lambda each: (-each.pixels, -each.entry.size))
        return self.adviser.judge([family[0], *rest])

    def groups(self, family: Sequence[Judged]) -> Iterator[Copies]:
        held: dict[tuple[LocalFile, Kind, Verdict], list[Judged]] = {}
        kept = defaultdict(list)
        for each in family:
            if (holder := each.holder) is None:
                kept[each.variant].append(each)
            else:
                kind: Kind = "identical" if holder.variant is each.variant else "same"
                verdict = self.adviser.advise(each, holder).verdict
                held.setdefault((holder.file, kind, verdict), [holder]).append(each)
        for (_, kind, verdict), files in held.items():
            yield self._group(kind, verdict, files)
        for variant, twins in kept.items():
            if len(twins) > 1 and not self.are_apart(variant.entry.hash, variant.entry.hash):
                yield self._group("identical", "review", twins)
        if len(kept) > 1:
            yield self._group("same", "review", [each for twins in kept.values() for each in twins])

    def crops(self, files: Sequence[Judged]) -> Copies:
        """The best file of the whole picture, and the best of each crop."""
        whole = files[0].variant
        why = "your choice" if self.chosen_file(whole) else "uncropped"
        places = [self.comparer.crop(whole, each.variant) for each in files[1:]]
        advice = [Advice.review("cropped")] * len(places)
        return _copies("cropped", "review", files, why, advice, places)

    def _group(self, kind: Kind, verdict: Verdict, files: Sequence[Judged]) -> Copies:
        keep, *others = files
        advice = [self.adviser.advise(each, keep) for each in others]
        found = (
            self.comparer.comparison(keep.variant, v) if v is not keep.variant else None
            for _, v, _ in others
        )
        why = self._why(keep, others[-1]) + ", but suggested in another group" * bool(keep.holder)
        return _copies(kind, verdict, files, why, advice, [c and c.alignment for c in found])

    def _why(self, keep: Judged, other: Judged) -> str:
        if keep.variant is not other.variant:
            best, reason = self._choice(keep.variant, other.variant)
            return reason if best is keep.variant else "the best match for the others"
        merits = (self.adviser.merits(each.variant, each.file) for each in (keep, other))
        reasons = (reason for (reason, one), (_, two) in zip(*merits, strict=True) if one > two)
        return next(reasons, "the first by name")


def _copies(
    kind: Kind,
    verdict: Verdict,
    files: Sequence[Judged],
    why: str,
    advice: Sequence[Advice],
    places: Sequence[Alignment | None],
) -> Copies:
    entries = [each.file.entry for each in files]
    locations = tuple(entry.location for entry in entries)
    return Copies(
        *(kind, locations, tuple(entry.id for entry in entries), locations[0], why),
        spare=locations[1:] if verdict == "spare" else (),
        differences=("", *(each.note for each in advice)),
        sizes=tuple(entry.size for entry in entries),
        hashes=tuple(entry.hash.hex() for entry in entries),
        suggested=locations[1:] if verdict == "suggested" else (),
        reasons=(None, *(each.reason for each in advice)),
        alignments=tuple(place or Alignment() for place in (None, *places)),
    )
