"""Sends responses in bounded memory and time, including to clients that stop reading."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress

from starlette.types import ASGIApp, Message, Receive, Scope, Send

_CHUNK_BYTES = 2**16


class SendTimeoutMiddleware:
    def __init__(self, app: ASGIApp, timeout_seconds: float) -> None:
        self._app = app
        self._timeout_seconds = timeout_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        channel = _TimeoutChannel(receive, send, self._timeout_seconds)
        await self._app(scope, channel.receive, channel.send)
        await channel.drain_request()
        await channel.complete_response()


class _TimeoutChannel:
    """Wraps the ASGI `receive` and `send` callables of a single request."""

    def __init__(self, receive: Receive, send: Send, timeout_seconds: float) -> None:
        self._receive = receive
        self._send = send
        self._timeout_seconds = timeout_seconds
        self._body_deadline = asyncio.get_running_loop().time() + timeout_seconds
        self._has_more_body = True
        self._has_timed_out = False

    async def receive(self) -> Message:
        message = await self._receive()
        self._has_more_body = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        """Send a body in chunks, so that backpressure keeps an unread response counted in the queue."""
        if message["type"] != "http.response.body":
            return await self._send_with_timeout([message])
        body = message.get("body", b"")
        chunks = (body[offset : offset + _CHUNK_BYTES] for offset in range(0, len(body), _CHUNK_BYTES))
        await self._send_with_timeout({**message, "body": chunk, "more_body": True} for chunk in chunks)

    async def drain_request(self) -> None:
        """Discard the unread body. Closing a socket with unread data sends RST, which drops the response."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._body_deadline):
                while self._has_more_body:
                    await self.receive()

    async def complete_response(self) -> None:
        """Send the final message. After a timeout it is omitted, so the server closes the connection."""
        await self._send_with_timeout([{"type": "http.response.body"}])

    async def _send_with_timeout(self, messages: Iterable[Message]) -> None:
        if self._has_timed_out:
            return
        try:
            async with asyncio.timeout(self._timeout_seconds):
                for message in messages:
                    await self._send(message)
        except TimeoutError:
            self._has_timed_out = True
