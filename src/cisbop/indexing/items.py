"""Preparing the pictures of items, which any process may do, and applying changes to them."""

import io
import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from cisbop import descriptors
from cisbop.cues.cue import Cue
from cisbop.cues.registry import default_cues
from cisbop.errors import CisbopError, LibraryError, MissingExtraError, PictureError, QueryError
from cisbop.indexing.cue_selection import begin_cue, held_cues
from cisbop.indexing.dispatch import Tagged, dispatch
from cisbop.indexing.item_changes import (
    Change,
    Delete,
    Put,
    SetMetadata,
    Written,
    checked_metadata,
)
from cisbop.indexing.maintenance import refresh_bounds
from cisbop.sources.locations import ITEM_PREFIX
from cisbop.store import catalogue, erasure, records
from cisbop.store.store import Store
from cisbop.store.writer import Writer
from cisbop.workers import pool
from cisbop.workers.extraction import (
    Finding,
    Recipe,
    Task,
    allowance,
    describe_findings,
    open_bytes,
)
from cisbop.workers.pool import OnProgress, Workers


class PreparedPicture(NamedTuple):
    """A picture that is decoded, described and reduced, and what its vectors were made for."""

    finding: Finding
    recipe: Recipe


def current_recipe(store: Store) -> Recipe:
    """The cues that the library wants of a new item."""
    with store.reading() as view:
        cues = held_cues(view.snapshot.cues.values()) if view.snapshot.cues else default_cues()
        return Recipe.of(cues, [], view.snapshot.display)


def prepare_batch(
    pictures: Sequence[object], recipe: Recipe
) -> list[PreparedPicture | CisbopError]:
    """Several pictures are quicker together. One that cannot be read gives its error instead."""
    cues, _ = recipe.unpacked()
    opened = [_open(picture, cues) for picture in pictures]
    if findings := [each for each in opened if isinstance(each, Finding)]:
        describe_findings(findings, [cue for cue in cues if not cue.model], recipe.display)
        for model in [cue for cue in cues if cue.model]:
            with suppress(MissingExtraError):  # They get gaps, as files would.
                describe_findings(findings, [model], recipe.display)
    for finding in findings:
        finding.pixels = {}
    return [PreparedPicture(each, recipe) if isinstance(each, Finding) else each for each in opened]


def _open(picture: object, cues: Sequence[Cue]) -> Finding | CisbopError:
    try:
        data = _as_bytes(picture)
        location = picture if isinstance(picture, str | os.PathLike) else None
        with descriptors.naming(location), pool.fatal_after(allowance(data)):
            return open_bytes(data, cues, Task("", is_item=True), {})
    except CisbopError as error:
        return error


def _as_bytes(picture: object) -> bytes:
    if isinstance(picture, bytes):
        return picture
    if isinstance(picture, str | os.PathLike):
        return descriptors.read_picture(picture)
    file = io.BytesIO()
    descriptors.open_picture(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()


_BOUNDS_SLACK = 256


def write_items(store: Store, changes: Iterable[Change]) -> list[Written | CisbopError]:
    """Prepare any pictures that are not yet, and apply all in one commit. A bad one fails alone."""
    prepared = [_prepared(store, change) for change in changes]
    sound = [change for change in prepared if not isinstance(change, CisbopError)]
    if sound and not any(isinstance(change, Put) for change in sound):
        store.require()
    outcomes = iter(_commit(store, sound) if sound else ())
    return [each if isinstance(each, CisbopError) else next(outcomes) for each in prepared]


def _prepared(store: Store, change: Change) -> Change | CisbopError:
    if not isinstance(change, Put) or isinstance(change.picture, PreparedPicture):
        return change
    try:
        (picture,) = prepare_batch([change.picture], current_recipe(store))
    except CisbopError as error:  # A cue has failed.
        return error
    return picture if isinstance(picture, CisbopError) else replace(change, picture=picture)


def _commit(store: Store, changes: Sequence[Change]) -> list[Written | CisbopError]:
    with store.editing() as writer:
        if not writer.cues:
            for cue in default_cues():
                begin_cue(writer, cue)
        outcomes = [apply(writer, change) for change in changes]
        for change, outcome in zip(changes, outcomes, strict=True):
            if isinstance(change, Put) and isinstance(outcome, Written) and outcome.id:
                records.release_item(writer.db, outcome.id)
        writer.commit()
        try:
            _tidy(writer)
        except (OSError, sqlite3.OperationalError):
            # The changes are on disk, and the next write tidies up again.
            writer.abandon()
    return outcomes


def put_files(
    writer: Writer,
    puts: Sequence[Put],
    *,
    workers: Workers,
    on_written: Callable[[Put, Written | CisbopError], None],
    on_progress: OnProgress,
) -> None:
    """Put items whose `picture` is an address, within a run, which fills in the models later.

    `on_written` is called in the transaction that stores the item.
    """
    cues = [cue for cue in held_cues(writer.cues.values()) if not cue.model]
    recipe = Recipe.of(cues, [], writer.display)

    def enter(findings: Tagged[Put]) -> None:
        for put, finding in findings:
            if finding.content:
                prepared = Put(put.key, PreparedPicture(finding, recipe), put.metadata)
                on_written(put, apply(writer, prepared))
            else:
                on_written(put, PictureError(finding.problem))

    dispatch(
        writer,
        [(put, Task(put.picture, is_item=True)) for put in puts],
        len(puts),
        cues=cues,
        workers=workers,
        enter=enter,
        on_done=lambda done: on_progress(done, len(puts)),
    )


def apply(writer: Writer, change: Change) -> Written | CisbopError:
    """Make one change without committing it. If that cannot be, nothing is changed."""
    try:
        if isinstance(change, Put):
            return _put(writer, change)
        if isinstance(change, SetMetadata):
            return _set_metadata(writer, change)
        return _delete(writer, change)
    except CisbopError as error:
        return error


def _put(writer: Writer, put: Put) -> Written:
    db, (finding, recipe) = writer.db, put.picture
    if recipe.display != writer.display:
        raise LibraryError(f"the picture was prepared for another library than {writer.folder}")
    held = {cue.name for cue in recipe.unpacked()[0] if writer.holds(cue)}
    vectors = {name: vector for name, vector in finding.vectors.items() if name in held}
    writer.write_copy(finding.hash, finding.copy)
    if (row := catalogue.row_of(db, finding.hash)) is None:
        row = writer.append(finding.content, vectors)
    else:
        writer.fill_gaps(row, vectors)
    old = records.find_item(db, put.key)
    if old and old.row == row:
        has_changed = records.set_details(db, old.id, finding.details)
        return Written(old.id, True, _store_metadata(writer, old.id, put.metadata) or has_changed)
    file = records.set_file(db, ITEM_PREFIX + put.key, finding.content.size, "", row)
    records.set_details(db, file, finding.details)
    if old:
        records.count_replacement(db)
    else:
        records.add_item(db, file, put.key)
    _store_metadata(writer, file, put.metadata)
    return Written(file, bool(old), True)


def _set_metadata(writer: Writer, change: SetMetadata) -> Written:
    if not (item := records.find_item(writer.db, change.key)):
        raise QueryError(f"no item has the key {change.key!r}: put its picture first")
    fields: Mapping[str, object] = {} if change.replace else json.loads(item.metadata)
    return Written(item.id, True, _store_metadata(writer, item.id, {**fields, **change.metadata}))


def _delete(writer: Writer, change: Delete) -> Written:
    if not (item := records.find_item(writer.db, change.key)):
        return Written(None, False, False)
    records.remove_item(writer.db, item.id)
    return Written(item.id, True, True)


def _store_metadata(writer: Writer, file: int, metadata: Mapping[str, object] | None) -> bool:
    if metadata is None:
        return False
    fields = {name: value for name, value in metadata.items() if value is not None}
    return records.set_metadata(writer.db, file, checked_metadata(fields))


def _tidy(writer: Writer) -> None:
    if erasure.is_worth_compacting(writer):
        # Rows cannot be renumbered under a run. It compacts when it ends.
        with suppress(LibraryError), catalogue.lock_folder(writer.folder, wait=False):
            erasure.compact(writer)
            writer.commit()
    refresh_bounds(writer, _BOUNDS_SLACK)
    erasure.tidy(writer)
