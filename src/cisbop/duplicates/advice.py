"""Which files can go with nothing lost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from cisbop.duplicates import lineage
from cisbop.duplicates.companions import Companions, lacking
from cisbop.duplicates.comparison import Comparer
from cisbop.duplicates.local_files import LocalFile, Variant
from cisbop.sources.locations import is_inside
from cisbop.sources.packages import package_of
from cisbop.store.decisions import Decisions

BACKUP = "a backup on another drive"

# Each file is compared with so many of the variants that are kept, to bound the time.
_MOST_HOLDERS = 3
_COPY_WORDS = ("backup", "copy", "kopie", "copie", "copia")


@dataclass(frozen=True)
class Wishes:
    """What the user has said: on the page, and through the folders that they prefer."""

    decisions: Decisions
    preferred: tuple[str, ...] = ()

    def prefers(self, file: LocalFile) -> bool:
        return any(is_inside(file.location, folder) for folder in self.preferred)

    def chosen_file(self, variant: Variant) -> LocalFile | None:
        """The file that was chosen as a keeper: by inode after a rename, or by id after a move."""
        choices = self.decisions.keepers.get(variant.entry.hash, ())
        inodes, ids = {each.inode for each in choices}, {each.file for each in choices}
        known = [file for file in variant.files if file.state.inode in inodes]
        known += [file for file in variant.files if file.entry.id in ids]
        return (known or variant.files)[0] if choices else None


class Judged(NamedTuple):
    """A file, and the kept file that makes it spare, if there is one."""

    file: LocalFile
    variant: Variant
    holder: "Judged | None" = None


class Adviser:
    """Judges the files of one picture. It serves one thread."""

    def __init__(self, comparer: Comparer, companions: Companions, wishes: Wishes) -> None:
        self._comparer, self._companions, self._wishes = comparer, companions, wishes
        self._beside = cache(companions.extras)
        self._picture_losses = cache(self._picture_losses_anew)

    def judge(self, variants: Sequence[Variant]) -> list[Judged]:
        """Every file of `variants`, which come best first. Only an earlier file can be a holder."""
        judged: list[Judged] = []
        kept: list[Judged] = []
        for variant in variants:
            earlier = [list(files) for _, files in groupby(kept, lambda each: each.variant)]
            others = [each for files in earlier[:_MOST_HOLDERS] for each in files]
            twins: list[Judged] = []
            for file in self.in_order(variant):
                this = Judged(file, variant)
                holders = (k for k in (*others, *twins) if not self.objections(this, k))
                judged.append(this._replace(holder=next(holders, None)))
                if judged[-1].holder is None:
                    twins.append(judged[-1])
            kept += twins
        return judged

    def in_order(self, variant: Variant) -> list[LocalFile]:
        """Identical files, the best to keep first."""
        if len(variant.files) == 1:
            return variant.files
        return sorted(
            variant.files,
            key=lambda file: ([-merit for _, merit in self.merits(variant, file)], file.location),
        )

    def merits(self, variant: Variant, file: LocalFile) -> Iterator[tuple[str, int]]:
        """What speaks for one of several identical files, strongest first."""
        path = Path(file.location)
        yield "your choice", file == self._wishes.chosen_file(variant)
        yield "in a photo manager's library", package_of(file.location) is not None
        yield "in the preferred folder", self._wishes.prefers(file)
        yield "has companion files", len(self._companions.files(path))
        yield "not named as a copy", -sum(map(file.location.lower().count, _COPY_WORDS))
        yield "the oldest", -file.state.modified
        yield "the shortest name", -len(path.name)
        yield "the first to be put there", -file.state.changed

    def objections(self, this: Judged, kept: Judged) -> list[str]:
        """The reasons why `kept` does not make `this` spare. With none, it does."""
        found = [*self._reasons_to_stay(this, kept)]
        if this.variant is not kept.variant:
            found += self._picture_losses(kept.variant, this.variant)
        # Companions can be videos and RAW files, so they are read only where they decide.
        beside = (self._beside(Path(each.file.location)) for each in (this, kept))
        return found or [f"has {label}" for label in lacking(*beside)]

    def _reasons_to_stay(self, this: Judged, kept: Judged) -> Iterator[str]:
        file, wishes = this.file, self._wishes
        if package := package_of(file.location):
            yield f"inside {Path(package).name}"
        if file == wishes.chosen_file(this.variant):
            yield "you chose to keep it"
        if wishes.decisions.are_apart(file.entry.hash, kept.file.entry.hash):
            yield "you said that it is no copy"
        if wishes.prefers(file) and not wishes.prefers(kept.file):
            yield "in the preferred folder"
        is_outranked = wishes.prefers(kept.file) and not wishes.prefers(file)
        if file.state.device != kept.file.state.device and not is_outranked:
            yield BACKUP

    def _picture_losses_anew(self, kept: Variant, variant: Variant) -> list[str]:
        """What `kept` may lack of the picture and the embedded extras of `variant`."""
        comparer, header = self._comparer, variant.header
        likeness = comparer.same(kept, variant)
        if likeness is None:
            return ["a different picture"]
        losses = [f"has {label}" for label in lacking(header.extras, kept.header.extras)]
        if likeness.edits:
            return [*likeness.edits, *losses]
        if header.unchecked:
            return [header.unchecked, *losses]
        if comparer.have_equal_pixels(kept, variant):
            is_alike = (header.format, header.deep) == (kept.header.format, kept.header.deep)
            is_surpassed = is_alike and header.extras < kept.header.extras
            is_settled = is_surpassed or self._wishes.chosen_file(kept) is not None
            if not (losses or is_settled or lineage.is_made_from(comparer, kept, variant)):
                return ["has the same pixels, and either may be the original"]
        elif variant.pixels > kept.pixels:
            return ["larger", *losses]
        elif not lineage.is_made_from(comparer, kept, variant):
            return ["not shown to be a lesser copy", *losses]
        elif not losses and comparer.is_retouched(kept, variant):
            return ["differs in one place"]
        return losses
