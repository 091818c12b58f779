"""A folder of links to some pictures, which other programs can open as an album.

A picture's sidecars are linked beside it. Those that an editor has written there follow it from
one number to the next, and wait in a subfolder while it is not in the album.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePath

from cisbop.export.names import Stems, numbered, stem_and_suffix
from cisbop.files import write_file
from cisbop.sources.companions import FolderFiles

_RECORD = ".cisbop-links"
_EARLIER = "earlier edits"


def link_to(folder: str | os.PathLike[str], locations: Iterable[str]) -> int:
    """Fill `folder` with symbolic links whose names sort in the order given. Returns their number.

    It replaces the links that an earlier call made there, and overwrites nothing else. A location
    that is no file on this machine, such as a URL or an item, gets no link.
    """
    folder, ordered = Path(folder).expanduser(), list(locations)
    digits = max(3, len(str(len(ordered))))
    wanted = {
        f"{rank:0{digits}}": location
        for rank, location in enumerate(ordered, 1)
        if PurePath(location).is_absolute()
    }
    folder.mkdir(parents=True, exist_ok=True)
    _register(folder.resolve())
    _replace(folder, _own_links(folder), wanted)
    return len(wanted)


def album_links() -> dict[str, list[Path]]:
    """The links that `link_to` has made for this user, by the location that each leads to."""
    found = defaultdict(list)
    for folder in _albums():
        with suppress(OSError):
            for name, location in _own_links(folder).items():
                found[location].append(folder / name)
    return dict(found)


def renamed(link: Path, location: str) -> Path:
    """What a link is called once it leads to `location`. It keeps its number."""
    return link.with_name("".join(_name(_number(link.name), location)))


def redirect(link: Path, old: str, new: str) -> None:
    """Make one of an album's links lead to `new`, if it still leads to `old`.

    That is the same picture, so the edits that were made in the album stay with the link.
    """
    ours, number = _own_links(link.parent), _number(link.name)
    same_place = {name: target for name, target in ours.items() if _number(name) == number}
    if old in same_place.values():
        _replace(link.parent, same_place, {number: new}, heir=new)


def _replace(
    folder: Path, old: Mapping[str, str], wanted: Mapping[str, str], heir: str | None = None
) -> None:
    """Put links to the `wanted` pictures, given by their numbers, in place of the `old` links."""
    here, ours = FolderFiles(folder), _own_links(folder)
    for name, location in old.items():
        for ending, sidecar in here.sidecars(name).items():
            if sidecar not in ours:
                _put_by(folder / sidecar, _edits_of(folder, heir or location), ending)
    for name in old:
        (folder / name).unlink()
    stems, listed = Stems(path.name for path in folder.iterdir()), cache(FolderFiles)
    links, edits = dict[str, str](), dict[Path, str]()
    for number, location in wanted.items():
        stem, suffix = _name(number, location)
        stem, picture = stems.free(stem), Path(location)
        links[stem + suffix] = location
        with suppress(OSError):  # Its drive may be away.
            for ending, sidecar in listed(picture.parent).sidecars(picture.name).items():
                links[stem + ending] = str(picture.with_name(sidecar))
        for edit in _edits_of(folder, location).glob("edit*"):
            edits[edit] = name = stem + edit.name.removeprefix("edit")
            links.pop(name, None)
    # The record names the new links before they exist, so that an interruption disowns none.
    _write_record(folder, [*_own_links(folder).items(), *links.items()])
    for name, target in links.items():
        (folder / name).symlink_to(target)
    for edit, name in edits.items():
        edit.rename(folder / name)
        with suppress(OSError):
            edit.parent.rmdir()
            edit.parent.parent.rmdir()


def _edits_of(folder: Path, location: str) -> Path:
    """Where the sidecars that were written in an album wait for their picture."""
    digest = hashlib.sha256(os.fsencode(location)).hexdigest()[:8]
    return folder / _EARLIER / f"{''.join(stem_and_suffix(PurePath(location).name))} {digest}"


def _put_by(sidecar: Path, holder: Path, ending: str) -> None:
    holder.mkdir(parents=True, exist_ok=True)
    names = (holder / f"{stem}{ending}" for stem in numbered("edit"))
    sidecar.rename(next(name for name in names if not os.path.lexists(name)))


def _list_of_albums() -> Path:
    """One for the user, since an album belongs to no library."""
    from platformdirs import user_data_path

    return user_data_path("cisbop", appauthor=False) / "albums.json"


def _albums() -> list[Path]:
    with suppress(OSError, ValueError, TypeError):
        return [*map(Path, json.loads(_list_of_albums().read_bytes()))]
    return []


def _register(folder: Path) -> None:
    """A user without a home to write to still gets the links."""
    if folder not in (albums := _albums()):
        with suppress(OSError):
            _list_of_albums().parent.mkdir(parents=True, exist_ok=True)
            write_file(_list_of_albums(), json.dumps([*map(str, albums), str(folder)]).encode())


def _name(number: str, location: str) -> tuple[str, str]:
    return stem_and_suffix(f"{number}-{PurePath(location).name}")


def _number(name: str) -> str:
    return name.partition("-")[0]


def _own_links(folder: Path) -> dict[str, str]:
    """The recorded links that are still links to the same pictures."""
    try:
        recorded = {(name, target) for name, target in json.loads((folder / _RECORD).read_bytes())}
    except (FileNotFoundError, ValueError, TypeError):
        return {}
    links = ((path.name, _target(path)) for path in folder.iterdir() if path.is_symlink())
    return dict(link for link in links if link in recorded)


def _target(link: Path) -> str:
    return str(link.readlink()).removeprefix("\\\\?\\")  # Windows adds this prefix.


def _write_record(folder: Path, links: Iterable[tuple[str, str]]) -> None:
    write_file(folder / _RECORD, json.dumps(list(links)).encode())
