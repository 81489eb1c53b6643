"""Escaping of texts, labels and file names for the plain-text annotation formats."""

import re
from urllib.parse import unquote

from docevent.formats.context import WriteContext

_UNWRITABLE_CHARACTER = re.compile("[\0\ud800-\udfff]|^\ufeff")


def sanitize_text(text: str, context: WriteContext) -> str:
    """Return a text of the same length that round-trips through a UTF-8 file."""
    text, replacement_count = _UNWRITABLE_CHARACTER.subn("\ufffd", text)
    context.losses["characters that a text file can't represent"] += replacement_count
    return text


def escape_name(name: str, unsafe_pattern: re.Pattern[str]) -> str:
    """Percent-encode the matches of `unsafe_pattern`, which must match the percent sign."""
    name = name.encode(errors="backslashreplace").decode()
    return unsafe_pattern.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name)


def unescape_name(name: str, unsafe_pattern: re.Pattern[str]) -> str:
    """Invert `escape_name`. A name that it can't have produced is returned unchanged."""
    decoded_name = unquote(name)
    return decoded_name if escape_name(decoded_name, unsafe_pattern) == name else name
