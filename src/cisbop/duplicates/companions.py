"""What belongs to a picture without being in it: sidecars, a paired video or RAW file, and tags.

Any file whose name starts with a picture's stem counts, unless it fits another picture better.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

from cisbop.decoding.formats import RAW_SUFFIXES, is_named_as_picture
from cisbop.duplicates.local_files import Digests
from cisbop.sources.attributes import read_attributes
from cisbop.sources.listing import RESOURCE_FORK
from cisbop.sources.sidecars import sidecar_names

# Picasa and Capture One keep the edits of a whole folder in one place.
_FOR_THE_FOLDER = (".picasa.ini", "picasa.ini", "captureone")
_MASTERS = (*RAW_SUFFIXES, ".psd")
_IPHONE = re.compile(r"^img_e?(\d.*)\.\w+$")
_ENDINGS = re.compile(r"(?<=.)\.[a-z].*", re.DOTALL)  # Such as .RAW-01.COVER.jpg


class Companions:
    """Looks beside pictures. Each folder is listed once."""

    def __init__(self, digests: Digests) -> None:
        self._digest, self._folder = digests.of_companion, cache(_Folder)

    def files(self, picture: Path) -> list[Path]:
        folder = self._folder_of(picture)
        return [picture.with_name(name) for name in (*folder.of[picture.name], *folder.shared)]

    def lacking(self, picture: Path, kept: Path, gone: Collection[Path] = ()) -> list[str]:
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
        pair = [name for name in folder.of[picture.name] if name in folder.pictures]
        shot = [picture.name, *(n for n in pair if with_pair and _base(n) == _base(picture.name))]
        names = [*shot[1:], *(name for each in shot for name in folder.attached[each])]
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
        self._by_stem, self._by_sidecar = defaultdict(list), defaultdict(list)
        for name in sorted(self.pictures):
            for stem in {Path(_key(name)).stem, _base(name)}:
                self._by_stem[stem].append(name)
            # An iPhone describes the edits of IMG_1234 and IMG_E1234 in IMG_O1234.AAE too.
            edits = [_IPHONE.sub(rf"img_{o}\1.aae", _key(name)) for o in ("", "o")]
            for sidecar in (*sidecar_names(_key(name)), *edits):
                self._by_sidecar[sidecar].append(name)
        for name in names:
            (self._add_pairs if name in self.pictures else self._add_companion)(name)

    def _add_pairs(self, picture: str) -> None:
        for _, other in self._starting(picture):
            if _key(picture).endswith(_MASTERS) != _key(other).endswith(_MASTERS):
                self._link(picture, other)
                self._link(other, picture)

    def _add_companion(self, name: str) -> None:
        key = _key(name)
        # IMG_1.CR2.xmp is not for IMG_1.JPG, and IMG_1 copy.xmp is rather for IMG_1 copy.jpg.
        types = {suffix for suffix in Path(key).suffixes if is_named_as_picture(suffix)}
        fits = [
            ((types <= {Path(_key(p)).suffix}, len(stem)), p) for stem, p in self._starting(name)
        ]
        best = max((fit for fit, _ in fits), default=(False, len(key)))
        is_attached = not key[best[1] :][:1].isalnum()
        for owner in {*(p for fit, p in fits if fit == best), *self._by_sidecar.get(key, ())}:
            self._link(name, owner)
            if is_attached or key in self._by_sidecar:
                self.attached[owner].append(name)

    def _link(self, companion: str, owner: str) -> None:
        if owner not in self.owners[companion]:
            self.owners[companion].append(owner)
            self.of[owner].append(companion)

    def _starting(self, name: str) -> Iterator[tuple[str, str]]:
        """The pictures whose stems start `name`. IMG_12 is another number than IMG_1."""
        key = _key(name)
        for end in range(1, len(key) + 1):
            if key[:end] in self._by_stem and not re.match(r"\d\d", key[end - 1 :]):
                yield from ((key[:end], picture) for picture in self._by_stem[key[:end]])


def _is_picture(name: str) -> bool:
    return is_named_as_picture(name) and not name.startswith(RESOURCE_FORK)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().removeprefix(RESOURCE_FORK)


def _base(name: str) -> str:
    return _ENDINGS.sub("", _key(name))
