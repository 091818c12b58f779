"""From an example, in any of its forms, to its vectors. All kinds of library share this."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol, runtime_checkable

from PIL import Image

from cisbop import descriptors
from cisbop.arrays import Floats
from cisbop.colour.display import Display
from cisbop.cues.cue import Cue
from cisbop.cues.registry import find_cue, held_models
from cisbop.decoding.decode import from_image
from cisbop.decoding.resizing import cut_region
from cisbop.errors import QueryError, SourceError
from cisbop.query import Box, Example, Query, Region
from cisbop.query.example_forms import as_id, plain
from cisbop.query.query import FORMS, Criteria, convert
from cisbop.search.collection import Exemplar
from cisbop.search.terms import Term, cues_read
from cisbop.sources import is_only_in_cloud, locate
from cisbop.sources.locations import ITEM_PREFIX, is_item


@runtime_checkable
class Describable(Protocol):
    """A picture that was decoded elsewhere, such as a server's upload."""

    @property
    def hash(self) -> bytes | None:
        """The SHA-256 of its file, if it is a whole file."""

    def vectors(self, cues: Sequence[Cue], display: Display) -> dict[str, Floats]: ...


class StoredPictures(Protocol):
    """What examples need of the library that is searched."""

    @property
    def display(self) -> Display: ...

    def id_at(self, location: str) -> int | None: ...

    def by_id(self, entry_id: int) -> Exemplar:
        """An entry's stored vectors. It is a `QueryError` if any but a model's is lacking."""

    def by_hash(self, content_hash: bytes) -> Exemplar | None:
        """The vectors that are stored for a content, which may be only some."""

    def read(self, entry_id: int) -> bytes:
        """An entry's picture file."""


class FetchedExample(NamedTuple):
    """An example whose path or URL, if it had one, has been read."""

    content: Any
    """An entry's id, a file's bytes, an image, pixels, vectors, or something `Describable`."""
    entry_id: int | None = None
    """The library's entry that the example is, and that is therefore no hit."""
    box: Box | None = None
    location: str | None = None


class ResolvedQuery(NamedTuple):
    """A query that names no more files, its examples' vectors, and the ids that may be no hits."""

    query: Query
    like: list[Exemplar]
    unlike: list[Exemplar]
    excluded: set[int]
    models: list[str]
    """Those of the optional models of which every example has a vector."""


def optional_models(query: Query, versions: Mapping[str, str]) -> list[Cue]:
    """The models that compare examples unasked, in a library with these versions of cues."""
    return held_models(versions) if query.cues is None and (query.like or query.unlike) else []


def resolve_examples(
    query: Query, terms: Sequence[Term], stored: StoredPictures, models: Sequence[Cue]
) -> ResolvedQuery:
    """Read and describe the pictures that a query names. The `models` are optional."""
    compared = cues_read(terms)
    wanted = list({cue.name: cue for cue in [find_cue("chroma"), *compared]}.values())
    fetched = [fetch(example, stored.id_at) for example in (*query.like, *query.unlike)]
    exemplars = []
    for example in fetched:
        with descriptors.naming(example.location):
            exemplars.append(_exemplar(example, stored, wanted, compared, models))
    own_entries = {example.entry_id for example in fetched if example.entry_id is not None}
    given = {name: getattr(query, name) for name, form in FORMS.items() if form == "picture"}
    if named := {name: at for name, at in given.items() if isinstance(at, str | os.PathLike)}:
        query = replace(query, **convert(named, {"picture": descriptors.read_picture}))
    like, unlike = exemplars[: len(query.like)], exemplars[len(query.like) :]
    shared = [cue.name for cue in models if all(cue.name in e.vectors for e in exemplars)]
    return ResolvedQuery(
        query, like, unlike, own_entries | excluded_ids(query, stored.id_at), shared
    )


def excluded_ids(query: Criteria, id_at: Callable[[str], int | None]) -> set[int]:
    """Of the pictures that a query leaves out by name. One that is not there is passed over."""
    return ids_of((*query.exclude, *query.made_from), id_at)


def ids_of(examples: Iterable[object], id_at: Callable[[str], int | None]) -> set[int]:
    """Of those examples that are one of the library's pictures, or a region of one."""
    named = (each.picture if isinstance(each, Region) else each for each in examples)
    found = (id_at(locate(each)) if isinstance(each, str | os.PathLike) else each for each in named)
    return {each for each in found if isinstance(each, int)}


def id_of(picture: object, id_at: Callable[[str], int | None]) -> int:
    """Of one of the library's pictures, however it is named."""
    if not isinstance(picture, str | os.PathLike):
        return as_id(picture)
    if (found := id_at(locate(picture))) is None:
        raise QueryError(f"{locate(picture)} is not in the library")
    return found


def fetch(example: Example, id_at: Callable[[str], int | None]) -> FetchedExample:
    """Read an example. One of the library's own that is out of reach is given by its id."""
    if isinstance(example, Region):
        return fetch(example.picture, id_at)._replace(box=example.box)
    if isinstance(example, int):
        return FetchedExample(example, example)
    if not isinstance(example, str | os.PathLike):
        return FetchedExample(example)
    location = locate(example)
    entry_id = id_at(location)
    if is_item(location):
        if entry_id is None:
            raise QueryError(f"no item has the key {location.removeprefix(ITEM_PREFIX)!r}")
        return FetchedExample(entry_id, entry_id)
    if entry_id is not None and is_only_in_cloud(location):
        return FetchedExample(entry_id, entry_id)
    try:
        return FetchedExample(descriptors.read_picture(example), entry_id, location=location)
    except SourceError as error:
        if entry_id is not None:
            return FetchedExample(entry_id, entry_id)
        if _may_be_words(example, location):
            hint = "To search by words, give them as --text, or in Python as text="
            raise SourceError(f"{error}. {hint}") from error
        raise


def fetch_to_trace(picture: Example, id_at: Callable[[str], int | None]) -> FetchedExample:
    """A link is not its file, which may be its source: a data set's splits are often links."""
    fetched = fetch(plain(picture), id_at)
    is_link = isinstance(picture, str | os.PathLike) and Path(picture).expanduser().is_symlink()
    return fetched._replace(entry_id=None) if is_link else fetched


def _exemplar(
    example: FetchedExample,
    stored: StoredPictures,
    cues: Sequence[Cue],
    compared: Sequence[Cue],
    models: Sequence[Cue],
) -> Exemplar:
    """An example's vectors of `cues`, and of the `models` as far as those need no download.

    Given vectors may lack all that are not `compared`.
    """
    content = example.content
    if example.box:
        content = _region(
            stored.read(content) if isinstance(content, int) else content, example.box
        )
    if isinstance(content, int):
        return stored.by_id(content)
    if isinstance(content, Mapping):
        return Exemplar(_checked(content, [*cues, *models], compared))
    if isinstance(content, Describable):
        content_hash, describe = content.hash, content.vectors
    else:
        content_hash = hashlib.sha256(content).digest() if isinstance(content, bytes) else None
        describe = partial(descriptors.describe_picture, content)
    known = (content_hash and stored.by_hash(content_hash)) or Exemplar({})
    missing = [cue for cue in cues if cue.name not in known.vectors]
    missing += [cue for cue in models if cue.name not in known.vectors and _is_at_hand(cue)]
    described = describe(missing, stored.display) if missing else {}
    return known._replace(vectors={**known.vectors, **described})


def _is_at_hand(model: Cue) -> bool:
    if model.is_prepared and model.is_prepared():
        return True
    _say_not_downloaded(model.name)
    return False


@cache
def _say_not_downloaded(name: str) -> None:
    logging.getLogger("cisbop").warning(
        "The model of %s is not on this machine, so new pictures are compared without it. "
        "A search with --cues %s downloads it.",
        name,
        name,
    )


def _region(picture: object, box: Box) -> Image.Image:
    with descriptors.file_or_image(picture) as found:
        return cut_region(found if isinstance(found, bytes) else from_image(found).image, box)


def _checked(
    vectors: Mapping[str, Any], cues: Sequence[Cue], compared: Sequence[Cue]
) -> dict[str, Floats]:
    for cue in compared:
        if cue.name not in vectors:
            raise QueryError(f"the example's vectors lack the cue {cue.name}")
    given = [cue for cue in cues if cue.name in vectors]
    return {cue.name: cue.checked(vectors[cue.name], (cue.length,)) for cue in given}


def _may_be_words(given: str | os.PathLike[str], location: str) -> bool:
    path = PurePath(given)
    return isinstance(given, str) and path.stem == given and not os.path.lexists(location)
