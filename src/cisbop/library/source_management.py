"""The methods that manage where a library's pictures come from."""

import os
from collections.abc import Iterable

from cisbop.errors import LibraryError
from cisbop.library.base import LibraryBase, Location


class SourceManagement(LibraryBase):
    """A part of `Library`."""

    def forget(self, source: Location | Iterable[Location] = (), *, cue: str | None = None) -> int:
        """Drop pictures, or a cue, and erase their vectors and previews. No file is touched.

        Args:
            source: A source, a folder, a picture or a text file that lists them; or several.
            cue: A cue to drop from all pictures, in place of a `source`.

        Returns:
            The number of pictures dropped.
        """
        from cisbop.indexing import removal

        given = [source] if isinstance(source, str | os.PathLike) else list(source)
        if bool(given) == (cue is not None):
            raise LibraryError("name either what to forget, such as a folder, or a cue")
        if cue is None:
            return removal.forget(self.store, given)
        removal.forget_cue(self.store, cue)
        return 0
