"""From a cluster of suspects to the groups that users see.

A *family* is all the variants of one whole picture. Its spare files are grouped with the file that
holds them, and its kept files form a group for review, so that each file has one verdict.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress
from typing import NamedTuple

from cisbop.arrays import Floats
from cisbop.duplicates import lineage
from cisbop.duplicates.advice import Adviser, Judged, Wishes
from cisbop.duplicates.companions import Companions
from cisbop.duplicates.comparison import Comparer
from cisbop.duplicates.grouping import Kind, Pair, groups
from cisbop.duplicates.local_files import LocalFile, Variant


@dataclass(frozen=True)
class Copies:
    """A group of files. Either all but `keep` are spare, or none is and the group is for review.

    Attributes:
        kind: ``identical`` bytes; the ``same`` picture resized, recompressed, brightened, turned,
            mirrored or framed; or ``cropped`` from `keep`.
        locations: The files, starting with `keep`.
        ids: Their catalogue entries.
        keep: The file that is best kept. It is spare in no group.
        why: The reason for keeping that one, in a few words.
        spare: The locations that can go with nothing lost.
        differences: For each file, how it differs from `keep`, or why it is not spare.
        sizes: For each file, its bytes.
        hashes: For each file, its SHA-256 in hexadecimal.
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

    @property
    def spare_size(self) -> int:
        """The bytes that can go. No other group counts them."""
        return sum(self.sizes[1:]) if self.spare else 0

    def without(self, gone: Collection[str]) -> "Copies | None":
        """The group less some files. None if `keep` is among them, or is all that is left."""
        stays = [location not in gone for location in self.locations]
        if not stays[0] or sum(stays) < 2:
            return None
        return replace(
            self,
            locations=tuple(compress(self.locations, stays)),
            ids=tuple(compress(self.ids, stays)),
            spare=tuple(location for location in self.spare if location not in gone),
            differences=tuple(compress(self.differences, stays)),
            sizes=tuple(compress(self.sizes, stays)),
            hashes=tuple(compress(self.hashes, stays)),
        )


class FileGroup(NamedTuple):
    """A group, and its files as they were when they were read."""

    copies: Copies
    files: list[LocalFile]


def resolve_cluster(
    variants: Mapping[int, Variant],
    fingerprints: Floats,
    pairs: Sequence[Pair],
    wishes: Wishes,
    companions: Companions,
) -> list[FileGroup]:
    """The groups among suspected `pairs` of rows, of which `variants` could be read."""
    row_of = {variant: row for row, variant in variants.items()}
    comparer = Comparer(lambda variant: fingerprints[row_of[variant]])
    resolver = _Resolver(comparer, Adviser(comparer, companions, wishes), wishes)
    rows = sorted(variants, key=lambda row: (-variants[row].pixels, variants[row].modified))
    found = [
        *groups(
            rows,
            [pair for pair in pairs if pair[0] != pair[1] and variants.keys() >= set(pair)],
            lambda kind, whole, part: resolver.is_copy(kind, variants[whole], variants[part]),
            lambda near: row_of[reduce(resolver.better, map(variants.__getitem__, near))],
        )
    ]
    families = {row: [row] for row in rows}
    for kind, members in found:
        if kind == "same":
            families = {row: family for row, family in families.items() if row not in members}
            families[members[0]] = members
    judged = {
        row: resolver.judge([variants[r] for r in family]) for row, family in families.items()
    }
    result = [group for family in judged.values() for group in resolver.groups(family)]
    for kind, members in found:
        if kind == "cropped":
            result.append(resolver.crops([judged[row] for row in members]))
    return result


@dataclass
class _Resolver:
    comparer: Comparer
    adviser: Adviser
    wishes: Wishes

    def is_copy(self, kind: Kind, whole: Variant, part: Variant) -> bool:
        if self.wishes.decisions.are_apart(whole.entry.hash, part.entry.hash):
            return False
        if kind == "cropped":
            return self.comparer.is_crop(whole, part)
        likeness = self.comparer.same(whole, part)
        if likeness is None:
            return False
        return bool(likeness.edits) or not lineage.are_frames(self.comparer, whole, part)

    def better(self, one: Variant, other: Variant) -> Variant:
        """The one to keep, or `one` if they are no copies."""
        return self._choice(one, other)[0] if self.is_copy("same", one, other) else one

    def _choice(self, one: Variant, other: Variant) -> tuple[Variant, str]:
        chosen = [each for each in (one, other) if self.wishes.chosen_file(each)]
        if len(chosen) == 1:
            return chosen[0], "your choice"
        return lineage.likely_original(self.comparer, one, other)

    def judge(self, family: Sequence[Variant]) -> list[Judged]:
        """The first stays first, and the others follow from the largest down."""
        rest = sorted(family[1:], key=lambda each: (-each.pixels, -each.entry.size))
        return self.adviser.judge([family[0], *rest])

    def groups(self, family: Sequence[Judged]) -> Iterator[FileGroup]:
        held: dict[tuple[LocalFile, Kind], list[Judged]] = {}
        kept = defaultdict(list)
        for each in family:
            if each.holder is None:
                kept[each.variant].append(each)
            else:
                kind: Kind = "identical" if each.holder.variant is each.variant else "same"
                held.setdefault((each.holder.file, kind), [each.holder]).append(each)
        for (_, kind), files in held.items():
            notes = [self._spare_note(each.variant, files[0].variant) for each in files[1:]]
            yield _group(kind, files, self._why(files), notes, is_spare=True)
        for variant, twins in kept.items():
            if len(twins) > 1 and not self.wishes.decisions.are_apart(*[variant.entry.hash] * 2):
                yield self._for_review("identical", twins)
        if len(kept) > 1:
            yield self._for_review("same", [each for twins in kept.values() for each in twins])

    def crops(self, families: Sequence[Sequence[Judged]]) -> FileGroup:
        """The best file of the whole picture, and the best of each crop."""
        files = [family[0] for family in families]
        why = "your choice" if self.wishes.chosen_file(files[0].variant) else "uncropped"
        return _group("cropped", files, why, ["cropped"] * len(files[1:]), is_spare=False)

    def _for_review(self, kind: Kind, files: Sequence[Judged]) -> FileGroup:
        notes = ["; ".join(self.adviser.objections(each, files[0])) for each in files[1:]]
        return _group(kind, files, self._why(files), notes, is_spare=False)

    def _why(self, files: Sequence[Judged]) -> str:
        keep, other = files[0], files[-1]
        if keep.variant is not other.variant:
            best, reason = self._choice(keep.variant, other.variant)
            return reason if best is keep.variant else "the best match for the others"
        merits = (self.adviser.merits(each.variant, each.file) for each in (keep, other))
        reasons = (reason for (reason, one), (_, two) in zip(*merits, strict=True) if one > two)
        return next(reasons, "the first by name")

    def _spare_note(self, spare: Variant, holder: Variant) -> str:
        if spare is holder:
            return "the same bytes"
        if spare.pixels < holder.pixels:
            return "a smaller copy"
        return (
            "the same pixels" if self.comparer.have_equal_pixels(holder, spare) else "saved again"
        )


def _group(
    kind: Kind, judged: Sequence[Judged], why: str, notes: Sequence[str], is_spare: bool
) -> FileGroup:
    entries = [each.file.entry for each in judged]
    locations = tuple(entry.location for entry in entries)
    copies = Copies(
        *(kind, locations, tuple(entry.id for entry in entries), locations[0], why),
        spare=locations[1:] if is_spare else (),
        differences=("", *notes),
        sizes=tuple(entry.size for entry in entries),
        hashes=tuple(entry.hash.hex() for entry in entries),
    )
    return FileGroup(copies, [each.file for each in judged])
