"""Request bodies that carry pictures, which are kept small under the SHA-256 of their files."""

import hashlib
import json
import tempfile
import threading
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from fastapi import Request
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser

from cisbop import limits
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.descriptors import Sizes, describe_batch
from cisbop.errors import QueryError
from cisbop.web import tasks
from cisbop.web.pool import WorkerPool

MOST_FORMS = 16
"""Further searches with files wait unread, which bounds the memory and disk that they take."""

_CHUNK_BYTES = 1 << 20
_TEXT_BYTES = 4_000_000


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


@asynccontextmanager
async def read_form(request: Request, *names: str) -> AsyncIterator[FormData]:
    """A multipart form whose parts have these `names`. Large files wait in temporary ones."""
    if not is_form(request):
        raise QueryError(f"send a multipart form, as curl -F does, with {', '.join(names)}")
    parser = MultiPartParser(
        request.headers,
        request.stream(),
        max_files=limits.EXAMPLES + len(names),
        max_fields=len(names),
        max_part_size=_TEXT_BYTES,
    )
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError) as error:
        raise QueryError(f"cannot read the form: {error}") from error
    try:
        if unknown := form.keys() - names:
            raise QueryError(f"a form has no part {min(unknown)!r:.60}: use {', '.join(names)}")
        yield form
    finally:
        await form.close()


def as_file(name: str, part: UploadFile | str | None) -> UploadFile:
    if not isinstance(part, UploadFile):
        raise QueryError(f"send the part {name} as a file, as with curl -F {name}=@FILE")
    return part


async def file_chunks(file: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await file.read(_CHUNK_BYTES):
        yield chunk


async def json_object(name: str, given: UploadFile | str | bytes) -> dict[str, Any]:
    """The JSON object in a body, or in a form's part, which may be text or a file."""
    text = await given.read(_TEXT_BYTES) if isinstance(given, UploadFile) else given
    try:
        found = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise QueryError(f"the {name} is not JSON: {error}") from error
    if not isinstance(found, dict):
        raise QueryError(f"the {name} is a JSON object, not {found!r:.60}")
    return found


CACHE_BYTES = 200_000_000
MOST_AT_ONCE = 32
_EXPIRED = "this upload has expired: send the picture again"
# A cue's model is loaded once, and by one thread.
_describing = threading.Lock()


@dataclass
class ReducedPicture:
    """A picture at the sizes that cues want. Its vectors are computed when it is first compared."""

    hash: bytes | None
    sizes: Sizes
    _vectors: dict[tuple[str, int | str, Display], Floats] = field(default_factory=dict)

    def vectors(self, cues: Sequence[Cue], display: Display) -> dict[str, Floats]:
        keys = {cue.name: (cue.name, cue.version, display) for cue in cues}
        if missing := [cue for cue in cues if keys[cue.name] not in self._vectors]:
            if any(cue.size not in self.sizes for cue in missing):
                raise HTTPException(410, _EXPIRED)
            with _describing:
                described = describe_batch([self.sizes], missing, display)
            self._vectors |= {keys[name]: vectors[0] for name, vectors in described.items()}
        return {name: self._vectors[key] for name, key in keys.items()}


@dataclass
class Upload:
    """A picture that is not the library's."""

    id: str
    size: int
    reduced: tasks.Reduced

    @property
    def bytes_held(self) -> int:
        return len(self.reduced.preview) + sum(each.nbytes for each in self.reduced.sizes.values())

    @cached_property
    def picture(self) -> ReducedPicture:
        """The upload as a query's example."""
        return ReducedPicture(bytes.fromhex(self.id), self.reduced.sizes)


class Uploads:
    """Past `capacity` bytes, those that were used longest ago expire."""

    def __init__(self, pool: WorkerPool, capacity: int = CACHE_BYTES) -> None:
        self._pool = pool
        self._kept = LRUCache[str, Upload](capacity, lambda each: min(each.bytes_held, capacity))
        self._lock = threading.Lock()
        self._arriving = 0

    def find(self, upload_id: str) -> Upload:
        with self._lock:
            if upload := self._kept.get(upload_id):
                return upload
        raise HTTPException(410, _EXPIRED)

    async def receive(self, chunks: AsyncIterator[bytes], sizes: Collection[int]) -> Upload:
        """Keep a file's picture at these short sides. Only a worker ever holds the whole file."""
        if self._arriving >= MOST_AT_ONCE:
            cause = f"{MOST_AT_ONCE} uploads are under way: try again in a moment"
            raise HTTPException(429, cause, {"retry-after": "1"})
        self._arriving += 1
        try:
            with tempfile.TemporaryDirectory(prefix="cisbop-") as folder:
                path = Path(folder, "upload")
                name = await _spool(chunks, path)
                with self._lock:
                    upload = self._kept.get(name)
                if upload is None or not upload.reduced.sizes.keys() >= set(sizes):
                    reduced = await self._pool.run(tasks.reduce, path, sizes)
                    upload = Upload(name, path.stat().st_size, reduced)
        finally:
            self._arriving -= 1
        with self._lock:
            self._kept[name] = upload
        return upload


async def _spool(chunks: AsyncIterator[bytes], path: Path) -> str:
    """Write a stream to a file, and return its hash."""
    digest = hashlib.sha256()
    with path.open("wb") as file:
        async for chunk in chunks:
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()
