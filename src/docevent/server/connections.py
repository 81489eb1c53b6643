"""A connection limit and an idle timeout, implemented on the sockets that the ASGI server uses.

uvicorn has neither: `limit_concurrency` still accepts and reads every connection, and no timeout applies to
request headers or to flushing a closed connection.
"""

import asyncio
import errno
import selectors
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from docevent.server.limits import Limits

type _Endpoints = tuple[tuple[str, int], tuple[str, int]]
"""The client's and the server's (host, port), as in an ASGI scope."""


class _Connection(socket.socket):
    """An accepted socket that is shut down after `timeout_seconds` without an active request."""

    def __init__(
        self, accepted: socket.socket, timeout_seconds: float, on_close: Callable[[_Connection], None]
    ) -> None:
        # asyncio sets TCP_NODELAY only if `proto` is IPPROTO_TCP. Nagle's algorithm adds 40 ms per response.
        super().__init__(accepted.family, accepted.type, socket.IPPROTO_TCP, accepted.detach())
        self._timeout_seconds = timeout_seconds
        self._on_close = on_close
        self._active_request_count = 0
        self._start_idle_timer()

    @contextmanager
    def suspend_idle_timeout(self) -> Iterator[None]:
        self._active_request_count += 1  # Pipelined requests can overlap.
        self._idle_timer.cancel()
        try:
            yield
        finally:
            self._active_request_count -= 1
            if not self._active_request_count and self.fileno() != -1:
                self._start_idle_timer()

    def close(self) -> None:
        if self.fileno() != -1:
            super().close()
            self._idle_timer.cancel()
            self._on_close(self)

    def _start_idle_timer(self) -> None:
        self._idle_timer = asyncio.get_running_loop().call_later(self._timeout_seconds, self._abort_transfer)

    def _abort_transfer(self) -> None:
        """Make reads return EOF and writes fail, so that the asyncio transport closes the socket."""
        with suppress(OSError):  # The client has already reset the connection.
            self.shutdown(socket.SHUT_RDWR)


class LimitedListener(socket.socket):
    """A listening socket that leaves connections beyond `limits.max_connections` in the kernel's backlog.

    It takes ownership of the file descriptor of `listener`, and requires the loop from `create_event_loop`.
    """

    def __init__(self, listener: socket.socket, limits: Limits) -> None:
        super().__init__(listener.family, listener.type, listener.proto, listener.detach())
        self._limits = limits
        self._connections: set[_Connection] = set()
        self._connections_by_endpoints: dict[_Endpoints, _Connection] = {}
        self._paused_key: selectors.SelectorKey | None = None

    @property
    def connection_count(self) -> int:
        return len(self._connections)

    @property
    def is_full(self) -> bool:
        return self.connection_count >= self._limits.max_connections

    def create_event_loop(self) -> asyncio.AbstractEventLoop:
        self._selector = selectors.DefaultSelector()
        return asyncio.SelectorEventLoop(self._selector)

    def get_connection(self, scope: Scope) -> _Connection | None:
        """Return the connection of the request, or None if it is already closed."""
        return self._connections_by_endpoints.get((scope["client"], scope["server"]))

    def accept(self) -> tuple[socket.socket, Any]:
        if self.is_full:
            self._pause_accepting()
            raise BlockingIOError
        try:
            accepted, client_address = super().accept()
        except OSError as error:
            if error.errno == errno.EMFILE and self._connections:
                self._pause_accepting()
                raise BlockingIOError from error
            raise
        endpoints = client_address[:2], accepted.getsockname()[:2]
        on_close = partial(self._remove_connection, endpoints)
        connection = _Connection(accepted, self._limits.client_seconds, on_close)
        self._connections.add(connection)
        self._connections_by_endpoints[endpoints] = connection
        return connection, client_address

    def _pause_accepting(self) -> None:
        """Stop polling this socket, which would stay readable and make the event loop busy-wait."""
        self._paused_key = self._selector.unregister(self.fileno())

    def _remove_connection(self, endpoints: _Endpoints, connection: _Connection) -> None:
        self._connections.remove(connection)
        # After a reset, a new connection may have the same endpoints.
        if self._connections_by_endpoints.get(endpoints) is connection:
            del self._connections_by_endpoints[endpoints]
        key, self._paused_key = self._paused_key, None
        if key is not None and self.fileno() != -1:
            self._selector.register(key.fd, key.events, key.data)


class ConnectionMiddleware:
    """Suspends the idle timeout during a request, and disables keep-alive while `listener` is full."""

    def __init__(self, app: ASGIApp, listener: LimitedListener) -> None:
        self._app = app
        self._listener = listener

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_connection_header(message: Message) -> None:
            if message["type"] == "http.response.start" and self._listener.is_full:
                message = {**message, "headers": [*message["headers"], (b"connection", b"close")]}
            await send(message)

        connection = self._listener.get_connection(scope)
        with connection.suspend_idle_timeout() if connection else nullcontext():
            await self._app(scope, receive, send_with_connection_header)
