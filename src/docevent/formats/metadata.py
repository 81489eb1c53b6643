"""Converts the user's metadata to JSON's types."""

import base64
import datetime
import math
from typing import Any


def convert_to_json_value(value: Any) -> Any:
    """Return `value` in JSON's types. NaN becomes None, and an infinity or a decimal becomes a string."""
    match value:
        case str() | int() | None:
            return value
        case float():
            return value if math.isfinite(value) else None if math.isnan(value) else str(value)
        case list() | tuple():
            return [convert_to_json_value(element) for element in value]
        case dict():
            return {str(key): convert_to_json_value(element) for key, element in value.items()}
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
    return str(value)
