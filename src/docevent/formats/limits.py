"""Resource limits that reject corrupt or malicious input early. Real corpora are far below them."""

from typing import Any

from docevent.errors import InputError

MAX_SIZE = 256 * 2**20
"""The maximum bytes or characters in memory at once: a line, a JSON record, or a non-streamed file."""

MAX_NESTING = 200
"""The maximum nesting depth of JSON containers or XML elements."""

MAX_HTML_NESTING = 1000
"""The maximum nesting depth of HTML, in which every unclosed tag adds a level."""

MAX_COMPRESSION_RATIO = 800

UNCHECKED_DECOMPRESSED_SIZE = 16 * 2**20
"""`MAX_COMPRESSION_RATIO` applies only above this many decompressed bytes."""


def check_size(size: int, subject: str, location: str) -> None:
    if size > MAX_SIZE:
        raise InputError(
            f"{subject} exceeds the limit of {MAX_SIZE // 2**20} MiB. Split it into smaller documents; "
            "a JSONL file, with one document per line, can have any size.",
            location,
        )


def check_nesting(depth: int, location: str, max_depth: int = MAX_NESTING) -> None:
    if depth > max_depth:
        raise InputError(f"is nested deeper than the limit of {max_depth} levels. Flatten it.", location)


def check_compression_ratio(compressed_size: int, decompressed_size: int, location: str) -> None:
    if decompressed_size > max(UNCHECKED_DECOMPRESSED_SIZE, MAX_COMPRESSION_RATIO * compressed_size):
        raise InputError(
            f"decompresses to more than the limit of {MAX_COMPRESSION_RATIO} times its size. "
            "If you trust the file, decompress it first.",
            location,
        )


def compute_json_depth(value: Any) -> int:
    container_types = dict, list
    depth, containers = 0, [value] if isinstance(value, container_types) else []
    while containers:
        depth += 1
        containers = [
            child
            for container in containers
            for child in (container.values() if isinstance(container, dict) else container)
            if isinstance(child, container_types)
        ]
    return depth
