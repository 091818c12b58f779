"""Writing files so that none is left half written, and none of the user's is lost."""

import errno
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cisbop.errors import CisbopError

_DRAFT_NAME = 72  # Characters. A preview's draft keeps its hash, by which it is erased.


def output_path(
    path: str | os.PathLike[str],
    suffixes: Sequence[str],
    is_replaceable: Callable[[Path], bool],
    error: type[CisbopError],
    otherwise: str = "holds something else",
) -> Path:
    """`path`, if a result may be saved there. A slip of the keyboard must not cost a file.

    Args:
        path: As the user gave it.
        suffixes: Those that its name may end in.
        is_replaceable: Whether the file that is there already is an earlier result of this kind.
        error: What to raise.
        otherwise: What to say of a file that is not replaceable.
    """
    file = Path(path).expanduser()
    if file.suffix.lower() not in suffixes:
        endings = " or ".join(filter(None, [", ".join(suffixes[:-1]), suffixes[-1]]))
        raise error(f"cannot write {file}: end its name in {endings}")
    if not file.parent.is_dir():
        raise error(f"cannot write {file}: there is no folder {file.parent}")
    if file.is_file() and file.stat().st_size and not is_replaceable(file):
        raise error(f"{file} exists, and {otherwise}: choose another name")
    return file


def starts_with(start: bytes, path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(start)) == start


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path`, or of its target, only once it is whole."""
    path = path.resolve() if path.is_symlink() else path
    draft = path.with_name(f"{path.name[:_DRAFT_NAME]}-{os.urandom(4).hex()}.partial")
    try:
        yield draft
        with suppress(OSError):  # It may be new, or on a disk without permissions.
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_file(path: Path, content: bytes) -> None:
    """Whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def sync_folder(folder: Path) -> None:
    """Make a folder's new names outlast a power cut. Windows and some shares cannot be asked."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno == errno.EIO:
            raise
