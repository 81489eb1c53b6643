"""The parts of the OpenAPI description that FastAPI cannot derive from a route's signature."""

from typing import Any

from fastapi import FastAPI
from pydantic import TypeAdapter

from docevent.formats.limits import MAX_NESTING
from docevent.server import api_models
from docevent.server.limits import Limits

_REF_TEMPLATE = "#/components/schemas/{model}"
_SKIPPED_TEXT_HEADERS = {
    api_models.SKIPPED_DOCUMENTS_HEADER: {
        "description": "The number of documents with text that was skipped, because the model doesn't "
        "support its language. Absent if no text was skipped.",
        "schema": {"type": "integer", "minimum": 1},
    },
    api_models.SKIPPED_LANGUAGES_HEADER: {
        "description": "The ISO 639 codes of the skipped text, separated by commas.",
        "schema": {"type": "string", "examples": ["de,es"]},
    },
}


def describe_errors(limits: Limits, *status_codes: int) -> dict[int | str, dict[str, Any]]:
    """Return FastAPI's `responses` argument for `status_codes`."""
    descriptions = {
        401: "The API key is missing or invalid.",
        403: "The Host header is not a loopback address, or the request is cross-origin.",
        408: f"The body was not received within {limits.client_seconds:g} seconds.",
        413: f"The body exceeds {limits.max_body:,} bytes.",
        415: "The Content-Type is not application/json.",
        422: f"Invalid JSON, document or query parameter, or nesting deeper than {MAX_NESTING} levels.",
        500: "The detector failed on this request.",
        503: "The request queue is full. Retry-After contains the delay in seconds.",
    }
    # With the "model" key, FastAPI would use the media type of the route's successful response.
    content = {"application/json": {"schema": {"$ref": _REF_TEMPLATE.format(model="Error")}}}
    return {code: {"description": descriptions[code], "content": content} for code in status_codes}


def generate_openapi(app: FastAPI) -> dict[str, Any]:
    """Return FastAPI's description of `app`, with the error schema and the body and headers of /detect.

    /detect has no body parameter, because FastAPI would buffer and parse the body before authentication
    and admission control.
    """
    description = FastAPI.openapi(app)
    adapter: TypeAdapter[Any] = TypeAdapter(api_models.Document | list[api_models.Document])
    body_schema = adapter.json_schema(ref_template=_REF_TEMPLATE)
    description["components"]["schemas"] |= body_schema.pop("$defs")
    description["components"]["schemas"]["Error"] = TypeAdapter(api_models.Error).json_schema()
    operation = description["paths"]["/detect"]["post"]
    operation["responses"]["200"]["headers"] = _SKIPPED_TEXT_HEADERS
    operation["requestBody"] = {
        "required": True,
        "content": {"application/json": {"schema": body_schema}},
    }
    return description
