"""Access control: a bearer token or, without an API key, loopback and same-origin checks."""

import hmac
import re
from ipaddress import ip_address

from fastapi import HTTPException, Request
from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from docevent.errors import SettingError

API_KEY_VARIABLE = "DOCEVENT_API_KEY"
_HOST_PATTERN = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<name>[^:]+))(?::\d+)?")

# The dependencies in this module are coroutines, because FastAPI runs synchronous ones in a thread pool.


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Authenticator(HTTPBearer):
    """A dependency that requires `api_key` as the bearer token, and declares the OpenAPI security scheme."""

    def __init__(self, api_key: str) -> None:
        if not re.fullmatch("[!-~]+", api_key):
            raise SettingError("the API key must be printable ASCII without spaces, to be valid in a header.")
        super().__init__(scheme_name="key", auto_error=False)
        self._api_key = api_key.encode()

    async def __call__(self, request: HTTPConnection) -> None:
        bearer = await super().__call__(request)
        if bearer is None or not hmac.compare_digest(bearer.credentials.strip().encode(), self._api_key):
            detail = "the API key is missing or invalid. Send it as 'Authorization: Bearer KEY'."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


async def require_local_origin(request: Request) -> None:
    """Reject cross-origin requests, and DNS rebinding, in which Host contains the remote site's name."""
    host = request.headers.get("host", "")
    match = _HOST_PATTERN.fullmatch(host)
    if not match or not is_loopback(match["ipv6"] or match["name"]):
        raise HTTPException(
            403,
            "the Host header must be localhost or a loopback address. "
            f"To accept other host names, start the server with an API key in {API_KEY_VARIABLE}.",
        )
    if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
        raise HTTPException(403, "cross-origin requests are not allowed. Use a non-browser HTTP client.")


async def require_json_content_type(request: Request) -> None:
    """Prevent CSRF: forms cannot send this media type, and cross-origin scripts fail the CORS preflight."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        raise HTTPException(415, "the body must be JSON. Send it with 'Content-Type: application/json'.")
