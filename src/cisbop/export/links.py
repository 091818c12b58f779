"""A folder of links to some pictures, which other programs can open as an album."""

import json
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from cisbop.errors import CisbopError
from cisbop.files import write_file

_RECORD = ".cisbop-links"
_LONGEST_STEM = 200  # Bytes. With a number and a suffix, a name stays within the usual 255.


def link_to(folder: str | os.PathLike[str], locations: Iterable[str]) -> int:
    """Fill `folder` with symbolic links whose names sort in the order given. Returns their number.

    It replaces the links that an earlier call made there, and touches nothing else. A location
    that is no file on this machine, such as a URL or an item, gets no link.
    """
    folder, ordered = Path(folder).expanduser(), list(locations)
    digits = max(3, len(str(len(ordered))))
    wanted = {
        f"{rank:0{digits}}-{_name(location)}": location
        for rank, location in enumerate(ordered, 1)
        if PurePath(location).is_absolute()
    }
    folder.mkdir(parents=True, exist_ok=True)
    _register(folder.resolve())
    ours = _own_links(folder)
    for name in wanted.keys() - ours.keys():
        if os.path.lexists(folder / name):
            raise CisbopError(f"{folder / name} is in the way: move it, or name another folder")
    # The record names old and new links throughout, so that an interruption disowns none.
    _write_record(folder, [*ours.items(), *wanted.items()])
    for name in ours:
        (folder / name).unlink()
    for name, location in wanted.items():
        (folder / name).symlink_to(location)
    _write_record(folder, wanted.items())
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
    return link.with_name(f"{link.name.partition('-')[0]}-{_name(location)}")


def redirect(link: Path, old: str, new: str) -> None:
    """Make one of an album's links lead to `new`, if it still leads to `old`."""
    ours, target = _own_links(link.parent), renamed(link, new)
    if ours.get(link.name) == old:
        _write_record(link.parent, [*ours.items(), (target.name, new)])
        if target == link:
            link.unlink()
        target.symlink_to(new)
        if target != link:
            link.unlink()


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


def _name(location: str) -> str:
    path = PurePath(location)
    stem = path.stem
    while len(os.fsencode(stem)) > _LONGEST_STEM:
        stem = stem[:-1]
    return stem + path.suffix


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
