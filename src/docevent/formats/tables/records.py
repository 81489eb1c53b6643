"""Reads named columns of a CSV, TSV, XLSX or Parquet file as text, for tables that aren't documents."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from docevent.column_names import find_columns
from docevent.errors import InputError
from docevent.formats.context import Options, ReadContext, add_error_location, wrap_os_error
from docevent.formats.source import Source
from docevent.formats.tables import delimited, parquet, xlsx
from docevent.formats.tables.header import DELIMITERS, MAX_HEADER_SEARCH_LINES, find_header, find_sheet_header
from docevent.paths import PathLike
from docevent.text_encoding import DecodingError


class _Table(NamedTuple):
    location: str
    names: Sequence[str]
    rows: Iterator[tuple[str, Sequence[Any]]]
    """Each row's location and cells."""


def iter_records(
    path: PathLike, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each row's location and its cells by column. A header is a row that contains `required[0]`."""
    context = ReadContext(Options(text_column=required[0]), on_warning=lambda *_: None)
    source, missing_columns, has_table = Source(Path(path), context), required, False
    try:
        for table in _iter_tables(source):
            indices = _find_column_indices(table, [*required, *optional])
            if required[0] not in indices:  # for example, a sheet of notes
                missing_columns = min(
                    missing_columns, [name for name in required if name not in indices], key=len
                )
                continue
            if missing := [name for name in required if name not in indices]:
                raise _create_column_error(missing, required, table.location)
            has_table = True
            for location, cells in table.rows:
                texts = ["" if cell is None else str(cell) for cell in cells]
                if "".join(texts).replace("\ufeff", "") != "".join(table.names):  # a repeated header
                    texts += [""] * len(table.names)
                    yield location, {name: texts[index] for name, index in indices.items()}
    except OSError as error:
        raise wrap_os_error(error, os.fspath(path)) from None
    except DecodingError as error:  # `encoding` applies only to documents
        message = "isn't valid UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8, or as XLSX."
        raise InputError(message, error.location) from None
    except InputError as error:
        raise add_error_location(error, source.name) from None
    if not has_table:
        raise _create_column_error(missing_columns, required, source.name)


def _create_column_error(missing: Sequence[str], required: Sequence[str], location: str) -> InputError:
    return InputError(
        f"has no column {', '.join(map(repr, missing))}. Expected a CSV, TSV, XLSX or Parquet table with "
        f"the columns {', '.join(required)}.",
        location,
    )


def _find_column_indices(table: _Table, columns: Sequence[str]) -> dict[str, int]:
    indices = {}
    for column in columns:
        matches = find_columns(table.names, "text", column)
        if len(matches) > 1:
            raise InputError(f"has {len(matches)} columns named '{column}'. Keep one.", table.location)
        if matches:
            indices[column] = matches[0]
    return indices


def _iter_tables(source: Source) -> Iterator[_Table]:
    if xlsx.matches(source):
        return _iter_sheets(source)
    return _iter_parquet_table(source) if parquet.matches(source) else _iter_delimited_table(source)


def _iter_delimited_table(source: Source) -> Iterator[_Table]:
    lines = source.iter_lines()
    leading_lines = list(islice(lines, MAX_HEADER_SEARCH_LINES))
    if not (header := find_header([line for _, line in leading_lines], DELIMITERS, source.context.options)):
        return

    def iter_valid_rows() -> Iterator[tuple[str, list[str]]]:
        data_lines = chain(leading_lines[header.last_line_number :], lines)
        for row in delimited.iter_rows(data_lines, header, source):
            if isinstance(row, InputError):
                raise row
            if any(map(str.strip, row[1][len(header.names) :])):
                raise InputError(
                    f"the row has {len(row[1])} cells, but the header has {len(header.names)}. Remove the "
                    f"extra cells, and put double quotes around a cell that contains {header.delimiter!r}.",
                    row[0],
                )
            yield row

    names = [name.strip().strip('"') for name in header.names]
    yield _Table(f"{source.name}:{header.last_line_number}", names, iter_valid_rows())


def _iter_sheets(source: Source) -> Iterator[_Table]:
    with source.open_seekable() as stream, closing(xlsx.load_workbook(stream, source)) as workbook:
        for sheet in workbook.worksheets:
            location = f"{source.name} sheet '{sheet.title}'"
            rows = (row for row in xlsx.iter_rows(sheet) if any(str(cell).strip() for cell in row[1]))
            if leading_rows := list(islice(rows, MAX_HEADER_SEARCH_LINES)):
                header = find_sheet_header(leading_rows, source.context.options)
                data_rows = chain(leading_rows[header.preceding_row_count + 1 :], rows)
                located_rows = ((f"{location} row {number}", cells) for number, cells in data_rows)
                yield _Table(location, header.names, located_rows)


def _iter_parquet_table(source: Source) -> Iterator[_Table]:
    with parquet.open_file(source) as (file, schema):
        rows = enumerate(parquet.iter_rows(file), 1)
        located_rows = ((f"{source.name} row {number}", cells) for number, cells in rows)
        yield _Table(source.name, schema.names, located_rows)
