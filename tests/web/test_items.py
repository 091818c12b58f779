"""Items over HTTP, and through the remote client."""

import asyncio
import io
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import httpx
import pytest
from fastapi.testclient import TestClient
from hypothesis import example, given, settings
from hypothesis import strategies as st

import cisbop
from cisbop.errors import LimitError, PictureError, QueryError, ServerError
from cisbop.indexing.items import prepare_batch
from cisbop.web.app import create_app
from cisbop.web.pool import ItemWriter
from tests.browser import PATIENCE, Server
from tests.photos import photo


def jpeg(seed):
    photo(seed).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A server that began on an empty folder, as on a new volume."""
    folder = tmp_path_factory.mktemp("volume")
    tokens = {"CISBOP_TOKEN": "read", "CISBOP_WRITE_TOKEN": "write"}
    with (
        Server("serve", "--library", folder, env=tokens) as server,
        cisbop.connect(server.url, "read", write_token="write") as remote,
        cisbop.Library(folder) as library,
        httpx.Client(
            base_url=f"{server.url}/api/items",
            headers={"authorization": "Bearer write"},
            timeout=PATIENCE,
        ) as api,
    ):
        yield SimpleNamespace(**locals())


def test_each_write_is_found_by_the_next_search_and_may_be_repeated(shop):
    def found():
        hits = shop.remote.search(jpeg(1), where={"key": "shoes/1"})
        return [(hit.location, hit.metadata) for hit in hits]

    assert shop.api.put("shoes/1", content=jpeg(1)).status_code == 201
    assert found() == [("item:shoes/1", {})]
    for _ in range(2):
        assert shop.api.patch("shoes/1", json={"price": 5, "sale": True}).status_code == 200
        assert shop.api.patch("shoes/1", json={"sale": None}).status_code == 200
        assert shop.api.put("shoes/1", content=jpeg(1)).status_code == 200
        assert found() == [("item:shoes/1", {"price": 5})]
    preview = shop.api.get("shoes/1").json()["preview"]
    assert shop.api.get(shop.server.url + preview).content == shop.library.preview("item:shoes/1")
    assert [shop.api.delete("shoes/1").json()["existed"] for _ in range(2)] == [True, False]
    assert (found(), shop.api.get("shoes/1").status_code) == ([], 404)


@settings(max_examples=15)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=12))
@example("..")
@example("/a/../b//")
@example("a\n")
@example("100%2F ?#+&")
@example("写" * 256)
def test_any_text_is_a_key(shop, key):
    assert shop.remote.put(key, jpeg(2), {key[:9]: key})
    shop.remote.set_metadata(key, {"other field": 1})
    (entry,) = shop.library.list({"key": key})
    assert (entry.key, entry.metadata) == (key, {key[:9]: key, "other field": 1})
    assert shop.remote.search(f"item:{key}") == shop.library.search(f"item:{key}")
    assert shop.remote.delete(key)


def test_a_picture_gets_the_vectors_that_a_local_put_gives_it(shop, library):
    for each in (shop.remote, library):
        each.put("same", photo(3, (900, 600)))
    remote, local = (each.vectors("item:same") for each in (shop.library, library))
    assert {cue: v.tolist() for cue, v in remote.items()} == {
        c: v.tolist() for c, v in local.items()
    }


def test_a_bad_write_is_refused_and_changes_nothing(shop):
    shop.remote.put("kept", jpeg(4), {"price": 5})
    before = shop.library.list()
    for error, write in [
        (PictureError, lambda: shop.remote.put("kept", jpeg(5)[:700])),
        (PictureError, lambda: shop.remote.put("kept", b"")),
        (LimitError, lambda: shop.remote.put("k" * 257, jpeg(5))),
        (QueryError, lambda: shop.remote.set_metadata("absent", {"price": 1})),
    ]:
        with pytest.raises(error):
            write()
    answers = [
        shop.api.patch("kept", json={"sizes": [[1, 2]]}),
        shop.api.patch("kept", content='{"price": NaN}'),
        shop.api.patch("kept", content="[]"),
        shop.api.put("kept", files={"picture": jpeg(5)}, data={"metadata": "{"}),
        shop.api.put("caf%E9", content=jpeg(5)),
        shop.api.delete(""),
        shop.api.patch("kept", json={"text": "x" * 20_000}),
    ]
    assert [answer.status_code for answer in answers] == [422] * 6 + [413]
    with (
        cisbop.connect(shop.server.url, "read") as reader,
        pytest.raises(ServerError, match="write"),
    ):
        reader.delete("kept")
    assert shop.library.list() == before


def test_without_a_write_token_even_localhost_cannot_write(library):
    client = TestClient(create_app(library), "http://localhost")
    for method in ("PUT", "PATCH", "DELETE"):
        answer = client.request(method, "/api/items/sku", content=jpeg(1))
        assert (answer.status_code, "CISBOP_WRITE_TOKEN" in answer.text) == (403, True)


def test_acknowledged_writes_of_many_clients_outlast_a_kill(shop):
    def write(number):
        shop.remote.put(f"many-{number}", jpeg(10 + number), {"number": number})
        if number % 2:
            shop.remote.delete(f"many-{number}")
        with pytest.raises(QueryError):  # It fails alone, whatever shares its commit.
            shop.remote.set_metadata("absent", {})

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(write, range(24)))
    shop.server.kill()
    shop.server.start()
    kept = shop.remote.list("key~many-")
    assert sorted(entry.metadata["number"] for entry in kept) == list(range(0, 24, 2))


def test_a_picture_that_crashes_its_decoder_fails_alone(library, monkeypatch):
    library.create()
    monkeypatch.setattr("cisbop.search.threads.cores", lambda: 1)
    monkeypatch.setattr(
        "cisbop.web.pool.prepare_batch",
        lambda files, recipe: prepare_batch(files, recipe) if all(files) else os._exit(1),
    )

    async def prepare_together(*files):
        with closing(ItemWriter(library)) as writer:
            puts = (writer.prepare("key", data, None) for data in files)
            return await asyncio.gather(*puts, return_exceptions=True)

    good, fatal, bad = asyncio.run(prepare_together(jpeg(1), b"", b"no picture"))
    assert library.write_items([good])[0].changed
    assert ("crashed" in str(fatal), "crashed" in str(bad)) == (True, False)
    assert isinstance(bad, PictureError)
