"""The `Library` that users hold. Each group of its methods has a module of its own."""

from cisbop.library.browsing import Browsing
from cisbop.library.copies import CopyFinding
from cisbop.library.exporting import Exporting
from cisbop.library.items import Items
from cisbop.library.querying import Querying
from cisbop.library.source_management import SourceManagement
from cisbop.library.updating import Updating


class Library(Querying, Browsing, SourceManagement, Updating, Items, CopyFinding, Exporting):
    """Indexed pictures, kept in a folder that the first `index` creates.

    Threads may share a library, and it sees what other processes commit. `display` is for a new
    library; an existing one that was built for another is refused.
    """
