"""Taking pictures out of a library, as originals or JPEGs: into a folder, or as a ZIP archive."""

import io
import os
import time
import zipfile
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeAlias

from cisbop import sources
from cisbop.decoding.formats import is_named_as_picture
from cisbop.decoding.resizing import preview
from cisbop.descriptors import read_unchanged
from cisbop.errors import CisbopError, QueryError
from cisbop.export.names import Stems, numbered, stem_and_suffix
from cisbop.library.previews import original_address
from cisbop.query.fields import Entry
from cisbop.sources.companions import FolderFiles
from cisbop.sources.locations import Location, is_item
from cisbop.store.summary import Skipped
from cisbop.text import printable
from cisbop.workers.batches import examine_files
from cisbop.workers.pool import OnProgress

LEFT_OUT = "NOT INCLUDED.txt"
_NO_ORIGINAL = "the library keeps no original of an item: ask for a JPEG"
_EARLIEST, _LATEST = (1980, 1, 1, 0, 0, 0), (2107, 1, 1, 0, 0, 0)  # The dates that ZIP can hold.


class File(NamedTuple):
    """`ending` is what follows the picture's stem in its name."""

    ending: str
    data: bytes
    modified: float


class Taken(NamedTuple):
    """A picture's file, and after it its sidecars. A RAW file and its JPEG are one `shot`."""

    stem: str
    shot: object
    files: list[File]


class Copied(NamedTuple):
    """The files of the pictures that are now in the folder, and the pictures that are not."""

    files: list[Path]
    skipped: list[Skipped]


Taking: TypeAlias = Generator[Taken | Skipped, None, None]


def take(entries: Sequence[Entry], size: int | None, library: Path | None) -> Taking:
    """The files of one picture at a time: its original, or a JPEG whose long side is `size`.

    `library` is the folder that holds the items' reduced copies, if it is on this machine.
    """
    if size is None:
        listed = lru_cache(16)(FolderFiles)
        return (_original(entry, listed) for entry in entries)
    if size < 1:
        raise QueryError("a size is a number of pixels, 1 or more")
    return _jpegs(entries, size, library)


def out_of_reach(entry: Entry, size: int | None) -> str | None:
    """Why a picture cannot be taken, as far as that shows without reading it."""
    if is_item(entry.location):
        return None if size else _NO_ORIGINAL
    is_away = sources.is_local(entry.location) and not os.access(entry.location, os.R_OK)
    return "it is offline, or has gone" if is_away else None


def _original(entry: Entry, listed: Callable[[Path], FolderFiles]) -> Taken | Skipped:
    if reason := out_of_reach(entry, None):
        return Skipped(entry.location, reason)
    stem, suffix = stem_and_suffix(sources.name_of(entry.location))
    try:
        data = read_unchanged(entry.location, entry.hash)
        if not sources.is_local(entry.location):
            return Taken(stem, entry.id, [File(suffix, data, time.time())])
        path = Path(entry.location)
        files = [File(suffix, data, path.stat().st_mtime)]
        for ending, name in listed(path.parent).sidecars(path.name).items():
            if (sidecar := path.with_name(name)).is_file():
                files.append(File(ending, sidecar.read_bytes(), sidecar.stat().st_mtime))
    except (CisbopError, OSError) as error:
        return Skipped(entry.location, str(error).removeprefix(entry.location).lstrip(": "))
    return Taken(stem, (path.parent, path.stem), files)


def _jpegs(entries: Sequence[Entry], size: int, library: Path | None) -> Taking:
    addresses = [original_address(library, each) if library else each.location for each in entries]
    shrink = partial(preview, long_side=size)
    with examine_files(addresses, measure=shrink, workers_pay_from=1) as findings:
        for entry, found in zip(entries, findings, strict=True):
            if entry.key and not library:
                yield Skipped(entry.location, "an item's picture is only in its own library")
            elif found.problem:
                yield Skipped(entry.location, out_of_reach(entry, size) or found.problem)
            elif found.hash != entry.hash and not entry.key:
                yield Skipped(
                    entry.location, "has changed since it was indexed: run `cisbop index`"
                )
            else:
                name = entry.key or sources.name_of(entry.location)
                # In a key such as shoe.red, what follows the dot is no file's type.
                stem, _ = stem_and_suffix(name if is_named_as_picture(name) else f"{name}.jpg")
                yield Taken(stem, entry.id, [File(".jpg", found.measured, time.time())])


class _Naming:
    """Gives each picture the first stem under which no other's file would pass for one of its own.

    `holds(name, data)` says whether a file that was there before has this content.
    """

    def __init__(
        self, names: Iterable[str], holds: Callable[[str, bytes], bool] = lambda *_: False
    ) -> None:
        self._stems, self._holds = Stems(names), holds
        self._of_shot: dict[object, str] = {}
        self._given: set[str] = set()

    def name(self, picture: Taken) -> dict[str, File]:
        """Its files by their new names, less a sidecar that came with the other of its pair."""
        suits = partial(self._suits, picture)
        stem = self._of_shot[picture.shot] = next(filter(suits, numbered(picture.stem)))
        named = {stem + file.ending: file for file in picture.files}
        named = {name: file for name, file in named.items() if name.casefold() not in self._given}
        for name in named:
            self._given.add(name.casefold())
            self._stems.add(name)
        return named

    def _suits(self, picture: Taken, stem: str) -> bool:
        (name, data), *sidecars = ((stem + file.ending, file.data) for file in picture.files)
        if name.casefold() in self._given:
            return False
        if stem == self._of_shot.get(picture.shot) and name not in self._stems:
            return True
        if self._holds(name, data):
            return all(at not in self._stems or self._holds(at, own) for at, own in sidecars)
        # A version's sidecar, such as IMG_1_01.jpg.xmp, has a longer stem than its picture.
        return not any(
            stem + file.ending.partition(".")[0] in self._stems for file in picture.files
        )


def copy_to(
    to: Location,
    entries: Sequence[Entry],
    size: int | None,
    library: Path | None,
    on_progress: OnProgress,
) -> Copied:
    """Nothing is overwritten, and a picture that is there already is not copied again."""
    folder, pictures = Path(to).expanduser(), take(entries, size, library)

    def holds(name: str, data: bytes) -> bool:
        path = folder / name
        return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data

    folder.mkdir(parents=True, exist_ok=True)
    naming, copied = _Naming((path.name for path in folder.iterdir()), holds), Copied([], [])
    with closing(pictures):
        for done, picture in enumerate(pictures, 1):
            if isinstance(picture, Skipped):
                copied.skipped.append(picture)
            else:
                named = naming.name(picture)
                for name, file in named.items():
                    _create(folder / name, file)
                copied.files.append(folder / next(iter(named)))
            on_progress(done, len(entries))
    return copied


def _create(path: Path, file: File) -> None:
    try:
        stream = path.open("xb")
    except FileExistsError:
        return
    try:
        with stream:
            stream.write(file.data)
    except BaseException:
        path.unlink()
        raise
    with suppress(OSError):  # Some shares keep their own dates.
        os.utime(path, (file.modified, file.modified))


def zipped(pictures: Taking, left_out: Iterable[Skipped] = ()) -> Generator[bytes, None, None]:
    """A ZIP archive, a picture at a time. A text file in it names those that are not there."""
    spool, naming, skipped = _Spool(), _Naming([LEFT_OUT]), list(left_out)
    with closing(pictures), zipfile.ZipFile(spool, "w") as archive:
        for picture in pictures:
            if isinstance(picture, Skipped):
                skipped.append(picture)
                continue
            for name, file in naming.name(picture).items():
                _add(archive, name, file.data, file.modified)
            yield spool.drain()
        if skipped:
            lines = (printable(f"{each.location}: {each.reason}") + "\r\n" for each in skipped)
            _add(archive, LEFT_OUT, "".join(lines).encode(), time.time())
    yield spool.drain()


def _add(archive: zipfile.ZipFile, name: str, data: bytes, modified: float) -> None:
    member = zipfile.ZipInfo(name, min(max(time.localtime(modified)[:6], _EARLIEST), _LATEST))
    member.external_attr = 0o100644 << 16
    archive.writestr(member, data)


class _Spool(io.BytesIO):
    """The end of a file whose start has been sent.

    `zipfile` can go back to give a member's size in its header, as streaming readers need.
    """

    _sent = 0

    def tell(self) -> int:
        return self._sent + super().tell()

    def seek(self, position: int, _whence: int = 0) -> int:
        return self._sent + super().seek(position - self._sent)

    def drain(self) -> bytes:
        data = self.getvalue()
        self._sent += len(data)
        self.truncate(super().seek(0))
        return data
