"""Binds the listening socket and runs the application on uvicorn."""

import asyncio
import logging
import os
import socket

import uvicorn
from starlette.types import ASGIApp

from docevent.errors import SettingError
from docevent.models.summary import Summary
from docevent.pipeline.detector import Detector
from docevent.server.app import create_app
from docevent.server.authentication import API_KEY_VARIABLE, is_loopback
from docevent.server.connections import ConnectionMiddleware, LimitedListener
from docevent.server.limits import Limits

logger = logging.getLogger("docevent")


def serve(
    detector: Detector, host: str, port: int, *, limits: Limits | None = None, summary: Summary | None = None
) -> None:
    """Serve until SIGINT or SIGTERM, then complete the in-flight requests. `port=0` selects a free port.

    The API key is read from DOCEVENT_API_KEY, because command-line arguments are visible to other users.
    """
    limits = limits or Limits()
    api_key = os.environ.get(API_KEY_VARIABLE, "").strip() or None
    app = create_app(detector, api_key=api_key, limits=limits, summary=summary)
    with LimitedListener(bind_socket(host, port, has_api_key=api_key is not None), limits) as listener:
        address, port = listener.getsockname()[:2]
        url_host = f"[{address}]" if ":" in address else address
        logger.info("Serving on http://%s:%d. Press Ctrl+C to stop.", url_host, port)
        Server(app, listener).serve_forever()


class Server:
    def __init__(self, app: ASGIApp, listener: LimitedListener) -> None:
        self._listener = listener
        # `timeout_graceful_shutdown` is unset: it would cancel detection, and idle clients time out anyway.
        config = uvicorn.Config(
            ConnectionMiddleware(app, listener),
            interface="asgi3",
            log_config=None,
            log_level="warning",
            access_log=False,  # It would contain paths and query strings.
            proxy_headers=False,  # `ConnectionMiddleware` requires the socket's actual peer address.
            lifespan="off",
            ws="none",
        )
        self._server = uvicorn.Server(config)

    def serve_forever(self) -> None:
        asyncio.run(self._server.serve([self._listener]), loop_factory=self._listener.create_event_loop)

    def request_shutdown(self) -> None:
        """Start a graceful shutdown, as SIGTERM does. Thread-safe."""
        self._server.should_exit = True


def bind_socket(host: str, port: int, *, has_api_key: bool) -> socket.socket:
    """Return a listening socket, preferring IPv4. A non-loopback `host` requires an API key."""
    try:
        address_infos = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except OSError, UnicodeError:
        raise SettingError(f"cannot resolve '{host}'. Set `host` to an IP address or a host name.") from None
    family, *_, address = min(address_infos, key=lambda address_info: address_info[0] != socket.AF_INET)
    if not has_api_key and not is_loopback(str(address[0])):
        raise SettingError(
            f"{host} is not a loopback address, so it requires an API key. Set the environment variable "
            f"{API_KEY_VARIABLE} to a long random string, or set `host` to 127.0.0.1."
        )
    try:
        return socket.create_server(address, family=family)
    except OSError as error:
        reason = os.strerror(error.errno or 0).lower()
        raise SettingError(
            f"cannot listen on port {port} of {host}: {reason}. Set a different `port` or `host`."
        ) from None
