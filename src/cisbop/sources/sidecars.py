"""Finding the files beside a picture that describe it: XMP, and Google Takeout's JSON."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from cisbop.decoding.formats import TAKEOUT_LENGTH, is_named_as_picture
from cisbop.sources.listing import ListedFile
from cisbop.sources.locations import name_of

SUFFIXES = (".xmp", ".json")

# The word for "edited" is in the language of the account.
_TAKEOUT_COPY = re.compile(r"(?=[-(])(?:-[^-\d().]+)?(\(\d+\))?(\.\w+)\Z")


def sidecar_names(name: str) -> list[str]:
    """The names that the sidecars of a picture called `name` may have."""
    if not is_named_as_picture(name):
        return []
    names = [f"{name.rpartition('.')[0]}.xmp", f"{name}.xmp", *_takeout_names(name, "")]
    # Takeout describes IMG-edited.jpg in IMG.jpg.json, and IMG(1).jpg in IMG.jpg(1).json.
    if copy := _TAKEOUT_COPY.search(name):
        names += _takeout_names(name[: copy.start()] + copy[2], copy[1] or "")
    return [*dict.fromkeys(names)]


def _takeout_names(name: str, number: str) -> list[str]:
    stems = [name, f"{name}.supplemental-metadata"]
    stems += [stem[:TAKEOUT_LENGTH] for stem in stems if len(stem) > TAKEOUT_LENGTH]
    return [f"{stem}{number}.json" for stem in stems]


def by_name(named: Iterable[tuple[str, ListedFile]]) -> dict[str, ListedFile]:
    """The possible sidecars in one folder, given with their names, by their name in lower case."""
    return {name.lower(): file for name, file in sorted(named)}


def attach(file: ListedFile, name: str, candidates: Mapping[str, ListedFile]) -> ListedFile:
    """The file called `name`, with its sidecars and with their state added to its stamp."""
    found = [candidates[each] for each in sidecar_names(name.lower()) if each in candidates]
    if not found:
        return file
    states = "".join(f"\t{each.size}\t{each.stamp}" for each in found)
    locations = tuple(each.location for each in found)
    return ListedFile(file.location, file.size, file.stamp and file.stamp + states, locations)


def attach_all(files: Sequence[ListedFile], others: Iterable[ListedFile] = ()) -> list[ListedFile]:
    """Each of a server's `files` with the sidecars that it has among them, or among `others`."""
    folders = defaultdict(list)
    for file in (*files, *others):
        if file.location.lower().endswith(SUFFIXES):
            folders[_folder(file)].append((name_of(file.location), file))
    candidates = {folder: by_name(named) for folder, named in folders.items()}
    return [
        attach(file, name_of(file.location), near)
        if (near := candidates.get(_folder(file)))
        else file
        for file in files
    ]


def own_stamp(stamp: str) -> str:
    """The part of a stamp that stands for the picture file itself."""
    return stamp.partition("\t")[0]


def _folder(file: ListedFile) -> str:
    return file.location.rpartition("/")[0]
