"""Admission control: bounds the number of queued requests and the total size of their bodies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request

from docevent.server.limits import Limits


class AdmissionController:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self.request_count = 0
        self.byte_count = 0

    @asynccontextmanager
    async def admit_request(self, request: Request) -> AsyncIterator[bytearray]:
        """Yield the request's body, and count the request against the limits until the context exits.

        A request counts toward `max_queue` only once its body is complete, so that stalled uploads cannot
        fill the queue. Raises `HTTPException` with status 408, 413 or 503.
        """
        content_length = request.headers.get("content-length", "")
        self._check_body_size(int(content_length) if content_length.isdecimal() else 0)
        self._check_request_count()  # Avoids buffering a body while the queue is full.
        body = bytearray()
        try:
            await self._receive_body(request, body)
            self._check_request_count()
            self.request_count += 1
            try:
                yield body
            finally:
                self.request_count -= 1
        finally:
            self.byte_count -= len(body)

    async def _receive_body(self, request: Request, body: bytearray) -> None:
        """Append to `body`. Bytes are counted on arrival, so Content-Length reserves no capacity."""
        timeout_seconds = self._limits.client_seconds
        try:
            async with asyncio.timeout(timeout_seconds):
                async for chunk in request.stream():
                    body_size = len(body) + len(chunk)
                    self._check_body_size(body_size)
                    # `body_size` bytes must remain free, so that large bodies cannot starve smaller ones.
                    if chunk and self.byte_count + len(chunk) + body_size > self._limits.max_queue_bytes:
                        raise _create_queue_full_error()
                    body += chunk
                    self.byte_count += len(chunk)
        except TimeoutError:
            detail = f"the body was not received within {timeout_seconds:g} seconds. Retry the request."
            raise HTTPException(408, detail, {"Connection": "close"}) from None

    def _check_request_count(self) -> None:
        if self.request_count >= self._limits.max_queue:
            raise _create_queue_full_error()

    def _check_body_size(self, body_size: int) -> None:
        if body_size > self._limits.max_body:
            raise HTTPException(
                413,
                f"the body exceeds the limit of {self._limits.max_body:,} bytes. "
                "Send fewer documents per request, or increase the server's `max_body`.",
            )


def _create_queue_full_error() -> HTTPException:
    return HTTPException(503, "the request queue is full. Retry after 1 second.", {"Retry-After": "1"})
