"""What an observer's browser can ask of a study: its words, and that observer's own trials.

A picture is named by its trial and its place on the screen, so that nothing tells which is the
target. Every write may be repeated safely, which is all that the page needs to lose nothing.
"""

import hashlib
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, StringConstraints

from cisbop.errors import StudyError
from cisbop.study.design.folder import Study
from cisbop.study.run.answers import (
    DETAILS,
    Answer,
    Answers,
    TakenError,
    is_placeholder,
    plain_id,
    withdraw,
)
from cisbop.study.run.schedule import PLACES
from cisbop.web import security
from cisbop.web.serving import is_loopback, static_files

_LOG = logging.getLogger("uvicorn.error")
_LOOKAHEAD = 3
_BODY_BYTES = 4096
_COOKIE_SECONDS = 180 * 24 * 3600
# Two observers may share a browser, and the same URL gives each another answer.
_PRIVATE = {"cache-control": "no-store"}


def _filled_in(participant: str) -> str:
    if is_placeholder(participant):
        raise ValueError("the recruiting site has not put an id into the link")
    return participant


_PLAIN = BeforeValidator(lambda given: plain_id(given) if isinstance(given, str) else given)
Id = Annotated[str, StringConstraints(max_length=200, pattern=r"^\P{C}*$"), _PLAIN]
Participant = Annotated[
    str,
    StringConstraints(min_length=1, max_length=200, pattern=r"^\P{C}*$"),
    _PLAIN,
    AfterValidator(_filled_in),
]
Place = Literal["top", "left", "right"]
Pixels = Annotated[int, Field(ge=0, le=100_000)]


class Consent(BaseModel):
    """The page's own `secret` lets it ask again if the reply, and so the cookie, was lost."""

    participant: Participant
    study_id: Id = ""
    session_id: Id = ""
    secret: str = Field(default_factory=secrets.token_hex, pattern=r"^[0-9a-f]{32,64}$")


class Choice(BaseModel):
    """`observer` comes with the pictures.

    An id that starts again after a withdrawal gets another, with other trials.
    """

    observer: int | None = None
    trial: int = Field(ge=1, le=1_000_000)
    side: Place
    reaction_ms: float = Field(ge=0, le=1e12)
    input: Literal["mouse", "touch", "pen", "key", "buttons"]
    viewport_width: Pixels
    viewport_height: Pixels
    pixel_ratio: float = Field(gt=0, le=100)
    shown_px: Pixels
    focus_lost: int = Field(ge=0, le=1_000_000)

    def as_answer(self) -> Answer:
        return Answer(PLACES.index(self.side), **self.model_dump(include={*DETAILS}))


def create_app(study: Study, *, any_host: bool = False, domain: str | None = None) -> FastAPI:
    """The study's server. Unless `any_host`, it answers only as this machine or as `domain`."""
    study.check()
    design, cookie, answers = study.design, f"cisbop-study-{study.id}", Answers(study)
    total = design.practice + design.trials + design.catch

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with answers:
            try:
                answers.complete_erasures()
            except StudyError as error:
                _LOG.error("%s", error)
            yield

    async def known_host(request: Request) -> None:
        name = security.host_name(request.headers)
        if not (any_host or is_loopback(name) or (domain and name == domain.lower())):
            raise HTTPException(403, f"to be reached by this name, serve with --domain {name}")

    def secrets_of(request: Request) -> list[str]:
        """Copies of a study have one id, and ports share cookies, so each secret has its own."""
        return [value for name, value in request.cookies.items() if name.startswith(cookie)]

    def secret_of(request: Request, participant: str) -> str:
        known = filter(answers.knows, secrets_of(request))
        return max(known, key=lambda each: bool(answers.find(participant, each)), default="")

    def number_of(request: Request, participant: str) -> int | None:
        found = (answers.find(participant, secret) for secret in secrets_of(request))
        return next(filter(None, found), None)

    def observer(request: Request, participant: Annotated[Participant, Query()]) -> int:
        found = number_of(request, participant)
        if found is None:
            raise HTTPException(403, "this browser has not consented under this participant id")
        return found

    def standing(number: int) -> dict[str, Any]:
        answered = answers.answered(number)
        reward = design.model_dump(mode="json", include={"completion_code", "completion_url"})
        return {"answered": answered, **(reward if answered == total else {})}

    app = FastAPI(openapi_url=None, lifespan=lifespan, dependencies=[Depends(known_host)])

    @app.get("/api/study")
    async def describe() -> Response:
        """Neither conditions nor completion code: anyone with the link may read this."""
        settings = {"trials", "practice", "catch", "break_every", "gap_ms", "task", "texts"}
        settings |= {"mouse_buttons", "id_parameter", "decline_url"}
        fields = design.model_dump(mode="json", include=settings)
        fields["trials"] += fields.pop("catch")
        return security.Json({"id": study.id, "size": study.long_side, **fields})

    @app.get("/api/session")
    def session(request: Request, participant: Annotated[Participant, Query()]) -> Response:
        """How far this browser has come under an id: null until it has consented."""
        found = number_of(request, participant)
        return security.Json(found and standing(found), headers=_PRIVATE)

    @app.get("/api/anonymous")
    def anonymous(request: Request) -> Response:
        """The anonymous id under which this browser is in the middle of the study, or null."""
        begun = (each for secret in secrets_of(request) for each in answers.unfinished(secret))
        found = next((each for each in begun if each.startswith("anonymous-")), None)
        return security.Json(found, headers=_PRIVATE)

    @app.get("/api/earlier")
    def earlier(request: Request, participant: Annotated[Participant, Query()]) -> Response:
        """For one who declines: whether anything is kept under the id, and may be erased here."""
        is_open = answers.is_open_to(participant, secret_of(request, participant))
        return security.Json(
            {"kept": is_open is not None, "erasable": bool(is_open)}, headers=_PRIVATE
        )

    @app.post("/api/withdrawal")
    def withdrawal(request: Request, participant: Annotated[Participant, Query()]) -> Response:
        """Whoever could carry on under an id may erase it."""
        is_open = answers.is_open_to(participant, secret_of(request, participant))
        if is_open is False:
            raise HTTPException(403, "this participant id was started in another browser")
        if is_open:
            withdraw(study, participant)
        return security.Json({"kept": False}, headers=_PRIVATE)

    @app.post("/api/consent")
    def consent(request: Request, given: Consent) -> Response:
        # One cookie serves all who share a laboratory's browser, so that each can come back.
        secret = secret_of(request, given.participant) or given.secret
        try:
            number = answers.enrol(given.participant, secret, given.study_id, given.session_id)
        except TakenError as error:
            raise HTTPException(403, str(error)) from error
        response = security.Json(standing(number), headers=_PRIVATE)
        secure = security.is_https(request)
        name = f"{cookie}-{hashlib.sha256(secret.encode()).hexdigest()[:8]}"
        response.set_cookie(name, secret, _COOKIE_SECONDS, secure=secure, httponly=True)
        return response

    @app.get("/api/trials/{trial}/{place}")
    def picture(
        number: Annotated[int, Depends(observer)],
        trial: int,
        place: Place,
    ) -> Response:
        within_reach = 1 <= trial <= answers.answered(number) + _LOOKAHEAD
        pictures = answers.pictures(number, trial) if within_reach else None
        if pictures is None:
            raise HTTPException(404, "this trial is not yours to see yet")
        # Not a FileResponse: its date and ETag would tell in what order the pictures were drawn.
        path = study.stimulus(pictures[PLACES.index(place)])
        try:
            content = path.read_bytes()
        except OSError as error:
            _LOG.error("cannot read %s: %s: restore it from a copy", path, error.strerror)
            raise HTTPException(410, "a picture of this study is missing") from error
        kind = "image/png" if path.suffix == ".png" else "image/jpeg"
        return Response(content, media_type=kind, headers=_PRIVATE | {"observer": str(number)})

    @app.post("/api/answers")
    def answer(number: Annotated[int, Depends(observer)], choice: Choice) -> Response:
        if choice.side == "top" and not design.is_odd_one_out:
            raise HTTPException(422, "the side is left or right")
        if choice.observer not in (None, number):
            raise HTTPException(409, "these pictures were shown before a withdrawal")
        answers.record(number, choice.trial, choice.as_answer())
        reached = standing(number)
        if reached["answered"] < choice.trial:
            raise HTTPException(409, f"trial {choice.trial} is not the next one")
        return security.Json(reached, headers=_PRIVATE)

    app.mount("/", static_files(Path(__file__).with_name("static")))
    app.add_middleware(security.BoundedBodies, limit=_BODY_BYTES)
    app.add_middleware(security.SameOriginWrites)
    app.add_middleware(security.SecurityHeaders)
    security.answer_errors_as_json(app)

    @app.exception_handler(StudyError)
    async def unsaved(_: Request, error: StudyError) -> Response:
        """The disk has failed. The researcher hears why, and the page keeps trying."""
        _LOG.error("%s", error)
        return security.refusal(503, "the answers cannot be saved just now")

    return app
