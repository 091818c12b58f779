"""A worker's whole job: read, hash, decode and describe a batch of files."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from cisbop import sources
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import BUILT_IN, find_cue, for_indexing
from cisbop.decoding.decode import decode
from cisbop.decoding.details import Details, read_details
from cisbop.decoding.formats import NO_PICTURE, format_of
from cisbop.decoding.loader import pillow_settings
from cisbop.decoding.resizing import preview, small_preview
from cisbop.descriptors import Sizes, describe_batch, describe_picture, reduce_file
from cisbop.errors import CisbopError, LibraryError, LimitError, PictureError
from cisbop.store.writer import Content
from cisbop.workers import pool

HUNG = "reading it did not finish in time"
_COPY_SIDE = 1024
_BYTES_A_DEADLINE = 50_000_000
_PICTURES_A_DEADLINE = 16


@dataclass(frozen=True)
class Task:
    """A file to read. Addresses may hold secrets, and are never printed."""

    address: str = field(repr=False)
    known: bytes = b""
    """The hashes, end to end, of contents that need no decoding."""
    size: int = 0
    """As listed."""
    sidecars: tuple[str, ...] = field(default=(), repr=False)
    is_item: bool = False
    """Whether a reduced copy is wanted."""
    data: bytes | None = field(default=None, repr=False)
    """The file itself, for a picture that has no address."""
    wants_preview: bool = False


@dataclass
class Finding:
    """What a file turned out to be. With no field set it is no picture, and that is no fault."""

    hash: bytes | None = None
    details: Details | None = None
    content: Content | None = None
    """Set if the file was decoded."""
    vectors: dict[str, bytes] = field(default_factory=dict)
    pixels: Sizes = field(default_factory=dict)
    """For the cues that the coordinator computes."""
    copy: bytes = b""
    preview: bytes = b""
    measured: Any = None
    skipped: str | None = None
    retry: bool = False
    """Whether the cause may lie outside the file, so that the next run should try again."""

    @property
    def problem(self) -> str | None:
        """Why there is no picture, for a caller that expects one."""
        return None if self.hash else self.skipped or NO_PICTURE

    def vector(self, cue: Cue) -> Floats:
        return np.frombuffer(self.vectors[cue.name], np.dtype(cue.dtype).newbyteorder("<"))


@dataclass(frozen=True)
class Recipe:
    """The cues to compute. Built-in ones travel as name and version, a user's own in full."""

    cues: tuple[Cue | tuple[str, int | str], ...]
    deferred: tuple[Cue | tuple[str, int | str], ...]
    display: Display
    measure: Callable[[bytes], Any] | None = None
    """Makes a finding's `measured` of a file's bytes. It may take as long as it needs."""

    @classmethod
    def of(
        cls,
        cues: Sequence[Cue],
        deferred: Sequence[Cue],
        display: Display,
        measure: Callable[[bytes], Any] | None = None,
    ) -> "Recipe":
        return cls(tuple(map(_packed, cues)), tuple(map(_packed, deferred)), display, measure)

    def unpacked(self) -> tuple[list[Cue], list[Cue]]:
        return [*map(_unpacked, self.cues)], [*map(_unpacked, self.deferred)]


def examine(tasks: Sequence[Task], recipe: Recipe) -> list[Finding]:
    """One finding for each task."""
    cues, deferred = recipe.unpacked()
    with pillow_settings:  # Once, and not for each file.
        findings = [_open(task, [*cues, *deferred], recipe.measure) for task in tasks]
    with pool.fatal_after(1 + len(tasks) / _PICTURES_A_DEADLINE):
        add_vectors(findings, cues, recipe.display)
    for finding in findings:
        finding.pixels = _needed(finding.pixels, deferred) if finding.content else {}
    return findings


def try_recipe(recipe: Recipe) -> None:
    """Raise whatever keeps these cues from running at all."""
    cues = [*map(for_indexing, recipe.unpacked()[0])]
    describe_picture(Image.radial_gradient("L").convert("RGB"), cues, recipe.display)


def open_bytes(
    data: bytes, cues: Sequence[Cue], task: Task, sidecars: Mapping[str, bytes]
) -> Finding:
    """All but the vectors. Raises `PictureError`, `LimitError` or `MissingExtraError`."""
    finding = Finding(content_hash := hashlib.sha256(data).digest())
    if content_hash not in task.known:
        picture = decode(data)
        finding.content = Content(content_hash, len(data), picture.width, picture.height)
        finding.pixels = reduce_file(data, picture, (cue.size for cue in cues))
        finding.preview = small_preview(picture.image) if task.wants_preview else b""
    finding.details = read_details(data, sources.name_of(task.address), sidecars)
    if task.is_item:
        finding.copy = preview(data, _COPY_SIDE)
    return finding


def allowance(data: bytes) -> float:
    """How many times `pool.DEADLINE_SECONDS` the decoding of a file may take."""
    return 1 + len(data) / _BYTES_A_DEADLINE


def add_vectors(findings: Sequence[Finding], cues: Sequence[Cue], display: Display) -> None:
    """Describe the decoded pictures. One on which a cue fails is skipped alone."""
    decoded = [finding for finding in findings if finding.content]
    if not decoded or not cues:
        return
    try:
        describe_findings(decoded, [*map(for_indexing, cues)], display)
    except Exception as error:
        if len(decoded) > 1:
            for finding in decoded:
                add_vectors([finding], cues, display)
        else:
            (failed,) = decoded
            failed.hash, failed.details, failed.content = None, None, None
            failed.skipped, failed.retry = f"a cue failed on it: {error}", True


def describe_findings(decoded: Sequence[Finding], cues: Sequence[Cue], display: Display) -> None:
    """Give each finding its vectors, as the bytes that a library stores."""
    described = describe_batch([finding.pixels for finding in decoded], cues, display)
    for cue in cues:
        stored = described[cue.name].astype(np.dtype(cue.dtype).newbyteorder("<"))
        for finding, vector in zip(decoded, stored, strict=True):
            finding.vectors[cue.name] = vector.tobytes()


def _open(task: Task, cues: Sequence[Cue], measure: Callable[[bytes], Any] | None) -> Finding:
    # A server under load may send a message or half a file, and call that a success.
    is_remote, data = not sources.is_local(task.address), None
    try:
        data = sources.read(task.address, only_pictures=True) if task.data is None else task.data
        if data is None:
            return Finding(retry=is_remote and _may_name_anything(task.address))
        sidecars = sources.read_sidecars(task.sidecars)
        describe = partial(open_bytes, data, cues, task, sidecars)
        found = (
            pool.call_within(allowance(data), describe)
            if cues
            else Finding(hashlib.sha256(data).digest())
        )
        found.measured = measure(data) if measure else None
        return found
    except PictureError as error:
        is_whole = data and len(data) == task.size and format_of(data)
        is_passing = (is_remote and not is_whole) or isinstance(error.__cause__, MemoryError)
        return Finding(skipped=str(error), retry=is_passing)
    except CisbopError as error:
        return Finding(skipped=str(error), retry=not isinstance(error, LimitError))
    except MemoryError:
        return Finding(skipped="there was not enough memory to read it", retry=True)
    except pool.HungError:
        return Finding(skipped=HUNG)


def _may_name_anything(url: str) -> bool:
    """False for a name like film.mp4, which is not worth asking for at every run."""
    return "?" in sources.locate(url) or "." not in sources.name_of(url)


def _needed(pixels: Sizes, cues: Sequence[Cue]) -> Sizes:
    return {cue.size: pixels[cue.size] for cue in cues}


def _packed(cue: Cue) -> Cue | tuple[str, int | str]:
    return (cue.name, cue.version) if cue.name in BUILT_IN else cue


def _unpacked(packed: Cue | tuple[str, int | str]) -> Cue:
    if isinstance(packed, Cue):
        return packed
    name, version = packed
    cue = find_cue(name, version)
    if cue.version != version:
        raise LibraryError(
            f"a worker has version {cue.version} of the cue {name}, not {version}: "
            "install the same cisbop everywhere"
        )
    return cue
