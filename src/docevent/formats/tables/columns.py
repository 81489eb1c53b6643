"""Maps the columns of an input table to a document's text, id and metadata."""

import reprlib
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from docevent.column_names import Field, find_columns, normalize_name
from docevent.document import NATIVE_KEYS, Document
from docevent.errors import InputError
from docevent.formats.context import REPEATED_HEADERS, ReadContext
from docevent.formats.prose import find_competing_fields, is_sentence
from docevent.unique_names import make_names_unique

EVENT_COLUMNS: dict[str, type] = {
    "id": str,
    "start": int,
    "end": int,
    "trigger": str,
    "type": str,
    "score": float,
    "sentence": str,
    "sentence_start": int,
}
"""The leading columns of an output table."""
SAMPLE_ROW_COUNT = 50
"""The number of rows on which the choice of the text column is checked."""


class MissingColumnError(InputError):
    """No column has the requested name, or a conventional name for the text."""


class EventTableError(InputError):
    """The input is an output table. A directory walk skips it."""


class ColumnMapping:
    def __init__(
        self, names: Sequence[str], sample_rows: Sequence[Sequence[Any]], context: ReadContext, location: str
    ) -> None:
        options = context.options
        has_requested_column = options.text_column and find_columns(names, "text", options.text_column)
        if not has_requested_column and EVENT_COLUMNS.keys() <= set(names):
            raise EventTableError(
                "is a table of events, which doesn't contain their documents. Use JSONL for output that is "
                "read again, or `text_column='sentence'` to read its sentences as unlabelled text.",
                location,
            )
        text_index = _select_column(names, "text", options.text_column, location)
        if not options.text_column:
            _check_header_exists(names, text_index, location)
        if text_index is None:
            cause = "has no column with a conventional name for the text"
            raise MissingColumnError(_describe_choices(names, "text", cause), location)
        if not options.text_column:
            _check_text_column(names, text_index, sample_rows, location)
        if "events" in names:
            context.add_warning("tables read as unlabelled, with their column 'events' as metadata", location)
        if options.date_column:
            _select_column(names, "date", options.date_column, location)
        self.names = list(names)
        self.text_index = text_index
        self._context = context
        self._id_index = _select_column(names, "id", options.id_column, location)
        self._assign_meta_keys()

    def add_unnamed_columns(self, column_count: int) -> None:
        """Extend the header to `column_count` columns."""
        if column_count > len(self.names):
            self.names += [""] * (column_count - len(self.names))
            self._assign_meta_keys()

    def skip_repeated_header(self, cells: Sequence[Any], location: str) -> bool:
        """Return whether the row repeats the header, as in concatenated files, and count it."""
        is_repeated = len(self.names) > 1 and all(
            str(cell).strip().removeprefix("\ufeff") == name
            for cell, name in zip_longest(cells, self.names, fillvalue="")
        )
        if is_repeated:
            self._context.add_warning(REPEATED_HEADERS, location)
        return is_repeated

    def _assign_meta_keys(self) -> None:
        meta_names = {
            index: name.strip()
            for index, name in enumerate(self.names)
            if index not in (self.text_index, self._id_index)
        }
        meta_keys = make_names_unique(
            (name or f"column_{index + 1}" for index, name in meta_names.items()), NATIVE_KEYS
        )
        self._meta_keys = dict(zip(meta_names, meta_keys, strict=True))
        self._unnamed_indices = {index for index, name in meta_names.items() if not name}

    def build_document(self, cells: Sequence[Any], location: str) -> Document:
        document_id = None if self._id_index is None else cells[self._id_index]
        if isinstance(document_id, float) and document_id.is_integer():
            document_id = int(document_id)  # data frames store integer columns with nulls as floats
        if document_id is not None and type(document_id) is not int:
            document_id = str(document_id).strip() or None
        meta = {
            key: cells[index]
            for index, key in self._meta_keys.items()
            if index not in self._unnamed_indices or cells[index] != ""
        }
        return Document(cells[self.text_index] or "", document_id, meta=meta, source=location)


def _select_column(
    names: Sequence[str], field: Field, requested_name: str | None, location: str
) -> int | None:
    indices = find_columns(names, field, requested_name)
    if requested_name and not indices:
        raise MissingColumnError(
            _describe_choices(names, field, f"has no column '{requested_name}'"), location
        )
    if len(indices) > 1 and (requested_name or field == "text"):
        candidates = [names[index] for index in indices]
        cause = f"has several columns that may be the {field}"
        raise InputError(_describe_choices(candidates, field, cause), location)
    return indices[0] if indices else None


def _check_header_exists(names: Sequence[str], text_index: int | None, location: str) -> None:
    """A survey's column names are sentences too, so a row with a text column must also have a number."""
    has_number = any(name.strip().isdecimal() for name in names)
    has_statement = any(is_sentence(name) and "?" not in name for name in names)
    if has_statement and (has_number or text_index is None):
        cause = f"seems to have no header: its first row is {_format_names(names)}"
        raise MissingColumnError(
            f"{cause}. Add a header that names one column 'text', or select a column with `text_column`. "
            "To read each line as a document, set `format='text'` and `lines=True`.",
            location,
        )


def _check_text_column(
    names: Sequence[str], text_index: int, sample_rows: Sequence[Sequence[Any]], location: str
) -> None:
    samples = {index: [row[index] for row in sample_rows if index < len(row)] for index in range(len(names))}
    if indices := find_competing_fields(text_index, samples, name=normalize_name(names[text_index])):
        example = reprlib.repr(next(filter(None, samples[text_index]), ""))
        cause = f"the column '{names[text_index]}' has values such as {example}, and another contains prose"
        candidates = [names[index] for index in [*indices, text_index]]
        raise InputError(_describe_choices(candidates, "text", cause), location)


def _describe_choices(names: Sequence[str], field: Field, cause: str) -> str:
    return f"{cause}. Select one with `{field}_column`: {_format_names(names)}."


def _format_names(names: Sequence[str]) -> str:
    names = [name for name in names if name]
    return ", ".join(map(reprlib.repr, names[:30])) + (", ..." if len(names) > 30 else "")
