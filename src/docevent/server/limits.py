"""The server's resource limits."""

from dataclasses import asdict, dataclass

from docevent.errors import SettingError

_QUEUE_SIZE_MULTIPLIER = 8
_EXTRA_CONNECTION_COUNT = 128


@dataclass(frozen=True)
class Limits:
    max_body: int = 2 * 2**20
    """Maximum size of a request body, in bytes."""
    max_queue: int = 256
    """Maximum number of requests, each counted from the end of its body until its response is sent."""
    client_seconds: float = 30
    """Timeout for each of receiving headers, receiving a body and sending a response. Detection has none."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if not value > 0:
                raise SettingError(f"`{name}` must be greater than 0, but is {value}.")

    @property
    def max_queue_bytes(self) -> int:
        return _QUEUE_SIZE_MULTIPLIER * self.max_body

    @property
    def max_connections(self) -> int:
        """Exceeds `max_queue`, so that a full queue leaves connections for 503 responses and /health."""
        return self.max_queue + _EXTRA_CONNECTION_COUNT
