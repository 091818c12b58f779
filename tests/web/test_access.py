import pytest
from fastapi import Depends
from fastapi.testclient import TestClient

from cisbop.errors import ServerError
from cisbop.web import security
from cisbop.web.app import create_app
from cisbop.web.security import choose_token
from cisbop.web.state import require_decider, require_writer


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "pictures.example"}, 403),
        ({"host": "localhost.pictures.example"}, 403),
        ({"x-forwarded-for": "192.0.2.1"}, 403),
    ],
)
def test_without_a_token_only_localhost_is_answered(indexed, headers, status):
    client = TestClient(create_app(indexed[0]), "http://127.0.0.1")
    assert client.get("/api/status", headers=headers).status_code == status


def test_the_server_refuses_another_sites_writes_and_sends_its_policy(api):
    answer = api.post("/duplicates", headers={"origin": "https://pictures.example"})
    assert answer.status_code == 403
    assert "default-src 'none'" in answer.headers["content-security-policy"]


def test_every_route_but_the_health_checks_needs_the_token(indexed):
    library, _ = indexed
    client = TestClient(create_app(library, "sesame"), "http://pictures.example")
    routes = client.get("/openapi.json").json()["paths"]
    answers = {
        path: client.request(method, path, headers={"authorization": "Bearer guess"}).status_code
        for path, methods in routes.items()
        for method in methods
    }
    assert (answers.pop("/api/health"), answers.pop("/api/ready")) == (200, 200)
    assert set(answers.values()) == {401}
    assert {client.get(path).status_code for path in ("/api/status", "/metrics")} == {401}
    signed_in = client.post("/api/session", headers={"authorization": "Bearer sesame"})
    assert {"HttpOnly", "SameSite=strict"} <= set(signed_in.headers["set-cookie"].split("; "))
    assert client.get("/api/status").status_code == 200


def test_a_token_is_made_for_any_address_but_loopback():
    assert [choose_token(host, None) for host in ("127.0.0.1", "::1", "localhost")] == [None] * 3
    made = {choose_token(host, given) for host in ("0.0.0.0", "::", "") for given in (None, "")}
    assert len(made) == 6
    assert min(map(len, made)) >= 32
    assert choose_token("127.0.0.1", "sesame") == "sesame"


def test_tokens_are_ascii_and_differ():
    with pytest.raises(ServerError, match="ASCII"):
        security.Tokens("sésame")
    with pytest.raises(ServerError, match="choose another"):
        security.Tokens("sesame", "sesame")


@pytest.mark.parametrize(
    ("token", "write_token", "shown", "statuses"),
    [
        (None, None, None, (200, 403)),
        (None, "write", None, (200, 403)),
        (None, "write", "write", (200, 200)),
        ("read", None, "read", (403, 403)),
        ("read", "write", "read", (403, 403)),
        ("read", "write", "guess", (401, 401)),
        ("read", "write", "write", (200, 200)),
    ],
)
def test_who_may_move_files_and_who_may_write_items(library, token, write_token, shown, statuses):
    app = create_app(library, token, write_token=write_token)
    paths = {"/api/move": require_decider, "/api/write": require_writer}
    for path, dependency in paths.items():
        app.post(path, dependencies=[Depends(dependency)])(lambda: None)
    client = TestClient(app, "http://localhost")
    bearer = {"authorization": f"Bearer {shown}"} if shown else {}
    assert tuple(client.post(path, headers=bearer).status_code for path in paths) == statuses
    client.post("/api/session", headers=bearer)
    assert tuple(client.post(path).status_code for path in paths) == statuses
