import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import psycopg
import pytest

import cisbop
from cisbop.errors import CisbopError, LibraryError, QueryError, ServerError
from cisbop.postgres.connections import DatabaseConnections
from cisbop.postgres.database import VectorReader
from tests.library import test_filter_forms as filter_forms
from tests.photos import photo, write_photos
from tests.postgres.clusters import Postgres

KEYS = [f"sku-{seed}" for seed in range(40)]


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    with cisbop.Library(tmp_path_factory.mktemp("stocked")) as library:
        for seed, key in enumerate(KEYS):
            library.put(key, photo(seed), metadata={"in_stock": True})
    return library.folder


@pytest.fixture
def shop(stocked, tmp_path):
    """A library of 40 items, to be changed."""
    with cisbop.Library(shutil.copytree(stocked, tmp_path / "shop")) as library:
        yield library


def test_a_later_run_sends_only_what_changed(shop, url, sql, run):
    assert shop.export_to_database(url) == (40, 40, 0)
    versions = "SELECT key, xmin::text FROM cisbop_pictures"
    before = set(sql(versions))
    assert shop.export_to_database(url) == (40, 0, 0)
    shop.delete("sku-0")
    shop.put("sku-1", photo(101))
    shop.put("sku-2", photo(2), metadata={"in_stock": False})
    shop.put("new", photo(102))
    done = run("export", url, "--library", shop.folder)
    assert done.err == "cisbop_pictures holds 40 pictures: 3 sent, 1 deleted.\n"
    assert {key for key, _ in set(sql(versions)) ^ before} == {"sku-0", "sku-1", "sku-2", "new"}
    with cisbop.connect(url) as database:
        assert database.search("item:sku-1", 50) == shop.search("item:sku-1", 50)


def test_readers_see_the_old_state_until_all_is_sent_and_after_a_failure(shop, url, monkeypatch):
    monkeypatch.setattr("cisbop.postgres.export._BATCH", 10)
    shop.export(url)
    with cisbop.connect(url) as database:
        before, seen = database.search("item:sku-5", 50), []
        shop.delete("sku-0")
        shop.put("sku-1", photo(101))

        def look(done, total):
            seen.append(database.search("item:sku-5", 50))
            if done == total:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            shop.export_to_database(url, on_progress=look)
        assert [*seen, database.search("item:sku-5", 50)] == [before] * 5
        shop.export(url)
        assert database.search("item:sku-5", 50) == shop.search("item:sku-5", 50) != before


def test_the_manuals_sql_joins_a_shops_table_and_uses_the_index(shop, url, sql):
    shop.export(url)
    sql("CREATE TABLE products AS SELECT key sku, key AS name, id % 2 stock FROM cisbop_pictures")
    manual = (Path(__file__).parents[2] / "docs" / "production.md").read_text("utf-8")
    (block,) = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL)
    *settings, query = filter(str.strip, block.split(";"))
    for setting in [*settings, "SET enable_sort = off"]:
        sql(setting)
    assert "cisbop_pictures_look" in str(sql(f"EXPLAIN {query}"))
    found = [row[0] for row in sql(query)]
    exact = [hit.key for hit in shop.search("item:sku-1", 40) if hit.id % 2]
    assert len(found) == 10
    assert len(set(found) & set(exact[:10])) >= 8


def test_a_shops_own_tables_and_references_are_left_alone(shop, url, sql):
    sql("CREATE TABLE cisbop_pictures AS SELECT 'mine' AS key")
    with pytest.raises(ServerError, match="not made by cisbop"):
        shop.export(url)
    sql("CREATE SCHEMA pictures")
    elsewhere = f"{url}?options=-csearch_path%3Dpictures,public"
    shop.export(elsewhere)
    sql("CREATE TABLE likes (key text REFERENCES pictures.cisbop_pictures (key) ON DELETE CASCADE)")
    sql("INSERT INTO likes (key) VALUES ('sku-1')")
    shop.put("sku-1", photo(101), metadata={"in_stock": False})
    shop.export(elsewhere)
    assert sql("SELECT key FROM cisbop_pictures UNION ALL TABLE likes") == [("mine",), ("sku-1",)]


def in_schema(url, name):
    return f"{url}?options=-csearch_path%3D{name}"


def test_a_schema_that_is_missing_or_empty_never_stands_for_the_next(shop, url, sql):
    shop.export(url)
    with pytest.raises(ServerError, match="schema shopb is missing"):
        shop.export(in_schema(url, "shopb,public"))
    sql("CREATE SCHEMA shopb")
    database = cisbop.connect(in_schema(url, "shopb,public"))
    with database, pytest.raises(LibraryError, match="holds no export"):
        len(database)


@pytest.mark.parametrize("home", [None, "extensions"])
def test_pgvector_is_found_from_every_schema(shop, url, sql, home):
    sql("CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA extensions")
    if home:
        sql(f"CREATE EXTENSION vector SCHEMA {home}")
    for schema in ("a", "b,public", "a"):
        shop.export(in_schema(url, schema))
        with cisbop.connect(in_schema(url, schema)) as database:
            assert database.search("item:sku-1", 3) == shop.search("item:sku-1", 3)
    query = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
    assert sql(query) == [(home or "public",)]


def test_no_lock_outlasts_an_export_whose_connection_stays_open(shop, url, sql, monkeypatch):
    pools = []
    monkeypatch.setattr(DatabaseConnections, "close", lambda pool: pools.append(pool))
    shop.export(url)
    assert sql("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == [(0,)]
    monkeypatch.undo()
    pools.pop().close()


def test_a_filter_is_read_and_refused_as_in_a_library(library, url):
    filter_forms.stock(library).export(url)
    with cisbop.connect(url) as database:
        for where, keys in filter_forms.FOUND:
            assert {entry.key for entry in database.list(where)} == keys
        for where, message in filter_forms.REFUSED:
            with pytest.raises(QueryError, match=message):
                database.search(photo(0), where=where)


def test_another_library_replaces_an_export_only_when_asked_to(shop, library, url, sql, run):
    shop.export(url)
    for seed in reversed(range(5)):
        library.put(KEYS[seed], photo(seed))
    with pytest.raises(ServerError, match="another library"):
        library.export(url)
    assert sql("SELECT count(*) FROM cisbop_pictures") == [(40,)]
    assert run("export", url, "--library", library.folder, "--replace").code == 0
    with cisbop.connect(url) as database:
        assert database.search("item:sku-1") == library.search("item:sku-1")
        for key in KEYS[:5]:
            library.delete(key)
        library.export(url)
        assert (len(database), database.search(photo(1))) == (0, [])


def test_presets_come_and_go_with_their_cues(shop, url, sql, tiny_models):
    shop.export(url, cues="look")
    with cisbop.connect(url) as database:
        with pytest.raises(LibraryError, match=r"lacks .* luminance"):
            database.search("item:sku-1", cues="thesis")
        shop.index(cues="neural,words", workers=0)
        shop.export(url)
        with mock.patch.object(VectorReader, "scan", side_effect=AssertionError("all were read")):
            for query in ({"like": photo(77), "cues": "neural"}, {"text": "a red shoe"}):
                assert database.search(**query) == shop.search(**query)
        assert database.search(photo(77), text="a shoe") == shop.search(photo(77), text="a shoe")
    indexes = sql("SELECT indexname FROM pg_indexes WHERE indexdef ~ 'hnsw' ORDER BY 1")
    assert indexes == [
        (f"cisbop_pictures_{name}",) for name in ("best", "look", "neural", "thesis", "words")
    ]
    shop.export(url, cues="look")
    assert sql("SELECT count(look), count(neural) FROM cisbop_pictures") == [(40, 0)]
    with pytest.raises(QueryError, match="whole cues"):
        shop.export(url, cues="fourier:low")


def test_a_preset_that_is_too_long_for_an_index_is_searched_without(shop, url, sql, monkeypatch):
    monkeypatch.setattr("cisbop.postgres.schema.HNSW_DIMENSIONS", 500)
    shop.export(url)
    assert sql("SELECT count(*) FROM pg_indexes WHERE indexdef ~ 'hnsw'") == [(1,)]
    with cisbop.connect(url) as database:
        assert database.search("item:sku-1") == shop.search("item:sku-1")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_any_name_stays_text(library, url, sql, tmp_path):
    (path,) = write_photos(tmp_path / "photos", 1)
    path.rename(path.with_name("'; %s 写真\n" + os.fsdecode(b"\xe9.jpg")))
    library.index(path.parent, workers=0)
    library.export(url)
    assert sql("SELECT location FROM cisbop_pictures") == [
        (f"{path.parent}/'; %s 写真\n\\xe9.jpg",)
    ]


def test_a_mistyped_library_or_folder_empties_no_table(shop, url, sql, run, tmp_path):
    shop.export(url)
    assert "no library" in run("export", url, "--library", tmp_path / "typo").err
    assert "no picture lies" in run("export", url, "--library", shop.folder, "--under", "typo").err
    assert sql("SELECT count(*) FROM cisbop_pictures") == [(40,)]


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://tester:hunter2@{server}/postgres",
        "postgresql://{server}/postgres?user=tester&password=hunter2",
        "postgresql+psycopg://tester:hunter2@{server}/postgres",
        "postgresql://tester:a@hunter2@{server}/postgres",
        "postgresql://tester:a/hunter2@{server}/postgres",
        "postgresql://tester:%hunter2@{server}/postgres",
        "postgresql://tester:hunter2@{server}/postgres?hunter2",
        "postgresql:/tester:hunter2@{server}/postgres",
        "mysql://tester:hunter2@{server}/postgres",
    ],
)
def test_no_message_holds_the_password(stocked, postgres, run, form):
    url = form.format(server=f"127.0.0.1:{postgres.port}")
    for done in (run("export", url, "--library", stocked), run("list", "--server", url)):
        assert (done.code, done.err.count("\n")) == (1, 1)
        assert "hunter2" not in done.out + done.err


def test_a_database_without_an_export_says_so(url):
    with cisbop.connect(url) as database, pytest.raises(CisbopError, match="cisbop export"):
        database.search(1)


def test_a_streaming_replica_answers_with_the_primary_stopped(shop, postgres):
    with Postgres(fsync="off") as primary, Postgres(primary) as replica:
        shop.export(primary.url())
        # A clean stop sends the replica all that was written, which it then has to replay.
        with psycopg.connect(primary.url()) as db:
            (written,) = db.execute("SELECT pg_current_wal_lsn()").fetchone()
        primary.stop()
        with psycopg.connect(replica.url(), autocommit=True) as db:
            while db.execute("SELECT pg_last_wal_replay_lsn() < %s", [written]).fetchone()[0]:
                time.sleep(0.05)
        with cisbop.connect(replica.url()) as database:
            query = {"like": photo(77), "where": {"in_stock": True}}
            assert database.search(**query) == shop.search(**query)
            replica.stop()
            with pytest.raises(ServerError):
                database.search(**query)
            replica.start()
            assert database.search(**query) == shop.search(**query)


def test_waiting_threads_make_no_further_connections_and_outlast_a_close(indexed, url, sql):
    indexed[0].export(url)
    others = """SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event_type = 'Lock'"""
    with cisbop.connect(url) as database, ThreadPoolExecutor(20) as threads:
        sql("BEGIN")
        sql("LOCK cisbop_settings")
        counts = threads.map(lambda _: len(database), range(20))
        while sql(others) < [(8,)]:
            sql("SELECT pg_stat_clear_snapshot(), pg_sleep(0.1)")
        sql("SELECT pg_stat_clear_snapshot(), pg_sleep(0.3)")
        assert sql(others) == [(8,)]
        database.close()
        sql("COMMIT")
        assert list(counts) == [60] * 20
