"""Which of a local folder's files belong to which picture.

A file's *companions* belong to a picture without being in it: sidecars, and a paired video or RAW
file. Any file whose name starts with a picture's stem counts, unless it fits another better.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cisbop.decoding.formats import RAW_SUFFIXES, is_named_as_picture
from cisbop.sources import sidecars
from cisbop.sources.listing import RESOURCE_FORK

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
# Beside those that are read: RawTherapee's, DxO's, Apple's, ON1's, Adobe's and ART's edits.
_SIDECAR_SUFFIXES = (*sidecars.SUFFIXES, ".pp3", ".dop", ".aae", ".on1", ".acr", ".arp")
_ENDING = re.compile(r"(_\d\d)?\.[a-z0-9.-]+")


class FolderFiles:
    """Which of a folder's files belong to which pictures. `also` is a picture without a suffix."""

    def __init__(self, path: Path, also: str = "") -> None:
        with os.scandir(path) as listing:
            is_folder = {each.name: each.is_dir() for each in listing}
        names = sorted(name for name in is_folder if not is_folder[name])
        self.shared = [name for name in is_folder if _key(name) in _FOR_THE_FOLDER]
        self.pictures = {name for name in names if is_picture_name(name) or name == also}
        self.of, self.attached, self.owners = (defaultdict[str, list[str]](list) for _ in range(3))
        self._by_stem, self._by_sidecar, by_shot = (
            defaultdict[str, list[str]](list) for _ in range(3)
        )
        for name in sorted(self.pictures):
            self._by_stem[_stem(name)].append(name)
            by_shot[_shot(name)].append(name)
            for sidecar in sidecars.sidecar_names(_key(name)):
                self._by_sidecar[sidecar].append(name)
        for name in names:
            if name not in self.pictures:
                for key in {_key(name), *(re.sub(a, b, _key(name)) for a, b in _ALIASES.items())}:
                    self._add_companion(name, key)
            elif _is_master(name):
                near = {*by_shot[_shot(name)], *(p for _, p in self._starting(_key(name)))}
                self._add_pair(name, sorted(p for p in near if not _is_master(p)))

    def sidecars(self, picture: str) -> dict[str, str]:
        """The names of the files with its details and edits, by what follows its stem in them."""
        found: dict[str, str] = {}
        for name in self.attached[picture]:
            if name.lower().endswith(_SIDECAR_SUFFIXES) and not name.startswith(RESOURCE_FORK):
                ending = _ENDING.fullmatch(_key(name).removeprefix(_stem(picture)))
                if ending:
                    found.setdefault(name[-len(ending[0]) :], name)
                elif picture in self._by_sidecar.get(_key(name), ()):
                    found.setdefault(Path(picture).suffix + Path(name).suffix, name)
        return found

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


def is_picture_name(name: str) -> bool:
    return is_named_as_picture(name) and not name.startswith(RESOURCE_FORK)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower().removeprefix(RESOURCE_FORK)


def _stem(name: str) -> str:
    return Path(_key(name)).stem


def _shot(name: str) -> str:
    return found[0] if (found := _SHOT.match(_stem(name))) else _stem(name)


def count_sidecars(location: str) -> int:
    """Those under the usual names. It is quicker than listing a large folder."""
    stems = {location, location.rpartition(".")[0]}
    return sum(os.access(stem + suffix, os.R_OK) for stem in stems for suffix in _SIDECAR_SUFFIXES)
