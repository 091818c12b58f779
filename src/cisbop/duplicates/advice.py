"""Which files can go with nothing lost, and which look as if they could."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from cisbop.duplicates.comparison import Advice
from cisbop.duplicates.evidence import Comparer
from cisbop.duplicates.local_files import Digests, LocalFile, Variant, read_attributes
from cisbop.sources.companions import FolderFiles, is_picture_name
from cisbop.sources.listing import package_of
from cisbop.sources.locations import is_inside
from cisbop.store.decisions import Decisions

T = TypeVar("T")

# To bound the time, each file is compared with the best few variants and the few just before it,
# and likewise with some of each variant's files.
_NEAREST_VARIANTS, _NEAREST_FILES = 2, 16
_COPY_WORDS = {"backup", "backups", "copy", "copies", "kopie", "copie", "copia"}
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Companions:
    """Looks beside pictures, and at their tags. Each folder is listed once."""

    def __init__(self, digests: Digests) -> None:
        self._digest, self._folder = digests.of_companion, cache(FolderFiles)

    def files(self, picture: Path) -> list[Path]:
        folder = self._folder_of(picture)
        return [picture.with_name(name) for name in (*folder.of[picture.name], *folder.shared)]

    def left_behind(self, picture: Path, kept: Path, gone: Collection[Path] = ()) -> list[str]:
        """What `picture` has and `kept` has not, in words, once the files `gone` have left."""
        others = set(self.files(kept)).difference(gone)
        # Companions can be videos and RAW files, so they are read only where they decide.
        own = [path for path in self.files(picture) if path not in others and path != kept]
        held = {*map(self._digest, others)} if own else ()
        found = [f"has {p.name} beside it" for p in own if not held or self._digest(p) not in held]
        tags = read_attributes(picture).items()
        has_own_tags = bool(tags) and not tags <= read_attributes(kept).items()
        return found + ["has tags in the file system"] * has_own_tags

    def attached(self, picture: Path, with_pair: bool) -> dict[Path, list[Path]]:
        """The companions that would leave with it, each with all the pictures that it belongs to.

        The RAW file of a JPEG, and the reverse, are among them only `with_pair`.
        """
        folder = self._folder_of(picture)
        pair = [name for name in folder.of[picture.name] if with_pair and name in folder.pictures]
        names = [*pair, *(name for each in (picture.name, *pair) for name in folder.attached[each])]
        return {
            path: [picture.with_name(owner) for owner in folder.owners[name]]
            for name in names
            if (path := picture.with_name(name)).is_file() and not path.is_symlink()
        }

    def _folder_of(self, picture: Path) -> FolderFiles:
        return self._folder(picture.parent, "" if is_picture_name(picture.name) else picture.name)


@dataclass(frozen=True)
class Preferences:
    """What the user has said: on the page, and through the folders that they prefer."""

    decisions: Decisions
    folders: tuple[str, ...] = ()

    def prefers(self, file: LocalFile) -> bool:
        return any(is_inside(file.location, folder) for folder in self.folders)

    def chosen_file(self, variant: Variant) -> LocalFile | None:
        """The file that was chosen as a keeper: by inode after a rename, or by id after a move."""
        if not (choices := self.decisions.keepers.get(variant.entry.hash)):
            return None
        inodes, ids = {each.inode for each in choices} - {0}, {each.file for each in choices}
        known = [file for file in variant.files if file.state.inode in inodes]
        known += [file for file in variant.files if file.entry.id in ids]
        return (known or variant.files)[0]


class Judged(NamedTuple):
    """A file, and the one whose presence makes it spare or suggested, if there is one."""

    file: LocalFile
    variant: Variant
    holder: "Judged | None" = None


@dataclass
class Adviser:
    """Judges the files of one cluster of suspects. It serves one thread."""

    comparer: Comparer
    companions: Companions
    preferences: Preferences

    def judge(self, variants: Sequence[Variant]) -> list[Judged]:
        """Every file of `variants`, which come best first. Only an earlier file can be a holder."""
        judged: list[Judged] = []
        unproven: list[list[Judged]] = []  # For each variant, its files that are not spare.
        for variant in variants:
            near = _ends(unproven, _NEAREST_VARIANTS)
            others, twins = [each for files in near for each in files], list[Judged]()
            for file in self.in_order(variant):
                this = Judged(file, variant)
                verdicts = [(self.advise(this, k).verdict, k) for k in (*others, *twins)]
                proof = next((k for verdict, k in verdicts if verdict == "spare"), None)
                better = (k for verdict, k in verdicts if verdict == "suggested" and not k.holder)
                judged.append(this._replace(holder=proof or next(better, None)))
                twins = twins if proof else _ends([*twins, judged[-1]], _NEAREST_FILES)
            unproven += [twins] if twins else []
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
        path, words = Path(file.location), map(str.lower, _WORD.findall(file.location))
        yield "your choice", file == self.preferences.chosen_file(variant)
        yield "in a folder of your own", package_of(file.location) is None
        yield "in the preferred folder", self.preferences.prefers(file)
        yield "has companion files", len(self.companions.files(path))
        yield "not named as a copy", -sum(word in _COPY_WORDS for word in words)
        yield "the oldest", -file.state.modified
        yield "the shortest name", -len(path.name)
        yield "the first to be put there", -file.state.changed

    def advise(self, this: Judged, kept: Judged) -> Advice:
        """What becomes of `this` if `kept` stays."""
        found = Advice("spare", "same bytes", "the same bytes")
        if this.variant is not kept.variant:
            comparison = self.comparer.comparison(kept.variant, this.variant)
            found = comparison.advice if comparison else Advice.review("a different picture")
        notes = [*self._reasons_to_stay(this, kept), *[found.note] * (found.verdict == "review")]
        if self._is_backup(this.file, kept.file):
            return Advice("review", "backup", "; ".join(["a backup on another drive", *notes]))
        notes = notes or self.companions.left_behind(
            Path(this.file.location), Path(kept.file.location)
        )
        return Advice.review(*notes) if notes else found

    def _is_backup(self, file: LocalFile, kept: LocalFile) -> bool:
        is_outranked = self.preferences.prefers(kept) and not self.preferences.prefers(file)
        return file.state.device != kept.state.device and not is_outranked

    def _reasons_to_stay(self, this: Judged, kept: Judged) -> Iterator[str]:
        file, preferences = this.file, self.preferences
        if package := package_of(file.location):
            yield f"a backup inside {Path(package).name}"
        elif package := package_of(kept.file.location):
            yield f"{Path(package).name} may drop its own copy"
        if file == preferences.chosen_file(this.variant):
            yield "you chose to keep it"
        if preferences.decisions.are_apart(file.entry.hash, kept.file.entry.hash):
            yield "you said that it is no copy"
        if preferences.prefers(file) and not preferences.prefers(kept.file):
            yield "in the preferred folder"


def _ends(some: list[T], count: int) -> list[T]:
    """The first `count`, and the last `count` of the others."""
    return some[:count] + some[max(count, len(some) - count) :]
