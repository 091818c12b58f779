"""A worker's whole job: read, hash, decode and describe a batch of files."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cisbop import sources
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import BUILT_IN, find_cue
from cisbop.decoding.decode import decode
from cisbop.decoding.pillow_settings import pillow_settings
from cisbop.descriptors import Sizes, at_sizes, describe_batch
from cisbop.errors import CisbopError, LibraryError, LimitError, PictureError
from cisbop.store.writer import Content


@dataclass(frozen=True)
class Task:
    """Where to read a file, and the hashes (end to end) of contents that need no decoding."""

    address: str = field(repr=False)
    known: bytes = b""


@dataclass
class Finding:
    """What a file turned out to be. With no field set it is no picture, and that is no fault."""

    hash: bytes | None = None
    content: Content | None = None
    """Set if the file was decoded."""
    vectors: dict[str, bytes] = field(default_factory=dict)
    pixels: Sizes = field(default_factory=dict)
    """For the cues that the coordinator computes."""
    skipped: str | None = None
    retry: bool = False
    """Whether the cause lies outside the file, so that the next run should try again."""


@dataclass(frozen=True)
class Recipe:
    """The cues to compute. Built-in ones travel as name and version, a user's own in full."""

    cues: tuple[Cue | tuple[str, int | str], ...]
    deferred: tuple[Cue | tuple[str, int | str], ...]
    display: Display

    @classmethod
    def of(cls, cues: Sequence[Cue], deferred: Sequence[Cue], display: Display) -> "Recipe":
        return cls(tuple(map(_packed, cues)), tuple(map(_packed, deferred)), display)


def examine(tasks: Sequence[Task], recipe: Recipe) -> list[Finding]:
    """One finding for each task."""
    cues, deferred = [*map(_unpacked, recipe.cues)], [*map(_unpacked, recipe.deferred)]
    with pillow_settings:  # Once, and not for each file.
        findings = [_open(task, [*cues, *deferred]) for task in tasks]
    add_vectors(findings, cues, recipe.display)
    for finding in findings:
        finding.pixels = {cue.size: finding.pixels[cue.size] for cue in deferred if finding.content}
    return findings


def add_vectors(findings: Sequence[Finding], cues: Sequence[Cue], display: Display) -> None:
    """Describe the decoded pictures. One on which a cue fails is skipped alone."""
    decoded = [finding for finding in findings if finding.content]
    if not decoded or not cues:
        return
    try:
        described = describe_batch([finding.pixels for finding in decoded], cues, display)
    except Exception as error:
        if len(decoded) > 1:
            for finding in decoded:
                add_vectors([finding], cues, display)
        else:
            (failed,) = decoded
            failed.hash, failed.content = None, None
            failed.skipped, failed.retry = f"a cue failed on it: {error}", True
        return
    for cue in cues:
        stored = described[cue.name].astype(np.dtype(cue.dtype).newbyteorder("<"))
        for finding, vector in zip(decoded, stored, strict=True):
            finding.vectors[cue.name] = vector.tobytes()


def _open(task: Task, cues: Sequence[Cue]) -> Finding:
    try:
        data = sources.read(task.address, only_pictures=True)
        if data is None:
            return Finding()
        content_hash = hashlib.sha256(data).digest()
        if content_hash in task.known:
            return Finding(content_hash)
        picture = decode(data)
        content = Content(content_hash, len(data), picture.width, picture.height, picture.captured)
        return Finding(content_hash, content, pixels=at_sizes(picture.image, cues))
    except (PictureError, LimitError) as error:
        return Finding(skipped=str(error))
    except CisbopError as error:
        return Finding(skipped=str(error), retry=True)
    except MemoryError:
        return Finding(skipped="there was not enough memory to read it", retry=True)


def _packed(cue: Cue) -> Cue | tuple[str, int | str]:
    return (cue.name, cue.version) if cue.name in BUILT_IN else cue


def _unpacked(packed: Cue | tuple[str, int | str]) -> Cue:
    if isinstance(packed, Cue):
        return packed
    name, version = packed
    cue = find_cue(name)
    if cue.version != version:
        raise LibraryError(
            f"a worker has version {cue.version} of the cue {name}, not {version}: "
            "install the same cisbop everywhere"
        )
    return cue
