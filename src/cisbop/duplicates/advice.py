"""Which files can go with nothing lost, and which look as if they could.

A file's *companions* belong to a picture without being in it: sidecars, a paired video or RAW file,
and tags. Any file whose name starts with a picture's stem counts, unless it fits another better.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from cisbop.decoding.formats import RAW_SUFFIXES, is_named_as_picture
from cisbop.duplicates.comparison import Advice
from cisbop.duplicates.evidence import Comparer
from cisbop.duplicates.local_files import Digests, LocalFile, Variant, read_attributes
from cisbop.sources.listing import RESOURCE_FORK, package_of
from cisbop.sources.locations import is_inside
from cisbop.sources.sidecars import sidecar_names
from cisbop.store.decisions import Decisions

# Picasa and Capture One keep the edits of a whole folder in one place.
_FOR_THE_FOLDER = (".picasa.ini", "picasa.ini", "captureone")
# Up to its number, a phone's RAW file is named as its JPEG is.
_SHOT = re.compile(r".*?\d(?=\.[a-z])|.*\d{3}")
# darktable numbers a picture's versions, and an iPhone marks its edits with an E or an O.
_ALIASES = {
    r"_\d\d(?=\.\w+\.xmp$)": "",
    r"^img_[eo](?=\d)": "img_",
    r"^img_o?(?=\d.*aae$)": "img_e",
}
# To bound the time, each file is compared with the best few variants and the few just before it.
_NEAREST = 2
_COPY_WORDS = {"backup", "backups", "copy", "copies", "kopie", "copie", "copia"}
_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


class Companions:
    """Looks beside pictures. Each folder is listed once."""

    def __init__(self, digests: Digests) -> None:
        self._digest, self._folder = digests.of_companion, cache(_Folder)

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

    def _folder_of(self, picture: Path) -> "_Folder":
        return self._folder(picture.parent, "" if _is_picture(picture.name) else picture.name)


class _Folder:
    """Which of a folder's files belong to which pictures. `also` is a picture without a suffix."""

    def __init__(self, path: Path, also: str) -> None:
        with os.scandir(path) as listing:
            is_folder = {each.name: each.is_dir() for each in listing}
        names = sorted(name for name in is_folder if not is_folder[name])
        self.shared = [name for name in is_folder if _key(name) in _FOR_THE_FOLDER]
        self.pictures = {name for name in names if _is_picture(name) or name == also}
        self.of, self.attached, self.owners = (defaultdict[str, list[str]](list) for _ in range(3))
        self._by_stem, self._by_sidecar, by_shot = (
            defaultdict[str, list[str]](list) for _ in range(3)
        )
        for name in sorted(self.pictures):
            self._by_stem[_stem(name)].append(name)
            by_shot[_shot(name)].append(name)
            for sidecar in sidecar_names(_key(name)):
                self._by_sidecar[sidecar].append(name)
        for name in names:
            if name not in self.pictures:
                for key in {_key(name), *(re.sub(a, b, _key(name)) for a, b in _ALIASES.items())}:
                    self._add_companion(name, key)
            elif _is_master(name):
                near = {*by_shot[_shot(name)], *(p for _, p in self._starting(_key(name)))}
                self._add_pair(name, sorted(p for p in near if not _is_master(p)))

    def _add_pair(self, master: str, near: list[str]) -> None:
        own = _stem(master)
        fits = {p: own.startswith(_stem(p)) * len(_stem(p)) for p in near}
        for picture in _best(fits):
            self._link(master, picture)
            self._link(picture, master)

    def _add_companion(self, name: str, key: str) -> None:
        # IMG_1.CR2.xmp is not for IMG_1.JPG, and IMG_1 copy.xmp is rather for IMG_1 copy.jpg.
        types = {suffix for suffix in Path(key).suffixes if is_named_as_picture(suffix)}
        fits = {p: (types <= {Path(_key(p)).suffix}, end) for end, p in self._starting(key)}
        for owner in {*_best(fits), *self._by_sidecar.get(key, ())}:
            self._link(name, owner)
            if key in self._by_sidecar or not key.removeprefix(_stem(owner))[:1].isalnum():
                self.attached[owner].append(name)

    def _link(self, companion: str, owner: str) -> None:
        if owner not in self.owners[companion]:
            self.owners[companion].append(owner)
            self.of[owner].append(companion)

    def _starting(self, key: str) -> Iterator[tuple[int, str]]:
        """The pictures whose stems start `key`, and where they end. IMG_12 is not IMG_1."""
        for end in range(1, len(key) + 1):
            if key[:end] in self._by_stem and not re.match(r"\d\d", key[end - 1 :]):
                yield from ((end, picture) for picture in self._by_stem[key[:end]])


def _best(fits: Mapping[str, Any]) -> list[str]:
    return [name for name, fit in fits.items() if fit == max(fits.values())]


def _is_master(name: str) -> bool:
    return name.lower().endswith((*RAW_SUFFIXES, ".psd"))


def _is_picture(name: str) -> bool:
    return is_named_as_picture(name) and not name.startswith(RESOURCE_FORK)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().removeprefix(RESOURCE_FORK)


def _stem(name: str) -> str:
    return Path(_key(name)).stem


def _shot(name: str) -> str:
    return found[0] if (found := _SHOT.match(_stem(name))) else _stem(name)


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
            near = unproven[:_NEAREST] + unproven[_NEAREST:][-_NEAREST:]
            others, twins = [each for files in near for each in files], list[Judged]()
            for file in self.in_order(variant):
                this = Judged(file, variant)
                verdicts = [(self.advise(this, k).verdict, k) for k in (*others, *twins)]
                proof = next((k for verdict, k in verdicts if verdict == "spare"), None)
                better = (k for verdict, k in verdicts if verdict == "suggested" and not k.holder)
                judged.append(this._replace(holder=proof or next(better, None)))
                twins += [] if proof else judged[-1:]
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
