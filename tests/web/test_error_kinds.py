from fastapi import FastAPI
from starlette.testclient import TestClient

from cisbop.sources.network import TransientError
from cisbop.web.security import answer_errors_as_json


def test_an_error_has_the_status_and_the_name_of_its_public_class():
    app = FastAPI()
    answer_errors_as_json(app)

    @app.get("/")
    def fail():
        raise TransientError("timed out")

    reply = TestClient(app).get("/")
    assert (reply.status_code, reply.json()["kind"]) == (409, "SourceError")
