"""Pillow's global settings, held as decoding needs them for as long as a decode is running."""

import threading
import warnings

from PIL import Image, ImageFile, PngImagePlugin

from cisbop import limits


class _Settings:
    """The first thread in changes the settings, and the last one out puts the program's back."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running = 0

    def __enter__(self) -> None:
        with self._lock:
            self._running += 1
            if self._running == 1:
                self._change()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._running -= 1
            if self._running == 0:
                self._restore()

    def _change(self) -> None:
        self._warnings = warnings.catch_warnings()
        self._warnings.__enter__()
        warnings.filterwarnings("ignore", module="PIL|pillow_")
        self._pads, ImageFile.LOAD_TRUNCATED_IMAGES = ImageFile.LOAD_TRUNCATED_IMAGES, False
        self._text, self._pixels = PngImagePlugin.MAX_TEXT_CHUNK, Image.MAX_IMAGE_PIXELS
        # Photoshop's editing history often passes the usual 1 MB.
        PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
        if self._pixels is not None:
            # Pillow refuses at twice this figure.
            Image.MAX_IMAGE_PIXELS = max(self._pixels, limits.PIXELS // 2)

    def _restore(self) -> None:
        ImageFile.LOAD_TRUNCATED_IMAGES = self._pads
        PngImagePlugin.MAX_TEXT_CHUNK, Image.MAX_IMAGE_PIXELS = self._text, self._pixels
        self._warnings.__exit__(None, None, None)


pillow_settings = _Settings()
