"""Finding the files beside a picture that describe it: XMP, and Google Takeout's JSON."""

import re
from collections.abc import Iterable, Mapping, Sequence

from cisbop.decoding.formats import is_named_as_picture
from cisbop.sources.listing import ListedFile
from cisbop.sources.locations import name_of, separator

SUFFIXES = (".xmp", ".json")

_TAKEOUT_LENGTH = 46  # Takeout cuts a name to this length, and then adds any number and ".json".
_TAKEOUT_COPY = re.compile(r"(.*?)(?:-edited)?(\(\d+\))?(\.[^.]*)", re.IGNORECASE | re.DOTALL)


def sidecar_names(name: str) -> list[str]:
    """The names that the sidecars of a picture called `name` may have."""
    if not is_named_as_picture(name):
        return []
    names = [f"{name.rpartition('.')[0]}.xmp", f"{name}.xmp", *_takeout_names(name, "")]
    # Takeout describes IMG-edited.jpg in IMG.jpg.json, and IMG(1).jpg in IMG.jpg(1).json.
    if (copy := _TAKEOUT_COPY.fullmatch(name)) and copy[1] + copy[3] != name:
        names += _takeout_names(copy[1] + copy[3], copy[2] or "")
    return list(dict.fromkeys(names))


def _takeout_names(name: str, number: str) -> list[str]:
    stems = (name, f"{name}.supplemental-metadata")
    return [f"{each}{number}.json" for stem in stems for each in (stem, stem[:_TAKEOUT_LENGTH])]


def by_location(files: Iterable[ListedFile]) -> dict[tuple[str, str], ListedFile]:
    """Those of `files` that may be sidecars, by their folder and their name in lower case."""
    found = {}
    for file in sorted(file for file in files if file.location.lower().endswith(SUFFIXES)):
        found[_folder(file.location), name_of(file.location).lower()] = file
    return found


def attach(file: ListedFile, candidates: Mapping[tuple[str, str], ListedFile]) -> ListedFile:
    """`file` with its sidecars among `candidates`, and with their state added to its stamp."""
    folder, names = _folder(file.location), sidecar_names(name_of(file.location).lower())
    found = [candidates[folder, name] for name in names if (folder, name) in candidates]
    if not found:
        return file
    states = "".join(f"\t{each.size}\t{each.stamp}" for each in found)
    locations = tuple(each.location for each in found)
    return ListedFile(file.location, file.size, file.stamp and file.stamp + states, locations)


def attach_all(files: Sequence[ListedFile], others: Iterable[ListedFile] = ()) -> list[ListedFile]:
    """Each of `files` with the sidecars that it has among them, or among `others`."""
    candidates = by_location([*files, *others])
    return [attach(file, candidates) for file in files] if candidates else list(files)


def own_stamp(stamp: str) -> str:
    """The part of a stamp that stands for the picture file itself."""
    return stamp.partition("\t")[0]


def _folder(location: str) -> str:
    return location.rpartition(separator(location))[0]
