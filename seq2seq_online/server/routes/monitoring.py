"""Health, and metrics for Prometheus."""

import asyncio
import time
from functools import partial

import prometheus_client as prometheus
from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from seq2seq_online.errors import UnavailableError
from seq2seq_online.server.replies import success
from seq2seq_online.server.services import Services
from seq2seq_online.version import __version__

router = APIRouter()
HEALTH_SECONDS = 3.0


@router.get("/health")
async def health(request: Request) -> Response:
    memories = request.app.state.services.memories
    # A model in this process is not asked: it would keep a probe waiting through a long undo.
    if memories.is_served:
        # A call waits for Serving to restart, which a probe must not. Probes share that call.
        asked = getattr(request.app.state, "status_call", None)
        if not asked or asked.done():
            asked = asyncio.ensure_future(run_in_threadpool(memories.default.status))
            asked.add_done_callback(lambda call: call.cancelled() or call.exception())  # not logged
            request.app.state.status_call = asked
        if not (await asyncio.wait([asked], timeout=HEALTH_SECONDS))[0]:
            raise UnavailableError(f"TensorFlow Serving did not answer in {HEALTH_SECONDS:g} s.")
        asked.result()
    several = {"pairs": memories.pairs} if len(memories.pairs) > 1 else {}
    return success({"version": __version__, "languages": memories.pairs[0]} | several)


@router.get("/metrics")
def metrics(request: Request) -> Response:
    text = prometheus.generate_latest(request.app.state.registry)
    return Response(text, media_type=prometheus.CONTENT_TYPE_LATEST)


def registry_of(services: Services) -> prometheus.CollectorRegistry:
    def edits() -> int:
        return sum(each.edit_count for each in services.memories.kept_loaded.values())

    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    for name, text, read in [
        ("edits", "Edits that the default memory holds", edits),
        ("memories_loaded", "Models that are loaded", lambda: services.memories.loaded),
        ("imports_unfinished", "Imports running or waiting", lambda: services.imports.unfinished),
    ]:
        prometheus.Gauge(f"seq2seq_{name}", text, registry=registry).set_function(read)
    text = "Calls that wait for a thread"
    waiting = prometheus.Gauge("seq2seq_calls_waiting", text, ["kind"], registry=registry)
    for lane in services.lanes.all:
        waiting.labels(lane.name).set_function(partial(getattr, lane, "waiting"))
    return registry


class Timing:
    """Labels come from the table of routes, so that no caller can add a series."""

    def __init__(self, app: ASGIApp, registry: prometheus.CollectorRegistry) -> None:
        self._app = app
        self._seconds = prometheus.Histogram(
            "seq2seq_request_seconds", "Time to answer", ["handler", "status"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, answered = time.perf_counter(), False

        def observe(status: int) -> None:
            handler = getattr(scope.get("endpoint"), "__name__", "other")
            self._seconds.labels(handler, status).observe(time.perf_counter() - began)

        async def noting(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                observe(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, noting)
        finally:
            if not answered:
                observe(500)
