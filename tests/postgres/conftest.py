import os

import pytest

from tests.postgres.clusters import Postgres, find_postgres


@pytest.fixture(scope="session")
def postgres():
    if not find_postgres():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs PostgreSQL with pgvector 0.8: run `python -m tests.get_postgres`"
        )
    with Postgres(fsync="off") as server:
        yield server


@pytest.fixture
def url(postgres):
    """Of an empty database."""
    return postgres.new_database()


@pytest.fixture
def sql(url):
    """Run a statement in that database, as a shop would, and return any rows."""
    import psycopg

    with psycopg.connect(url, autocommit=True) as db:

        def sql(statement, *values):
            cursor = db.execute(statement, values or None)
            return cursor.fetchall() if cursor.description else None

        yield sql
