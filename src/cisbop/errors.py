"""Expected failures. Each message is one line that names the cause and any remedy."""

import importlib
import os
import shlex
import subprocess
import sys
from pathlib import Path
from types import ModuleType


class CisbopError(Exception):
    """The base of every expected failure."""


class PictureError(CisbopError):
    """A file is no picture, or one that cannot be decoded."""


class SourceError(CisbopError):
    """A location cannot be listed or read just now."""


class QueryError(CisbopError):
    """A query, cue or display is malformed or unknown."""


class LibraryError(CisbopError):
    """A library cannot be opened, written or used as asked."""


class LimitError(CisbopError):
    """Input is past one of the limits in `cisbop.limits`."""


class JudgmentError(CisbopError):
    """A file of judgments or embeddings cannot be understood."""


class SpreadsheetError(CisbopError):
    """A CSV file cannot be read, or holds a value that is wrong."""


class StimulusError(CisbopError):
    """Stimuli cannot be described, compared or matched as asked."""


class StudyError(CisbopError):
    """A study cannot be created, run or analysed as asked."""


class ServerError(CisbopError):
    """A server cannot start, cannot be reached, or refused a request."""


class MissingExtraError(CisbopError):
    """An optional dependency is not installed."""


def import_extra(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        where = "" if _clone() else " in cisbop's folder"
        raise MissingExtraError(
            f"this needs the extra '{extra}': run {install_command(extra)}{where}"
        ) from error


def install_command(extra: str) -> str:
    """The line that adds an extra to this very Python. Another's pip may refuse, or not help."""
    clone = _clone()
    wanted = ["-e", f"{clone}[{extra}]"] if clone else [f".[{extra}]"]
    return module_command("pip", "install", *wanted)


def module_command(*words: str) -> str:
    """The line that runs a module with this very Python, whatever is on the user's PATH."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([sys.executable, "-m", *words])


def _clone() -> Path | None:
    """The repository that cisbop runs from, unless it was installed as a copy."""
    source = Path(__file__).parents[1]
    is_clone = source.name == "src" and source.with_name("pyproject.toml").is_file()
    return source.parent if is_clone else None
