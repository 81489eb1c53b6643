"""Suppresses log messages that would be duplicates."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def suppress_warnings() -> Iterator[None]:
    """Log only errors within the block."""
    logger = logging.getLogger("docevent")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
