"""A query as the API takes it: JSON, and the picture files that it names by their SHA-256."""

import hashlib
import io
import json
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import quote

import numpy as np
from PIL import Image

from cisbop import descriptors, limits
from cisbop.client.transport import Multipart
from cisbop.decoding.regions import cut_region
from cisbop.examples import fetch
from cisbop.query import Example, Filter, Picture, Query, wire
from cisbop.sources import locate


class SearchRequest:
    """Pictures are read here, since the server opens no path or URL for anyone."""

    def __init__(self, query: Query, n: int, id_at: Callable[[str], int | None]) -> None:
        self.files: dict[str, bytes] = {}
        self._names: dict[str, str] = {}
        self._id_at, self._excluded = id_at, list(query.exclude)
        converters: wire.Converters = {
            "examples": lambda examples: [*map(self._example, examples)],
            "picture": lambda picture: self._attach(file_of(picture)),
            "folders": lambda under: [*map(_folder, Filter.of(under).folders)],
        }
        self.fields = wire.query_to_json(query, converters) | {"exclude": self._excluded, "n": n}

    def form(self) -> Multipart:
        """The query and its files. Each is named by its location, for the server's messages."""
        files = [
            ("upload", (self._names[key] or "picture", data)) for key, data in self.files.items()
        ]
        return [("query", (None, json.dumps(self.fields).encode())), *files]

    def _example(self, example: Example) -> object:
        content, entry_id, box, location = fetch(example, self._id_at)
        if entry_id is not None:
            self._excluded.append(entry_id)
        if isinstance(content, int):
            return {"picture": content, "region": [*map(float, box)]} if box else content
        if isinstance(content, Mapping):
            return {name: np.asarray(vector).tolist() for name, vector in content.items()}
        with descriptors.naming(location) if location else nullcontext():
            picture = content if isinstance(content, bytes) else descriptors.open_picture(content)
            # The server keeps only a reduced copy of a file, so a region is cut here.
            return self._attach(file_of(cut_region(picture, box) if box else picture), location)

    def _attach(self, data: bytes, location: str | None = None) -> str:
        limits.check(len(data), limits.UPLOAD_BYTES, "bytes in an upload")
        upload_id = hashlib.sha256(data).hexdigest()
        self.files[upload_id] = data
        self._names[upload_id] = quote(os.fsencode(location or ""))
        return upload_id


def file_of(picture: Picture) -> bytes:
    """A picture's own file, or for an image or pixels a PNG, which keeps any transparency."""
    if isinstance(picture, str | os.PathLike):
        return descriptors.read_picture(picture)
    if isinstance(picture, bytes):
        return picture
    image = descriptors.open_picture(picture)
    if isinstance(picture, np.ndarray):
        image = Image.fromarray(picture)
    elif picture.has_transparency_data:
        image = picture.convert("RGBA")
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    return png.getvalue()


def filter_fields(chosen: Filter) -> dict[str, Any]:
    return {"under": [*map(_folder, chosen.folders)], "where": wire.conditions_to_json(chosen)}


def _folder(text: str) -> str:
    """A whole path that does not exist here is the server's own, which resolving could spoil."""
    is_whole = text.startswith("/") or PureWindowsPath(text).is_absolute()
    return text if is_whole and not Path(text).exists() else locate(text)
