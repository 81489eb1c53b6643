"""Prometheus metrics and error logging. Neither contains data from a request."""

import logging
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from fastapi import Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from docevent.server.admission import AdmissionController
from docevent.server.serialization import create_error_response

logger = logging.getLogger("docevent")

_is_suppressing_warnings = ContextVar("is_suppressing_warnings", default=False)
logger.addFilter(lambda record: record.levelno > logging.WARNING or not _is_suppressing_warnings.get())


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Drop the current thread's warnings, which may quote a request, such as the type of a kept trigger."""
    with _is_suppressing_warnings.set(True):
        yield


def handle_internal_error(error: BaseException) -> Response:
    """Log the type and traceback of `error`, and return a 500 response.

    The exception's message is omitted, because it may contain document text.
    """
    stack_trace = "".join(traceback.format_tb(error.__traceback__)).rstrip()
    logger.error("a request failed with %s at:\n%s", type(error).__name__, stack_trace)
    return create_error_response(500, "internal server error. The server's log contains the traceback.")


class Metrics:
    """An application's metrics. Labels are limited to routes and status codes, which bounds cardinality."""

    def __init__(self, admission: AdmissionController) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._request_count = Counter(
            "docevent_requests", "Completed requests.", ["route", "status"], registry=registry
        )
        self._request_duration = Histogram(
            "docevent_request_seconds", "Request duration in seconds.", ["route"], registry=registry
        )
        self._document_count = Counter("docevent_documents", "Processed documents.", registry=registry)
        self._batch_size = Histogram(
            "docevent_batch_requests",
            "Requests per batch.",
            buckets=[1, 2, 4, 8, 16, 32, 64],
            registry=registry,
        )
        queue_length = Gauge("docevent_queue_requests", "Requests in the queue.", registry=registry)
        queue_length.set_function(lambda: admission.request_count)
        queue_bytes = Gauge("docevent_queue_bytes", "Bytes of buffered request bodies.", registry=registry)
        queue_bytes.set_function(lambda: admission.byte_count)

    def record_request(self, route: str, status_code: int, duration_seconds: float) -> None:
        self._request_count.labels(route, status_code).inc()
        self._request_duration.labels(route).observe(duration_seconds)

    def record_batch(self, request_count: int, document_count: int) -> None:
        self._batch_size.observe(request_count)
        self._document_count.inc(document_count)

    def create_response(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)


class MonitoringMiddleware:
    """Records request metrics, and handles uncaught exceptions, whose messages the ASGI server would log."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start_time, status_code = time.perf_counter(), 0

        async def send_and_record_status(message: Message) -> None:
            nonlocal status_code
            status_code = message.get("status", status_code)
            await send(message)

        try:
            await self._app(scope, receive, send_and_record_status)
        except Exception as error:
            response = handle_internal_error(error)
            if not status_code:
                await response(scope, receive, send_and_record_status)
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.record_request(route, status_code, time.perf_counter() - start_time)
