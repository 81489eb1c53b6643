"""Parsing of request bodies and serialization of responses, both as strict JSON."""

import json
from collections.abc import Mapping
from math import isfinite
from typing import Any, NamedTuple

from fastapi import Response

from docevent.document import Document
from docevent.errors import InputError
from docevent.formats import limits


class DetectRequest(NamedTuple):
    documents: list[Document]
    is_list: bool


def parse_request(body: bytes | bytearray) -> DetectRequest:
    """Parse and validate `body`. Each document has a `source`, so that no message contains its `id`."""
    value = _parse_json(body)
    if not isinstance(value, list):
        return DetectRequest([Document.from_dict(value, "body")], is_list=False)
    documents = [Document.from_dict(record, f"body[{index}]") for index, record in enumerate(value)]
    return DetectRequest(documents, is_list=True)


def _parse_json(body: bytes | bytearray) -> Any:
    try:
        text = body.decode("utf-8-sig")
        value = json.loads(text, parse_float=_parse_finite_float, parse_constant=_parse_finite_float)
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte {error.start} is not valid UTF-8. Encode the body as UTF-8.", "body"
        ) from None
    except json.JSONDecodeError as error:
        message = f'invalid JSON: {error}. Send an object such as {{"text": "..."}}.'
        raise InputError(message, "body") from None
    except ValueError:
        message = "contains NaN, an infinity or a number with too many digits. Use null or a string instead."
        raise InputError(message, "body") from None
    except RecursionError:
        limits.check_nesting(limits.MAX_NESTING + 1, "body")
    limits.check_nesting(limits.compute_json_depth(value), "body")
    return value


def _parse_finite_float(literal: str) -> float:
    """Reject NaN and infinities: metadata is copied to the response, which must be standard JSON."""
    if not isfinite(number := float(literal)):
        raise ValueError
    return number


def create_json_response(
    content: object, status_code: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """Serialize `content`. Unpaired surrogates, which UTF-8 cannot encode, become JSON escape sequences."""
    text = json.dumps(content, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return Response(text.encode(errors="backslashreplace"), status_code, headers, "application/json")


def create_error_response(
    status_code: int, detail: str, headers: Mapping[str, str] | None = None
) -> Response:
    return create_json_response({"detail": detail}, status_code, headers)
