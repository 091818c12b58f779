"""What belongs to a picture without being in it: sidecars, a paired video or RAW file, and tags."""

import bisect
import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from cisbop.decoding.formats import RAW_SUFFIXES, is_named_as_picture
from cisbop.duplicates.extras import Extra
from cisbop.sources.listing import RESOURCE_FORK
from cisbop.sources.sidecars import sidecar_names

# Picasa and Capture One keep the edits of a whole folder in one place.
_FOR_THE_FOLDER = (".picasa.ini", "picasa.ini", "captureone")
_MASTERS = (*RAW_SUFFIXES, ".psd")
_LISTINGS_HELD = 16


class _FolderListing(NamedTuple):
    names: list[tuple[str, str]]
    """Each name in lower case, and as it is spelled, in order."""
    expires: float


class Companions:
    """Looks beside pictures. A folder is listed again as often as a tenth of the time allows."""

    def __init__(self) -> None:
        self._listings: dict[Path, _FolderListing] = {}

    def files(self, picture: Path) -> list[Path]:
        """The files beside `picture` that are named after it, other than its own exports."""
        name, stem = picture.name.lower(), picture.stem.lower()
        # An iPhone describes the edits of IMG_1234 in IMG_1234.AAE or IMG_O1234.AAE.
        stems = {stem, re.sub(r"^img_(?=\d)", "img_o", stem)}
        found = {each for stem in stems for each in self._starting(picture.parent, f"{stem}.")}
        for other in (*sidecar_names(name), RESOURCE_FORK + name, *_FOR_THE_FOLDER):
            found.update(
                p for p in self._starting(picture.parent, other) if p.name.lower() == other
            )
        return sorted(
            path
            for path in found - {picture}
            if os.path.lexists(path)
            and (path.name.lower().endswith(_MASTERS) or not _is_picture(path))
        )

    def extras(self, picture: Path) -> frozenset[Extra]:
        """The content of its companion files, and its extended attributes."""
        files = {Extra(f"{path.name} beside it", _digest(path)) for path in self.files(picture)}
        return frozenset({*files, *_attributes(picture)})

    def orphans(self, picture: Path) -> list[Path]:
        """Those of its companions that are named after no picture that is still in the folder."""
        stem = picture.stem.lower() + "."
        return [
            path
            for path in self.files(picture)
            if path.name.lower().startswith(stem) and path.is_file() and not path.is_symlink()
            if not _is_picture(path) and not self._has_owner(path)
        ]

    def _has_owner(self, companion: Path) -> bool:
        # The start is short enough for IMG-edited.jpg and IMG(1).jpg, which share IMG's sidecars.
        name = companion.name.lower()
        return any(
            name.startswith(path.stem.lower() + ".") or name in sidecar_names(path.name.lower())
            for path in self._starting(companion.parent, name.partition(".")[0])
            if _is_picture(path) and path.exists()
        )

    def _starting(self, folder: Path, start: str) -> Iterator[Path]:
        """The files whose names, in lower case, begin with `start`."""
        names = self._names(folder)
        rest = (names[index] for index in range(bisect.bisect(names, (start,)), len(names)))
        return (folder / name for _, name in takewhile(lambda n: n[0].startswith(start), rest))

    def _names(self, folder: Path) -> list[tuple[str, str]]:
        listing, began = self._listings.get(folder), time.monotonic()
        if listing is None or began >= listing.expires:
            names = sorted((name.lower(), name) for name in os.listdir(folder))  # noqa: PTH208
            listing = _FolderListing(names, began + 10 * (time.monotonic() - began))
            recent = islice(reversed(self._listings.items()), _LISTINGS_HELD)
            self._listings = dict(reversed(list(recent))) | {folder: listing}
        return listing.names


def lacking(held: frozenset[Extra], by: frozenset[Extra]) -> list[str]:
    """The labels of those extras in `held` that `by` does not have, under whatever label."""
    digests = {extra.digest for extra in by}
    return sorted({extra.label for extra in held if extra.digest not in digests})


def _is_picture(path: Path) -> bool:
    return is_named_as_picture(path.name) and not path.name.startswith(RESOURCE_FORK)


def _digest(path: Path) -> bytes:
    """A folder, a link, or a file that cannot be read, equals only itself."""
    with suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
    return os.fsencode(path)


def _attributes(picture: Path) -> Iterator[Extra]:
    """Linux file managers keep tags and ratings there. Python reads them on no other system."""
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(picture):
                if name.startswith("user."):
                    yield Extra.of("tags in the file system", name, os.getxattr(picture, name))
