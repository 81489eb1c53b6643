"""Writes documents atomically to a file or a directory, or streams them to standard output."""

import gzip
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docevent.atomic_write import write_directory_atomically, write_file_atomically
from docevent.document import Document
from docevent.errors import InputError, SettingError
from docevent.formats.context import Options, WriteContext, logger
from docevent.formats.offloading import add_sentences
from docevent.formats.registry import FORMATS, OPTIONAL_FIELDS, TABLE_FORMATS, Format, get_format
from docevent.formats.source import split_file_name
from docevent.formats.standard_output import ControlEscapingWriter, open_standard_output
from docevent.paths import PathLike
from docevent.resource_limits import validate_counts

_DIGEST_FILE_NAME = ".docevent"


@dataclass
class Written:
    """The result of `write`: input counts, and in `lost` the data that the format can't represent."""

    documents: int = 0
    events: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    path: Path | None = field(default=None, compare=False)
    """The output path; None for standard output."""


def write(
    documents: Document | Iterable[Document],
    path: PathLike,
    *,
    format: str | None = None,
    is_complete: Callable[[], bool] = lambda: True,
    workers: int | None = None,
    **format_options: Any,
) -> Written:
    """Write documents to `path`, or to standard output for `-`. By default the suffix selects the format.

    An existing `path` is replaced only after the last document is written, so it may also be the input. If
    `is_complete` then returns False, it is kept, and the output replaces `incomplete-NAME` instead.
    For a large table or report, `workers` processes split the sentences, by default one per core.
    """
    validate_counts(workers=workers)
    output_path = None if path == "-" else Path(path)
    output_format = FORMATS[get_output_format_name(path, format)]
    assert output_format.writer is not None
    written = Written(path=output_path)

    def resolve_destination(destination: Path) -> Path:
        if not is_complete() and destination.exists():
            written.path = destination = get_incomplete_path(destination)
            if output_format.writes_directory:
                _check_replaceable(destination)
        return destination

    context = WriteContext(Options.from_keywords(format_options), written.lost, output_path)
    documents = [documents] if isinstance(documents, Document) else documents
    input_errors: list[OSError] = []
    try:
        with _open_output(output_path, output_format, resolve_destination) as output:
            flush = output.flush if output_path is None else lambda: None
            counted_documents = _count_documents(documents, output_format, written, flush, input_errors)
            if output_format in TABLE_FORMATS or output_format.name == "html":
                counted_documents = add_sentences(counted_documents, workers)
            output_format.writer(
                counted_documents, _protect_terminal(output, output_format, context), context
            )
    except OSError as error:
        if error in input_errors or isinstance(error, BrokenPipeError):
            raise
        raise SettingError(f"can't be written: {error.strerror or error}.", os.fspath(path)) from None
    written.lost = +written.lost
    losses = [
        f"{category}: {count:,}"
        for category, count in written.lost.items()
        if category not in output_format.expected_losses
    ]
    if losses:
        message = "The %s format can't represent all data. Dropped or changed: %s"
        logger.warning(message, output_format.name, "; ".join(losses))
    return written


def get_incomplete_path(path: Path) -> Path:
    return path.with_name(f"incomplete-{path.name}")


def is_unmodified_output(directory: Path) -> bool:
    digest_file = directory / _DIGEST_FILE_NAME
    return digest_file.is_file() and digest_file.read_bytes() == _compute_directory_digest(directory).encode()


def get_output_format_name(path: PathLike, format: str | None = None) -> str:
    """Return the name of the format that `write(documents, path, format=format)` uses."""
    if format is not None:
        return get_format(format, "write").name
    if path == "-" or Path(path).is_char_device() or Path(path).is_fifo():
        return "jsonl"
    suffix = split_file_name(Path(path).name)[1]
    writable_formats = [candidate for candidate in FORMATS.values() if candidate.writer]
    for candidate in writable_formats:
        if suffix in candidate.output_suffixes:
            return candidate.name
    suffixes = ", ".join(suffix for candidate in writable_formats for suffix in candidate.output_suffixes[:1])
    names = ", ".join(candidate.name for candidate in writable_formats)
    raise SettingError(
        f"the suffix selects no output format. Use one of {suffixes}, or set the output `format`: {names}.",
        str(path),
    )


def _count_documents(
    documents: Iterable[Document],
    format: Format,
    written: Written,
    flush: Callable[[], object],
    input_errors: list[OSError],
) -> Iterator[Document]:
    """Yield the documents and update `written`. An OSError from `documents` is added to `input_errors`."""
    try:
        for document in documents:
            if not isinstance(document, Document):
                raise InputError(f"can only write Document objects, but got a {type(document).__name__}.")
            written.documents += 1
            written.events += len(document.events or ())
            if format.preserved_fields != OPTIONAL_FIELDS:
                for field_name, count in _count_optional_fields(document):
                    if field_name not in format.preserved_fields:
                        written.lost[field_name] += count
            yield document
            flush()
    except OSError as error:
        input_errors.append(error)
        raise


def _count_optional_fields(document: Document) -> Iterable[tuple[str, int]]:
    events = document.events or ()
    score_count = sum(event.score is not None for event in events)
    metadata_count = len(document.meta) + sum(len(event.meta) for event in events)
    counts = (score_count, len(document.sentences or ()), len(document.entities or ()), metadata_count)
    syntax_counts = len(document.dependencies or ()), len(document.entity_mentions or ())
    return zip(OPTIONAL_FIELDS, counts + syntax_counts, strict=True)


@contextmanager
def _open_output(
    path: Path | None, format: Format, resolve_destination: Callable[[Path], Path]
) -> Iterator[Any]:
    if format.writes_directory:
        if path is None:
            raise SettingError(f"{format.name} is written as a directory of files. Set the output `path`.")
        _check_replaceable(path)
        with write_directory_atomically(path, resolve_destination) as directory:
            yield directory
            (directory / _DIGEST_FILE_NAME).write_text(_compute_directory_digest(directory))
            _check_replaceable(path)
    elif path is None:
        with open_standard_output() as stdout:
            yield stdout
    elif path.is_dir():
        raise SettingError(
            f"is a directory, but {format.name} is written as one file. Pass a file path.", str(path)
        )
    elif path.suffix.lower() == ".gz":
        with (
            write_file_atomically(path, resolve_destination) as file,
            gzip.GzipFile("", "wb", 6, file, mtime=0) as stream,
        ):
            yield stream
    else:
        with write_file_atomically(path, resolve_destination) as file:
            yield file


def _protect_terminal(output: Any, format: Format, context: WriteContext) -> Any:
    """A table has no escape syntax, so it is also filtered in a pipe, which may end in `head` or a pager."""
    is_terminal = not format.writes_directory and output.isatty()
    if is_terminal and format.is_binary:
        raise SettingError(
            f"{format.name} is binary and can't be written to a terminal. Set the output `path`."
        )
    is_piped_table = context.path is None and format in TABLE_FORMATS and not format.is_binary
    return ControlEscapingWriter(output, context.losses) if is_terminal or is_piped_table else output


def _check_replaceable(directory: Path) -> None:
    """Raise unless `directory` is missing, empty, or an unmodified earlier output."""
    if not directory.exists():
        return
    if not directory.is_dir() or directory.resolve() == Path.cwd():
        raise SettingError("is a file or the current directory. Use a new output directory.", str(directory))
    if any(directory.iterdir()) and not is_unmodified_output(directory):
        raise SettingError(
            "contains files that docevent didn't write, or that have changed since. "
            "Use a new or empty directory.",
            str(directory),
        )


def _compute_directory_digest(directory: Path) -> str:
    digest = 0
    with os.scandir(directory) as entries:
        for entry in entries:
            if entry.name != _DIGEST_FILE_NAME:
                content = Path(entry).read_bytes() if entry.is_file() else b""
                digest ^= int.from_bytes(hashlib.sha256(os.fsencode(entry.name) + b"\0" + content).digest())
    return f"{digest:064x}\n"
