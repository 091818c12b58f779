"""The folders in which photo managers keep their originals, previews and caches."""

import glob
import os
import re

# Apple Photos, iPhoto, Aperture and Capture One keep the originals in one folder of the package.
_WITH_ORIGINALS = r"\.(?:photoslibrary|(?:migrated)?(?:photo|ap)library|cocatalog)"
_PACKAGE = re.compile(rf"(?:{_WITH_ORIGINALS}|\.lrlibrary|\.lrdata)(?=[/\\])", re.IGNORECASE)
_CACHE = re.compile(
    rf"""(?:
        {_WITH_ORIGINALS}/(?!(?:originals|masters)\Z)[^/]+
        | \.lrlibrary/[^/]+/(?!originals\Z)[^/]+  # Lightroom, with a folder for each account
        | \.lrdata | \.lrcat-data                 # Lightroom Classic
        | /captureone/cache                       # A Capture One session
    )\Z""",
    re.IGNORECASE | re.VERBOSE,
)


def package_of(location: str) -> str | None:
    """The photo manager's package that `location` lies in. Only that program may move its files."""
    if found := _PACKAGE.search(location):
        return location[: found.end()]
    folder, is_inside, _ = location.partition(f"{os.sep}Originals{os.sep}")
    return folder if is_inside and _is_plain_catalog(folder) else None


def is_cache(folder: str) -> bool:
    """Whether a folder holds a photo manager's previews or caches, and none of its originals."""
    parent, _, name = (path := folder.replace(os.sep, "/")).rpartition("/")
    return bool(_CACHE.search(path)) or (name == "Cache" and _is_plain_catalog(parent))


def _is_plain_catalog(folder: str) -> bool:
    """On Windows, a Capture One catalog is an ordinary folder that holds its database."""
    return bool(glob.glob("*.cocatalogdb", root_dir=folder))  # noqa: PTH207 (it may be a URL)
