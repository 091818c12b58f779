"""Which of several copies to keep."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cisbop.duplicates.files import File

# About how many bytes JPEG needs for the quality that one byte gives in another format.
_EFFICIENCY: dict[str | None, float] = {"AVIF": 2.2, "HEIF": 2.2, "JXL": 2.2, "WEBP": 1.3}
_SAME_SIZE = 0.995


def pixels(file: File) -> int:
    return file.entry.width * file.entry.height


def _quality(file: File) -> float:
    return 1.0 if file.lossless else file.entry.size * _EFFICIENCY.get(file.format, 1.0)


# A reason, its measure, and the share of the best measure that still counts as a tie.
_REASONS: list[tuple[str, Callable[[File], float], float]] = [
    ("the largest", pixels, _SAME_SIZE),
    ("has the camera's date", lambda file: file.entry.captured is not None, 1),
    ("lossless", lambda file: file.lossless, 1),
    ("more bits a channel", lambda file: file.deep, 1),
    ("the least compressed", _quality, 0.8),
    ("the oldest", lambda file: -file.status.modified, 1),
    ("the least compressed", _quality, 1),
    ("the shortest name", lambda file: -len(Path(file.entry.location).name), 1),
]


def worth(file: File) -> list[float]:
    """A key for sorting, which unlike `best` knows no near ties."""
    return [measure(file) for _, measure, _ in _REASONS]


def best(files: Sequence[File]) -> File:
    """The file to keep."""
    for _, measure, tie in _REASONS:
        top = max(map(measure, files))
        files = [file for file in files if measure(file) >= top * tie]
    return min(files, key=lambda file: file.entry.location)


def why(keep: File, others: Sequence[File]) -> str:
    """The first reason that sets `keep` above one of the others."""
    if any(pixels(other) * _SAME_SIZE > pixels(keep) for other in others):
        return "not enlarged"
    for reason, measure, tie in _REASONS:
        if any(measure(other) < measure(keep) * tie for other in others):
            return reason
    return "the first by name"
