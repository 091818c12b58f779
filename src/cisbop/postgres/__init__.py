"""A copy of a library in PostgreSQL with pgvector: keeping it in step, and searching it."""

import re

from cisbop.errors import import_extra


def is_database_url(target: object) -> bool:
    """Whether `target` is meant for PostgreSQL. A mistyped URL is too: it may hold a password."""
    return isinstance(target, str) and bool(re.match(r"(?i)\s*postgres\w*(\+\w+)?:", target))


def require_extra() -> None:
    """Say how to install what the modules of this package import, unless it is there."""
    for module in ("psycopg", "psycopg_pool", "pgvector"):
        import_extra(module, extra="postgres")
