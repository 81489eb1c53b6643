"""Binary output to standard output, and the escaping of control characters for a terminal."""

import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

_CONTROL_CHARACTER = re.compile(rb"[\x00-\x08\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")
"""C0, DEL and C1 in UTF-8, except for ASCII whitespace."""
_CONTROL_PICTURES_START = 0x2400


@contextmanager
def open_standard_output() -> Iterator[BinaryIO]:
    """Yield a buffered stream, whose `write` writes everything or raises."""
    sys.stdout.flush()
    if isinstance(sys.stdout.buffer, io.FileIO):  # Under PYTHONUNBUFFERED, a write may be partial.
        with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
            yield stream
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()


class ControlEscapingWriter(io.BufferedIOBase):
    """Replaces each control character in UTF-8 with one visible character, which preserves offsets."""

    def __init__(self, stream: BinaryIO, losses: Counter[str]) -> None:
        self._stream = stream
        self._losses = losses

    def writable(self) -> bool:
        return True

    def write(self, data: Any, /) -> int:
        escaped_data, replacement_count = _CONTROL_CHARACTER.subn(_get_control_picture, data)
        self._losses["control characters, replaced to protect the terminal"] += replacement_count
        self._stream.write(escaped_data)
        return len(data)


def _get_control_picture(match: re.Match[bytes]) -> bytes:
    code = match[0][0]
    return (chr(_CONTROL_PICTURES_START + code) if code < ord(" ") else "\ufffd").encode()
