"""Libraries on other machines: behind `cisbop serve`, or exported to PostgreSQL."""

from typing import TYPE_CHECKING, TypeAlias

from cisbop.client.remote import Remote
from cisbop.postgres import is_database_url, require_extra

if TYPE_CHECKING:
    from cisbop.postgres.database import Database

RemoteLibrary: TypeAlias = "Remote | Database"

__all__ = ["Remote", "RemoteLibrary", "connect"]


def connect(url: str, token: str | None = None, *, write_token: str | None = None) -> RemoteLibrary:
    """The library that `cisbop serve` offers at `url`, or the export at a ``postgresql://`` URL.

    The tokens are a server's, and default to $CISBOP_TOKEN and $CISBOP_WRITE_TOKEN.
    """
    if not is_database_url(url):
        return Remote(url, token, write_token)
    require_extra()
    from cisbop.postgres.database import Database

    return Database(url)
