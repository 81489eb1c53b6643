"""Standard output and standard error. User text is never interpreted as markup or control sequences."""

import errno
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text
from typer import Exit

from docevent.cli.messages import translate_parameters
from docevent.errors import DoceventError, InputError
from docevent.progress import console as stderr_console

if TYPE_CHECKING:
    from docevent.formats import Written

_STORAGE_ERRNOS = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_UNSAFE_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def sanitize_text(text: str) -> str:
    """Normalize newlines, and replace control characters and surrogates with U+FFFD."""
    return _UNSAFE_CHARACTER.sub("\ufffd", text.replace("\r\n", "\n").replace("\r", "\n"))


def print_message(message: str, prefix: str = "", prefix_style: str = "") -> None:
    stderr_console.print(Text.assemble((prefix, prefix_style), sanitize_text(message)), soft_wrap=True)


def print_error(error: DoceventError | OSError) -> None:
    """Print `error` with flags instead of parameter names. Its location is printed verbatim."""
    if isinstance(error, DoceventError):
        location, message = error.location, translate_parameters(error.message)
    elif error.filename is not None and error.strerror:
        location, message = (
            " -> ".join(map(str, filter(None, [error.filename, error.filename2]))),
            f"{error.strerror}.",
        )
    else:
        location, message = None, str(error)
    print_message(f"{location}: {message}" if location else message, "error: ", "bold red")


def print_write_summary(written: Written) -> None:
    if written.path:
        print_message(
            f"Wrote {written.documents:,} documents with {written.events:,} events to {written.path}."
        )


@contextmanager
def attach_output_path(path: str) -> Iterator[None]:
    """Set `path` as the filename of an out-of-space error. A failed write() has no filename."""
    try:
        yield
    except OSError as error:
        if error.errno in _STORAGE_ERRNOS and error.filename is None:
            error.filename = "<stdout>" if path == "-" else path
        raise


@contextmanager
def open_stdout() -> Iterator[Console]:
    """Yield a console, and flush standard output afterwards so that a write error is reported."""
    with attach_output_path("-"):
        yield Console(highlight=False)
        sys.stdout.flush()


def flush_or_discard_stdout() -> None:
    """Discard buffered output that can't be written, which would raise again at interpreter exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def report_input_errors() -> Iterator[Callable[[InputError], None]]:
    """Yield an `on_error` callback that prints each error. Exit with status 1 if it was called."""
    from docevent.jobs.batch import EmptyInputError

    has_errors = False

    def report_error(error: InputError) -> None:
        nonlocal has_errors
        has_errors = True
        print_error(error)

    try:
        yield report_error
    except EmptyInputError:
        if not has_errors:  # Otherwise the errors that were printed state the cause.
            raise
    if has_errors:
        raise Exit(1)


class StderrHandler(logging.Handler):
    """Prints log records through the progress console, so that they don't overwrite a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print_message(translate_parameters(record.getMessage()), prefix, "yellow")
