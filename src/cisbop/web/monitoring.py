"""Prometheus metrics, and the optional log of requests.

Both name a request by its route, such as ``put_item``, and never by its URL. So they hold no
token, key, query or visitor's address.
"""

import json
import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TextIO

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cisbop.errors import CisbopError
from cisbop.library import Library


class Metrics:
    """One server's metrics."""

    def __init__(self, library: Library) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "cisbop_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "cisbop_request_seconds", "Time taken to answer.", ["route"], registry=registry
        )
        pictures = Gauge("cisbop_pictures", "Pictures and items.", registry=registry)
        pictures.set_function(lambda: _count_pictures(library))


def _count_pictures(library: Library) -> float:
    """A library that cannot be read must not take the other metrics with it."""
    try:
        return len(library)
    except CisbopError:
        return math.nan


@dataclass
class RequestRecorder:
    """Count and time each request, and write a line of JSON about it to `log`, if there is one."""

    app: ASGIApp
    metrics: Metrics
    log: TextIO | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, status = time.perf_counter(), 500

        async def send_and_note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self.app(scope, receive, send_and_note_status)
        finally:
            if scope["type"] == "http":
                self._record(scope, status, time.perf_counter() - start)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        route = getattr(scope.get("route"), "name", None) or "other"
        self.metrics.requests.labels(route, status).inc()
        self.metrics.seconds.labels(route).observe(seconds)
        if self.log:
            line = {
                "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
                "method": scope["method"],
                "route": route,
                "status": status,
                "ms": round(1000 * seconds, 1),
            }
            print(json.dumps(line), file=self.log, flush=True)
