"""Pillow's global settings, held as decoding needs them for as long as a decode is running."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from PIL import Image, ImageFile, PngImagePlugin

from cisbop import limits

_lock = threading.Lock()
_restore = ExitStack()
_running = 0


@contextmanager
def pillow_settings() -> Iterator[None]:
    """The first thread in changes the settings, and the last one out puts the program's back."""
    global _running
    with _lock:
        if not _running:
            _change_settings()
        _running += 1
    try:
        yield
    finally:
        with _lock:
            _running -= 1
            if not _running:
                _restore.close()


def _change_settings() -> None:
    _restore.enter_context(warnings.catch_warnings())
    warnings.filterwarnings("ignore", module="PIL|pillow_")
    _set(ImageFile, "LOAD_TRUNCATED_IMAGES", False)
    # Photoshop's editing history often passes the usual 1 MB.
    _set(PngImagePlugin, "MAX_TEXT_CHUNK", PngImagePlugin.MAX_TEXT_MEMORY)
    if Image.MAX_IMAGE_PIXELS is not None:
        # Pillow refuses at twice this figure.
        _set(Image, "MAX_IMAGE_PIXELS", max(Image.MAX_IMAGE_PIXELS, limits.PIXELS // 2))


def _set(module: object, name: str, value: object) -> None:
    _restore.callback(setattr, module, name, getattr(module, name))
    setattr(module, name, value)
