"""Objects in S3 and in stores that speak its protocol, with the usual AWS settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, pairwise
from typing import Any, TypeVar

from cisbop.errors import CisbopError, SourceError, import_extra
from cisbop.sources import network, sidecars
from cisbop.sources.listing import Exclusions, ListedFile, Unreadable
from cisbop.sources.network import Retries, TransientError

_CHUNK_BYTES = 1 << 20

_T = TypeVar("_T")


class _NoCredentialsError(SourceError):
    pass


def read(address: str, only_pictures: bool) -> bytes | None:
    """The whole of an object, or None if `only_pictures` is set and it is no picture."""
    bucket, key = _split(address)

    def fetch(store: Any) -> bytes | None:
        from fsspec.asyn import sync

        # One request: the file interface of s3fs would ask for the size, and then for ranges.
        found = store.call_s3("get_object", Bucket=bucket, Key=key)
        body = found["Body"]
        try:
            chunks = iter(partial(sync, store.loop, body.read, _CHUNK_BYTES), b"")
            return network.download(chunks, found["ContentLength"], key if only_pictures else None)
        finally:
            store.loop.call_soon_threadsafe(body.close)

    return _request(fetch)


def walk(
    root: str, address: Callable[[str], str], exclusions: Exclusions
) -> Iterator[ListedFile | Unreadable]:
    """The object at `root`, or every object under it, a page at a time."""
    bucket, key = _split(address(root))
    # Some tools mark a folder by an empty object of the same name.
    if (file := _single_object(root)) and file.size:
        yield file
        return
    prefix = f"{key}/" if key else ""
    before: list[ListedFile] = []
    # Keys come in order, so a picture's sidecars are on its own page or on one next to it.
    for files, after in pairwise(chain(_pages(root, bucket, prefix, exclusions), [[]])):
        yield from sidecars.attach_all(files, [*before, *after])
        before = files


def _pages(
    root: str, bucket: str, prefix: str, exclusions: Exclusions
) -> Iterator[list[ListedFile]]:
    position: dict[str, str] = {}
    while True:
        page = _call("list_objects_v2", Bucket=bucket, Prefix=prefix, **position)
        if prefix and not (position or page.get("Contents") or page.get("IsTruncated")):
            raise SourceError("S3: there is no object with this name or prefix")
        # A key that ends in a slash is how consoles mark a folder.
        yield [
            ListedFile(f"{root}/{name}", found["Size"], found.get("ETag", ""))
            for found in page.get("Contents", ())
            if not found["Key"].endswith("/")
            and not exclusions.hide(name := found["Key"].removeprefix(prefix))
        ]
        if not page.get("IsTruncated"):
            return
        position = {"ContinuationToken": page["NextContinuationToken"]}


def _single_object(location: str) -> ListedFile | None:
    bucket, key = _split(location)
    try:
        found = _call("head_object", Bucket=bucket, Key=key) if key else None
    except TransientError:
        raise
    except SourceError:
        return None  # If it is no prefix either, the listing will say why.
    return ListedFile(location, found["ContentLength"], found.get("ETag", "")) if found else None


def _split(location: str) -> tuple[str, str]:
    bucket, _, key = location[len("s3://") :].partition("/")
    return bucket, key


def _call(method: str, **parameters: str) -> Any:
    return _request(lambda store: store.call_s3(method, **parameters))


def _request(ask: Callable[[Any], _T]) -> _T:
    """Signed if there are credentials, and otherwise anonymous, as a public bucket allows."""

    def attempt(anonymous: bool) -> _T:
        with _store(anonymous) as store:
            return ask(store)

    try:
        return Retries().run(partial(attempt, False))
    except _NoCredentialsError:
        return Retries().run(partial(attempt, True))


@contextmanager
def _store(anonymous: bool) -> Iterator[Any]:
    """The file system, which fsspec keeps between calls, with its failures turned into ours."""
    s3fs = import_extra("s3fs", extra="s3")
    errors = import_extra("botocore.exceptions", extra="s3")

    # Left alone, the retries of botocore, of s3fs and of this package would multiply.
    config = {"read_timeout": network.TIMEOUT, "retries": {"total_max_attempts": 1}}
    try:
        store = s3fs.S3FileSystem(anon=anonymous, config_kwargs=config)
        store.retries = 1
        yield store
    except CisbopError:
        raise
    except errors.NoCredentialsError:
        raise _NoCredentialsError from None
    except Exception as error:  # s3fs, botocore and aiohttp share no base class.
        if anonymous and isinstance(error, PermissionError):
            raise SourceError(
                "S3: it is not public, and there are no credentials: "
                "set AWS_PROFILE or AWS_ACCESS_KEY_ID"
            ) from None
        answer = error.__cause__ or error
        if isinstance(answer, errors.ClientError):
            lasting = answer.response["ResponseMetadata"]["HTTPStatusCode"] not in network.BUSY
        else:
            lasting = isinstance(error, errors.ParamValidationError | errors.ProfileNotFound)
        reason = "S3: " + (" ".join(str(error).split()) or type(error).__name__)
        raise (SourceError if lasting else TransientError)(reason) from None
