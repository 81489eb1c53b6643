"""Recognizes docevent's own outputs in an input directory, where they would repeat their source documents."""

import hashlib
import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from docevent.atomic_write import get_sidecar_path
from docevent.document import Document
from docevent.errors import DoceventError
from docevent.formats.context import ReadContext
from docevent.formats.directory_listing import DirectoryListing
from docevent.formats.format_detection import detect_format
from docevent.formats.json_records import JSON_SUFFIXES
from docevent.formats.outputs import is_unmodified_output
from docevent.formats.registry import TABLE_FORMATS, Format
from docevent.formats.source import Source, split_file_name

_MARKER_SUFFIX = "docevent"
_DIGEST_SAMPLE_SIZE = 2**16
_REPORT_TITLE = re.compile(r"<!doctype html>.{,999}?<title>[^<]* · docevent</title>", re.DOTALL)
_WRITER_SIGNATURES = {
    "jsonl": re.compile(r'"events": \[\{"start": \d+, "end": \d+, "type": "[^\n]{,999}?"score": '),
    "doccano": re.compile(r'"offset_unit": "'),
    "prodigy": re.compile(r'"tokens": \[\{"text": "[^\n]{,999}?", "start": \d+, "end": \d+, "id": 0, "ws": '),
    "label-studio": re.compile(r'"predictions": \[\{"model_version": "docevent"'),
    "conll": re.compile(r"\A-DOCSTART-\t\{"),
}
_EXPORT_KEY = re.compile(r'"(?:Comments|answer|_input_hash|completed_by)": ?')
"""A key that an annotation tool adds. Its export holds reviewed labels, even if it began as an output."""
_RECORD_FILE_SUFFIXES = {*JSON_SUFFIXES, *(suffix for format in TABLE_FORMATS for suffix in format.suffixes)}
_MAX_COMPARED_FILES = 50


def mark_output(path: Path) -> None:
    """Write the hidden file by which a directory walk recognizes the output `path`, in any format."""
    _get_marker_path(path).write_bytes(_compute_marker(path))


def is_marked_output(path: Path, file_exists: Callable[[str], bool]) -> bool:
    """Return whether `path` has a marker, and hasn't been replaced by other content since."""
    with suppress(OSError):
        marker_path = _get_marker_path(path)
        return file_exists(str(marker_path)) and marker_path.read_bytes() == _compute_marker(path)
    return False


def _get_marker_path(path: Path) -> Path:
    return get_sidecar_path(path, _MARKER_SUFFIX)


def _compute_marker(path: Path) -> bytes:
    if path.is_dir():
        return b"directory\n"
    with path.open("rb") as file:
        return hashlib.sha256(file.read(_DIGEST_SAMPLE_SIZE)).hexdigest().encode() + b"\n"


class CopyDetector:
    """Recognizes an output without a marker: its first document repeats one of another file in the tree."""

    def __init__(self, iter_listings: Callable[[], Iterable[DirectoryListing]], context: ReadContext) -> None:
        self._iter_listings = iter_listings
        self._context = ReadContext(context.options, on_warning=lambda *_: None)
        self._output_context = replace(
            self._context, options=replace(context.options, text_column=None, id_column=None, lines=False)
        )

    def is_output_file(self, source: Source, format: Format) -> bool:
        """Return whether `source` is a report, or predictions for other files in the tree."""
        with suppress(DoceventError, OSError):
            if format.name == "html":
                return bool(_REPORT_TITLE.match(source.head_text))
            if source.path and _has_writer_signature(source, format):
                return self._has_original(source.path, excluded_directory=None)
        return False

    def is_output_directory(self, listing: DirectoryListing) -> bool:
        """Return whether `listing` is an unmodified brat output whose source is in the tree."""
        text_name = next((name for name in listing.file_names if name.endswith(".txt")), None)
        with suppress(OSError):
            if text_name and is_unmodified_output(listing.path):
                return self._has_original(listing.path / text_name, excluded_directory=listing.path)
        return False

    @cached_property
    def _listings(self) -> list[DirectoryListing]:
        return list(self._iter_listings())

    @cached_property
    def _first_record_texts(self) -> set[str]:
        paths = (
            listing.path / name
            for listing in self._listings
            for name in listing.file_names
            if split_file_name(name)[1] in _RECORD_FILE_SUFFIXES
        )
        documents = map(self._read_original, islice(paths, _MAX_COMPARED_FILES))
        return {document.text for document in documents if document}

    def _has_original(self, path: Path, excluded_directory: Path | None) -> bool:
        if not (copy := _read_first_document(Source(path, self._output_context))):
            return False
        for candidate in self._iter_files_named(str(copy.id)):
            if candidate != path and candidate.parent != excluded_directory:
                original = self._read_original(candidate)
                if original and original.text == copy.text:
                    return True
        return copy.text in self._first_record_texts

    def _iter_files_named(self, document_id: str) -> Iterator[Path]:
        stem = re.sub(r".*(?:/|%2F)|:\d+$", "", document_id)
        for listing in self._listings:
            yield from (listing.path / name for name in listing.list_names_with_stem(stem))

    def _read_original(self, path: Path) -> Document | None:
        """Return the first document if it is unlabelled. A labelled one may be gold for the predictions."""
        source = Source(path, self._context)
        document = _read_first_document(source)
        is_unlabelled = document and document.events is None
        return (
            document if is_unlabelled and not _has_writer_signature(source, detect_format(source)) else None
        )


def _has_writer_signature(source: Source, format: Format) -> bool:
    signature = _WRITER_SIGNATURES.get(format.name)
    if not signature or not signature.search(source.head_text):
        return False
    return format.name == "jsonl" or not _EXPORT_KEY.search(source.head_text)


def _read_first_document(source: Source) -> Document | None:
    with suppress(DoceventError, OSError), closing(_iter_results(source)) as results:
        result = next(results, None)
        return result if isinstance(result, Document) else None
    return None


def _iter_results(source: Source) -> Generator[object]:
    yield from detect_format(source).reader(source)
