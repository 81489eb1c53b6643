"""Detects a file's format from its suffix and content."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from docevent.column_names import find_columns
from docevent.errors import InputError
from docevent.formats.context import ReadResult
from docevent.formats.documents import text
from docevent.formats.json_records import JSON_SUFFIXES, JsonObject, Record, iter_records
from docevent.formats.prose import find_competing_fields
from docevent.formats.registry import ANNOTATION_TOOL_FORMATS, FORMATS, Format
from docevent.formats.source import Source

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_OFFICE_MAGIC = re.compile(
    rb"\{\\rtf|\xd0\xcf\x11\xe0|PK\x03\x04.*?(?:vnd\.oasis\.opendocument|ppt/slides)", re.DOTALL
)
_TOKEN_FILE_EVIDENCE = re.compile(
    r"""-DOCSTART-|^# |[ \t"](?:[BIESLUM][-_]\S|EVENT\b)|(?:^|\t)"?[^\w\s]++[ \t]""", re.MULTILINE
)
"""A marker, a comment, a trigger's tag or a punctuation token. A list of blood groups has none."""
_SAMPLE_RECORD_COUNT = 5
_TEXT_SAMPLE_RECORD_COUNT = 50
_MAX_UNLABELLED_LOOKAHEAD = 1000


class UnknownFormatError(InputError):
    """No format matches. An explicit path reports this error, and a directory walk skips the file."""


class UnsupportedDocumentError(UnknownFormatError):
    """The file is a document in a format that has no reader."""


def detect_format(source: Source) -> Format:
    source.context.suppress_warnings = True
    try:
        return _detect_format(source)
    finally:
        source.context.suppress_warnings = False


def verify_native_format(results: Iterator[ReadResult]) -> Iterator[ReadResult]:
    """Pass through the results of a file detected as native. Raise at a record of an annotation tool."""
    for result in results:
        if isinstance(result, InputError) or result.events is not None or not result.meta:
            yield result
        elif tool_formats := _match_record(result.to_dict(), ANNOTATION_TOOL_FORMATS):
            name = tool_formats[0].name
            raise InputError(
                f"contains {name} annotations, but the preceding records are in the native format. Read it "
                f"with `format='{name}'`, or with `format='jsonl'` to keep the annotations as metadata.",
                result.source,
            )
        else:
            yield result


def _detect_format(source: Source) -> Format:
    if source.suffix in JSON_SUFFIXES:
        return _detect_json_format(source)
    if source.context.options.lines and _may_be_plain_text(source):
        return FORMATS["text"]
    candidates = [
        format for format in FORMATS.values() if format.matches_source and format.matches_source(source)
    ]
    if (
        source.suffix in (*text.SUFFIXES, "")
        and candidates
        and not _TOKEN_FILE_EVIDENCE.search(source.head_text)
    ):
        candidates = [format for format in candidates if format.name != "conll"]
    if candidates:
        return _select_format(candidates, source)
    if source.suffix in text.SUFFIXES:
        return _detect_json_format(source) if _contains_json_records(source) else FORMATS["text"]
    if _OFFICE_MAGIC.match(source.head):
        raise UnsupportedDocumentError(
            "is in an unsupported office format. "
            "Save a document as .docx or .pdf, and a sheet as .csv or .xlsx.",
            source.name,
        )
    if source.is_binary:
        raise UnknownFormatError(
            "is a binary file of unknown format. If it is an archive, extract it; if it is text, save it "
            "as UTF-8 or set `encoding`.",
            source.name,
        )
    if _JSON_START.match(source.head_text):
        return _detect_json_format(source)
    expected_names = [format.name for format in FORMATS.values() if source.suffix in format.suffixes]
    if expected_names and "text" not in expected_names:
        raise UnknownFormatError(
            f"has the suffix of {' or '.join(expected_names)}, but its content doesn't match. "
            "Set `format` to read it or to get the parser's error.",
            source.name,
        )
    return FORMATS["text"]


def _may_be_plain_text(source: Source) -> bool:
    other_suffixes = {suffix for format in FORMATS.values() for suffix in format.suffixes} - {
        *text.SUFFIXES,
        "",
    }
    return source.suffix not in other_suffixes and not source.is_binary


def _detect_json_format(source: Source) -> Format:
    unknown_records = []
    records = iter_records(source)
    for record in islice(records, _SAMPLE_RECORD_COUNT):
        if isinstance(record, Record):
            if candidates := _match_record(record.fields, FORMATS.values()):
                format = _resolve_native_or_tool(_select_format(candidates, source), record, records, source)
                if format.name == "jsonl" and not source.context.options.text_column:
                    _check_text_key(record, source)
                return format
            unknown_records.append(record)
    if unknown_records and source.suffix in (".json", "") and not source.context.options.text_column:
        raise UnknownFormatError(
            f"is JSON of unknown format: {unknown_records[0].describe_missing_key('text')}. "
            "Set `text_column` to the text's key, or set `format`.",
            unknown_records[0].location,
        )
    return FORMATS["jsonl"]  # its reader reports an error for each invalid line


def _resolve_native_or_tool(
    format: Format, first_record: Record, remaining_records: Iterator[Record | InputError], source: Source
) -> Format:
    """Look ahead for labels: the unlabelled records of an annotation tool also match the native format."""
    if {"events", "text"} <= first_record.fields.keys() and format in ANNOTATION_TOOL_FORMATS:
        raise _make_ambiguity_error([FORMATS["jsonl"], format], source)
    is_regular_file = source.path and source.path.is_file()  # lookahead on a pipe would block
    if format.name == "jsonl" and "events" not in first_record.fields and is_regular_file:
        for record in islice(remaining_records, _MAX_UNLABELLED_LOOKAHEAD):
            if isinstance(record, Record):
                if "events" in record.fields:
                    break
                if tool_formats := _match_record(record.fields, ANNOTATION_TOOL_FORMATS):
                    return _select_format(tool_formats, source)
    return format


def _check_text_key(first_record: Record, source: Source) -> None:
    """Raise if `text` holds a label or a status, and the prose is under another key or in a nested list."""
    if "events" in first_record.fields or not _find_competing_keys([first_record]):
        return
    records = [first_record]
    if source.path and source.path.is_file():  # lookahead on a pipe would block
        results = islice(iter_records(source), _TEXT_SAMPLE_RECORD_COUNT)
        records = [result for result in results if isinstance(result, Record)]
    if keys := _find_competing_keys(records):
        hint = "Select a key with `text_column`"
        if list_key := next((key.partition("[]")[0] for key in keys if "[]" in key), None):
            hint = f"Extract the list first, as with jq '.{list_key}', or set `text_column='text'`"
        raise InputError(
            f"the key 'text' has the value {reprlib.repr(first_record.fields['text'])}, and the prose seems "
            f"to be in {', '.join(map(repr, keys))}. {hint}.",
            first_record.location,
        )


def _find_competing_keys(records: Sequence[Record]) -> list[str]:
    """A single record may be a response that wraps the documents, so any key in its lists competes."""
    samples: dict[str, list[object]] = {"text": []}
    for record in records:
        for path, value in _iter_text_values(record.fields, ""):
            has_text_name = find_columns([path.rpartition(".")[2]], "text", None)
            if has_text_name or (len(records) == 1 and "[]" in path):
                samples.setdefault(path, []).append(value)
    return find_competing_fields("text", samples, name="text") if len(samples) > 1 else []


def _iter_text_values(fields: JsonObject, prefix: str) -> Iterator[tuple[str, object]]:
    """Yield the strings at the top level or inside a list, with their paths."""
    for key, value in fields.items():
        if isinstance(value, dict):
            yield from _iter_text_values(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            for element in value[:_SAMPLE_RECORD_COUNT]:
                if isinstance(element, dict):
                    yield from _iter_text_values(element, f"{prefix}{key}[].")
        elif isinstance(value, str) and (not prefix or "[]" in prefix):
            yield prefix + key, value


def _contains_json_records(source: Source) -> bool:
    """Plain text may start with JSON, so most of the sampled records must be valid."""
    if not _JSON_START.match(source.head_text):
        return False
    results = list(islice(iter_records(source), _SAMPLE_RECORD_COUNT))
    records = [result for result in results if isinstance(result, Record)]
    return 2 * len(records) > len(results) and bool(_match_record(records[0].fields, FORMATS.values()))


def _match_record(fields: JsonObject, formats: Iterable[Format]) -> list[Format]:
    return [format for format in formats if format.matches_record and format.matches_record(fields)]


def _select_format(candidates: list[Format], source: Source) -> Format:
    candidates = [format for format in candidates if not format.is_generic] or candidates
    if len(candidates) > 1:
        candidates = [format for format in candidates if source.suffix in format.suffixes] or candidates
    if len(candidates) > 1:
        raise _make_ambiguity_error(candidates, source)
    return candidates[0]


def _make_ambiguity_error(candidates: list[Format], source: Source) -> InputError:
    names = " or ".join(format.name for format in candidates)
    return InputError(f"could be {names}. Select one with `format`.", source.name)
