"""The methods for pictures that a caller pushes under its own keys."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cisbop.errors import CisbopError
from cisbop.indexing.item_changes import Change, Delete, Metadata, Put, SetMetadata, Written
from cisbop.library.base import LibraryBase
from cisbop.query import Picture

if TYPE_CHECKING:
    from cisbop.indexing.item_preparation import PreparedPicture


class Items(LibraryBase):
    """A part of `Library`. Each write is on disk when it returns, and is safe to repeat."""

    def put(self, key: str, picture: Picture, metadata: Metadata | None = None) -> bool:
        """Add a picture at the location ``item:KEY``, or replace it. Returns whether it is new.

        `metadata` replaces the item's fields. Without it they stay as they are.
        """
        return not self._write(Put(key, picture, metadata)).existed

    def set_metadata(self, key: str, metadata: Metadata) -> None:
        """Set these fields of an item and keep its others. None removes a field."""
        self._write(SetMetadata(key, metadata))

    def delete(self, key: str) -> bool:
        """Remove an item and erase its copy. Returns whether it was there."""
        return self._write(Delete(key)).existed

    def write_items(self, changes: Iterable[Change]) -> list[Written | CisbopError]:
        """Make many changes in order, in one commit. One that fails gives its error instead."""
        from cisbop.indexing.item_preparation import PreparedPicture
        from cisbop.indexing.item_writes import write_items

        prepared: list[Change | CisbopError] = []
        for change in changes:
            try:
                if isinstance(change, Put) and not isinstance(change.picture, PreparedPicture):
                    change = replace(change, picture=self.item_preparer()(change.picture))
                prepared.append(change)
            except CisbopError as error:
                prepared.append(error)
        sound = [change for change in prepared if not isinstance(change, CisbopError)]
        if sound and not any(isinstance(change, Put) for change in sound):
            self.store.require()
        outcomes = iter(write_items(self.store, sound) if sound else ())
        return [each if isinstance(each, CisbopError) else next(outcomes) for each in prepared]

    def item_preparer(self) -> Callable[[Picture], PreparedPicture]:
        """The function that does a `Put`'s decoding ahead. It can be sent to another process."""
        from cisbop.indexing.item_preparation import current_recipe, prepare

        return partial(prepare, recipe=current_recipe(self.store))

    def item_batch_preparer(
        self,
    ) -> Callable[[Sequence[Picture]], list[PreparedPicture | CisbopError]]:
        """As `item_preparer`, for several pictures at once. A bad one gives its error instead."""
        from cisbop.indexing.item_preparation import current_recipe, prepare_batch

        return partial(prepare_batch, recipe=current_recipe(self.store))

    def _write(self, change: Change) -> Written:
        (outcome,) = self.write_items([change])
        if isinstance(outcome, CisbopError):
            raise outcome
        return outcome
