"""Inspects a job's input before it is read. Pipes are never opened, because they can be read only once."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from docevent.errors import DoceventError
from docevent.formats.context import Options, ReadContext
from docevent.formats.file_discovery import discover_files
from docevent.formats.registry import DOCUMENT_FORMATS, Format, get_format
from docevent.formats.source import Source
from docevent.paths import PathLike, is_stream

_SINGLE_DOCUMENT_FORMAT_NAMES = {"brat", "ace", *(format.name for format in DOCUMENT_FORMATS)}
"""Formats with one document per file, which are counted without parsing."""


def compute_input_digest(
    paths: Sequence[PathLike], read_options: Mapping[str, Any], on_file: Callable[[], None]
) -> str:
    """Return a digest of the input files' ids and contents, independent of their directory and mtime."""
    digest = hashlib.sha256()
    for source, format in _iter_files(paths, read_options):
        digest.update(os.fsencode(source.id) + b"\0")
        for file in filter(None, [source, *map(source.find_sibling, format.companion_suffixes)]):
            digest.update(_compute_file_digest(file.name).encode())
        on_file()
    return digest.hexdigest()


def compute_option_digest(name: str, value: Any) -> str:
    """Return a digest of a read option that is stable across runs. A path is hashed by its contents."""
    if name in ("ids", "labels", "entities") and isinstance(value, str | os.PathLike):
        if Path(value).is_file():
            return _compute_file_digest(value)
        return compute_input_digest([value], {}, lambda: None)
    return hashlib.sha256(ascii(sorted(map(str, value)) if name == "ids" else value).encode()).hexdigest()


def iter_document_placeholders(
    paths: Sequence[PathLike], read_options: Mapping[str, Any]
) -> Iterator[object]:
    """Yield one object per expected document, for a progress total. Yield nothing if an input is a pipe."""
    ids = read_options.get("ids")
    if isinstance(ids, str | os.PathLike):
        yield from () if _is_pipe(ids) else set(Path(ids).read_bytes().splitlines()) - {b""}
    elif ids is not None:
        yield from ids
    elif not any(map(_is_pipe, paths)):
        for source, format in _iter_files(paths, read_options):
            with suppress(DoceventError, OSError):  # `read` reports these errors
                is_split = format.name == "text" and source.context.options.lines
                is_single_document = format.name in _SINGLE_DOCUMENT_FORMAT_NAMES and not is_split
                yield from [source] if is_single_document else format.reader(source)


def _iter_files(
    paths: Sequence[PathLike], read_options: Mapping[str, Any]
) -> Iterator[tuple[Source, Format]]:
    format_name = read_options.get("format")
    options = Options.from_keywords(
        {option.name: read_options.get(option.name) for option in fields(Options)}
    )
    results = discover_files(
        [Path(path) for path in paths if not _is_pipe(path)],
        None if format_name is None else get_format(format_name, "read"),
        ReadContext(options, on_warning=lambda *_: None),
    )
    return (result for result in results if isinstance(result, tuple))


def _is_pipe(path: PathLike) -> bool:
    return path == "-" or is_stream(Path(path))


def _compute_file_digest(path: PathLike) -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
