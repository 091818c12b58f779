import socket

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from cisbop.errors import QueryError, ServerError
from cisbop.web import security, serving


@pytest.fixture(scope="module")
def client():
    app = FastAPI()
    app.add_middleware(security.BoundedBodies, limit=20, larger={"/large": 200})
    app.add_middleware(security.SameOriginWrites)
    app.add_middleware(security.SecurityHeaders)
    security.answer_errors_as_json(app)

    @app.post("/small")
    @app.post("/large")
    def count(numbers: list[int]):
        if not numbers:
            raise QueryError("no numbers in caf\udce9.jpg")
        return len(numbers)

    return TestClient(app)


def test_an_expected_failure_is_json_with_its_cause(client):
    answer = client.post("/small", json=[])
    assert answer.status_code == 422
    assert answer.json() == {"detail": "no numbers in caf\udce9.jpg", "kind": "QueryError"}
    assert "script-src 'self'" in answer.headers["content-security-policy"]


def test_a_malformed_body_is_explained_in_one_line(client):
    assert client.post("/small", json=[1, "x"]).json()["detail"].startswith("1: Input should be")


def test_a_body_is_bounded_whether_or_not_it_declares_its_size(client):
    assert client.post("/large", json=[1] * 30).json() == 30
    assert client.post("/small", json=[1] * 30).status_code == 413
    streamed = client.post("/small", content=iter([b"[1", b",1" * 30, b"]"]))
    assert streamed.status_code == 413
    assert "limit of 20 bytes" in streamed.json()["detail"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"origin": "http://testserver"}, 200),
        ({"origin": "https://proxy.example", "sec-fetch-site": "same-origin"}, 200),
        ({"origin": "http://testserver:81"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "same-site"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_only_our_own_page_and_programs_may_write(client, headers, status):
    assert client.post("/small", json=[1], headers=headers).status_code == status


def test_a_taken_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(ServerError, match=f"port {port} is taken"):
            serving.listen("127.0.0.1", port)
