"""Expected failures. Each message is one line that names the cause and any remedy."""

import importlib
import os
import shlex
import subprocess
import sys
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
        raise MissingExtraError(
            f"this needs the extra '{extra}': run {_install_command(extra)}"
        ) from error


def _install_command(extra: str) -> str:
    """The line that adds an extra's packages to this very Python. uv makes one without pip."""
    from importlib.metadata import requires
    from importlib.util import find_spec

    listed = (each.partition(";") for each in requires("cisbop") or ())
    wanted = [package for package, _, marker in listed if extra in marker]
    if find_spec("pip"):
        return module_command("pip", "install", *wanted)
    return _join(["uv", "pip", "install", "--python", sys.executable, *wanted])


def module_command(*words: str) -> str:
    """The line that runs a module with this very Python, whatever is on the user's PATH."""
    return _join([sys.executable, "-m", *words])


_join = subprocess.list2cmdline if os.name == "nt" else shlex.join
