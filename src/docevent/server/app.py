"""The ASGI application and its routes."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from functools import cache, partial
from typing import Annotated, Any

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from docevent import __version__
from docevent.models.summary import Summary
from docevent.pipeline.detector import Detector
from docevent.rendering import render_server_page
from docevent.server.admission import AdmissionController
from docevent.server.api_models import DetectedDocument, DetectQuery, Health, Model
from docevent.server.authentication import Authenticator, require_json_content_type, require_local_origin
from docevent.server.batching import Batcher
from docevent.server.limits import Limits
from docevent.server.monitoring import Metrics, MonitoringMiddleware
from docevent.server.openapi import describe_errors, generate_openapi
from docevent.server.send_timeout import SendTimeoutMiddleware
from docevent.server.serialization import create_error_response, create_json_response


def create_app(
    detector: Detector,
    *,
    api_key: str | None = None,
    limits: Limits | None = None,
    summary: Summary | None = None,
) -> FastAPI:
    """Return the ASGI application. Without `api_key`, it accepts only a loopback address as the Host.

    `summary`, from `docevent.summaries`, adds the model's name and type descriptions to /model and the page.
    """
    limits = limits or Limits()
    admission = AdmissionController(limits)
    metrics = Metrics(admission)
    batcher = Batcher(detector, metrics.record_batch)
    authentication = [] if api_key is None else [Depends(Authenticator(api_key))]
    authentication_errors = describe_errors(limits, 401) if authentication else {}

    app = FastAPI(
        title="docevent",
        version=__version__,
        openapi_url=None,  # Also disables the documentation pages, which load scripts from a CDN.
        redirect_slashes=False,
        dependencies=[] if authentication else [Depends(require_local_origin)],
        responses={} if authentication else describe_errors(limits, 403),
        exception_handlers={
            HTTPException: _handle_http_error,
            RequestValidationError: _handle_invalid_query,
            ClientDisconnect: _handle_disconnect,
        },
    )
    app.add_middleware(MonitoringMiddleware, metrics=metrics)
    app.add_middleware(SendTimeoutMiddleware, timeout_seconds=limits.client_seconds)
    app.openapi = cache(partial(generate_openapi, app))  # type: ignore[method-assign]

    @app.post(
        "/detect",
        operation_id="detect",
        summary="Detect the events in a document or a list of documents.",
        dependencies=[*authentication, Depends(require_json_content_type)],
        response_model=DetectedDocument | list[DetectedDocument],
        response_description="The input, with the detected events.",
        responses=authentication_errors | describe_errors(limits, 408, 413, 415, 422, 500, 503),
    )
    async def detect_events(
        request: Request,
        query: Annotated[DetectQuery, Query()],
        exit_stack: Annotated[AsyncExitStack, Depends(_open_exit_stack)],
    ) -> Response:
        body = await exit_stack.enter_async_context(admission.admit_request(request))
        return await _wait_for_response(request, batcher.submit_request(body, query))

    @app.get(
        "/health",
        operation_id="health",
        summary="Check that the server is running.",
        response_model=Health,
        response_description="The model is loaded.",
    )
    async def get_health() -> Response:
        return create_json_response(Health(status="ok", version=__version__))

    @app.get(
        "/model",
        operation_id="model",
        summary="Describe the model.",
        dependencies=authentication,
        response_model=Model,
        response_description="The model's languages, tasks and labels.",
        responses=authentication_errors,
    )
    async def get_model() -> Response:
        return create_json_response(_describe_model(detector, summary))

    @app.get(
        "/metrics",
        operation_id="metrics",
        summary="Get the metrics.",
        dependencies=authentication,
        response_class=PlainTextResponse,
        response_description="Metrics in the Prometheus text format.",
        responses=authentication_errors,
    )
    async def get_metrics() -> Response:
        return metrics.create_response()

    @app.get("/openapi.json", include_in_schema=False)
    async def get_openapi() -> Response:
        return create_json_response(app.openapi())

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        # Browsers ignore a framing policy in a meta element, so it must be a header.
        return HTMLResponse(render_server_page(), headers={"X-Frame-Options": "DENY"})

    return app


def _describe_model(detector: Detector, summary: Summary | None) -> Model:
    descriptions = summary.descriptions if summary else {}
    return Model(
        name=summary.name if summary else None,
        purpose=summary.purpose if summary else None,
        languages=detector.languages,
        tasks=detector.tasks,
        types=[{"name": name, "description": descriptions.get(name)} for name in detector.types],
        roles=detector.roles,
        realis=detector.realis_labels,
    )


async def _open_exit_stack() -> AsyncIterator[AsyncExitStack]:
    """A dependency whose contexts stay open until the response has been sent."""
    async with AsyncExitStack() as exit_stack:
        yield exit_stack


async def _wait_for_response(request: Request, response_future: asyncio.Future[Response]) -> Response:
    """Return the future's result, or cancel it and raise `ClientDisconnect` if the client disconnects."""
    # After the body, the only possible ASGI message is http.disconnect.
    disconnect_future: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([response_future, disconnect_future], return_when=asyncio.FIRST_COMPLETED)
        if not response_future.done():
            raise ClientDisconnect
        return response_future.result()
    finally:
        response_future.cancel()
        disconnect_future.cancel()


async def _handle_http_error(_: Request, error: HTTPException) -> Response:
    return create_error_response(error.status_code, error.detail, error.headers)


async def _handle_invalid_query(_: Request, error: RequestValidationError) -> Response:
    first_error = error.errors()[0]
    if first_error["type"] == "extra_forbidden":
        names = ", ".join(f"`{name}`" for name in DetectQuery.model_fields)
        detail = f"the query parameters are {names}. Set other options when starting the server."
    else:
        detail = f"`{first_error['loc'][1]}` must be true or false."
    return create_error_response(422, detail)


async def _handle_disconnect(_: Request, error: ClientDisconnect) -> Response:
    # 499 is nginx's "Client Closed Request". It appears only in the metrics.
    return create_error_response(499, "the client disconnected.")
