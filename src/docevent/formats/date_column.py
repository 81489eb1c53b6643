"""Converts the values of the `date_column` option to the metadata `date`, in ISO 8601."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time

from docevent.column_names import find_columns
from docevent.dates import list_candidate_dates
from docevent.document import Document
from docevent.errors import InputError
from docevent.formats.context import ReadResult
from docevent.formats.source import Source
from docevent.unique_names import displace_key

_UNIX_TIME = re.compile(r"(1\d{9})(\d{3}|\.\d+)?")
"""Seconds or milliseconds, from 2001 to 2033."""


def apply_date_column(results: Iterator[ReadResult], source: Source) -> Iterator[ReadResult]:
    """Set each document's `date`. A file in which no document has the column is an error."""
    column, date_format = source.context.options.date_column, source.context.options.date_format
    has_column = has_documents = False
    for result in results:
        if isinstance(result, Document) and source.context.is_requested(result.id):
            has_documents, keys = True, list(result.meta)
            if indices := find_columns(keys, "date", column):
                has_column = True
                try:
                    result = _set_date(result, keys[indices[0]], date_format)
                except InputError as error:
                    result = InputError(error.message, result.location)
        yield result
    if has_documents and not has_column:
        yield InputError(
            f"no record has the key '{column}'. Set `date_column` to the date's key.", source.name
        )


def _set_date(document: Document, key: str, date_format: str | None) -> Document:
    """The original value remains only if it has a time of day, which `date` omits."""
    value = "" if document.meta[key] is None else str(document.meta[key]).strip()
    if not value:
        return document
    moment, meta = _parse_date(value, date_format), dict(document.meta)
    if moment.time() == time.min:
        del meta[key]
    displace_key(meta, "date")
    return replace(document, meta=meta | {"date": moment.date().isoformat()})


def _parse_date(value: str, date_format: str | None) -> datetime:
    if date_format:
        with suppress(ValueError):
            return datetime.strptime(value, date_format)
    with suppress(ValueError):  # A spreadsheet's date cells are in ISO 8601 whatever `date_format` is.
        return datetime.fromisoformat(value)
    if date_format:
        raise InputError(
            f"the date {reprlib.repr(value)} doesn't match '{date_format}'. Check `date_format`."
        )
    if match := _UNIX_TIME.fullmatch(value):
        return datetime.fromtimestamp(int(match[1]), UTC)
    candidates = list_candidate_dates(value)
    if len(candidates) == 1:
        return candidates[0]
    dates = " or ".join(candidate.date().isoformat() for candidate in candidates)
    cause = (
        f"is ambiguous: it could be {dates}"
        if candidates
        else "is not a valid date with a year, month and day"
    )
    raise InputError(
        f"the date {reprlib.repr(value)} {cause}. Write it as YYYY-MM-DD, or set `date_format`, "
        "such as '%d/%m/%Y' or '%m/%d/%Y'."
    )
