"""The HTTP interface. `serve` runs a server, and `create_app` returns the ASGI application."""

from docevent.errors import require_extra

with require_extra("serve", "The server"):
    from docevent.server.app import create_app
    from docevent.server.limits import Limits
    from docevent.server.runner import serve

__all__ = ["Limits", "create_app", "serve"]
