"""Expected failures. Each message is one line that names the cause and any remedy."""

import importlib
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
            f"this needs the extra '{extra}': run pip install \".[{extra}]\" in cisbop's folder"
        ) from error
