"""Detects the header and the delimiter of delimited text. The header is the row with the text column."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from docevent.column_names import find_columns
from docevent.formats.context import Options, ReadContext

DELIMITERS = ",;\t|"
MAX_HEADER_SEARCH_LINES = 50
_CELL_BOUNDARY = re.compile(f'[{DELIMITERS}"\r]')
_COMMA_IN_SENTENCE = re.compile(r'(?=[^",;]*\w \w)[^",;]*+[,;] ?[a-z][^"]*+\Z')
_JSON_OR_MARKUP_START = re.compile(r"\s*+[\[{<|]")


class Header(NamedTuple):
    names: list[str]
    delimiter: str
    preceding_row_count: int
    """The number of non-empty rows above the header."""
    last_line_number: int

    @property
    def has_space_after_delimiter(self) -> bool:
        return len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:])


def find_header(lines: Sequence[str], delimiters: str, options: Options) -> Header | None:
    """Return the header, or without a text column the best match. Delimiter order breaks ties."""
    candidates = [
        header
        for delimiter in delimiters
        for header in _iter_candidates(iter_sample_rows(lines, delimiter), delimiter)
    ]
    return _select_header(candidates, options) if candidates else None


def find_sheet_header(numbered_rows: Iterable[tuple[int, Sequence[Any]]], options: Options) -> Header:
    """Like `find_header`, for one or more non-empty rows of a spreadsheet."""
    rows = ((list(map(str, cells)), row_number) for row_number, cells in numbered_rows)
    return _select_header(list(_iter_candidates(rows, "")), options)


def report_title_rows(header: Header, context: ReadContext, location: str) -> None:
    for _ in range(header.preceding_row_count):
        context.add_warning("rows above a table's header, skipped", location)


def _select_header(candidates: Sequence[Header], options: Options) -> Header:
    with_text_column = [
        header for header in candidates if find_columns(header.names, "text", options.text_column)
    ]
    if with_text_column:
        return min(with_text_column, key=lambda header: (header.last_line_number, -len(header.names)))
    return max(
        candidates,
        key=lambda header: (_count_nonempty_cells(header.names) > 1, -header.last_line_number),
    )


def detect_delimiter(text: str, options: Options) -> str | None:
    """Return the delimiter if `text` starts with a header and a row of the same width."""
    if _JSON_OR_MARKUP_START.match(text):
        return None
    first_line_cells = _CELL_BOUNDARY.split(text.partition("\n")[0])
    if not options.text_column and not find_columns(first_line_cells, "text", None):  # fast path for prose
        return None
    lines = list(islice(io.StringIO(text, newline=""), MAX_HEADER_SEARCH_LINES))
    # Prose may contain "text," on any line, so title rows are allowed only with an explicit `text_column`.
    header = find_header(lines if options.text_column else lines[:1], DELIMITERS, options)
    if not header or not find_columns(header.names, "text", options.text_column):
        return None
    if options.text_column:
        return header.delimiter
    names = header.names
    data_lines = lines[header.last_line_number :]
    first_row = next((row for row, _ in iter_sample_rows(data_lines, header.delimiter)), names)
    is_truncated = len(first_row) < len(names) and (
        len(lines) == MAX_HEADER_SEARCH_LINES or not text.endswith("\n")
    )
    is_prose = _count_nonempty_cells(names) == 0 or any(name.startswith(" ") for name in names)
    if header.delimiter in ",;" and not find_columns(names, "id", None):
        is_prose = is_prose or _are_sentences(data_lines)
    has_same_width = len(first_row) == len(names) or is_truncated
    return header.delimiter if len(names) > 1 and names[-1] and has_same_width and not is_prose else None


def _are_sentences(lines: Sequence[str]) -> bool:
    """Return whether, in most lines, the first delimiter lies between a phrase and a lower-case word."""
    lines = [line[:200] for line in lines if line.strip()]
    return 2 * sum(bool(_COMMA_IN_SENTENCE.match(line)) for line in lines) > len(lines)


def _iter_candidates(rows: Iterable[tuple[list[str], int]], delimiter: str) -> Iterator[Header]:
    """A header is wider than the title rows above it, which excludes a data row that contains `text`."""
    max_width = 0
    for row_index, (row, last_line_number) in enumerate(rows):
        width = _count_nonempty_cells(row)
        if width > max_width or max_width == 1:
            yield Header(row, delimiter, row_index, last_line_number)
        if width > 1 and row[-1].strip():  # a data frame's index has unnamed leading columns
            width += next(index for index, cell in enumerate(row) if cell.strip())
        max_width = max(max_width, width)


def iter_sample_rows(lines: Sequence[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Yield each non-empty row with the number of its last line. Malformed quoting is tolerated."""
    reader = csv.reader(lines, delimiter=delimiter)
    with suppress(csv.Error):
        yield from ((row, reader.line_num) for row in reader if _count_nonempty_cells(row))


def _count_nonempty_cells(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
