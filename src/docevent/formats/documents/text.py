"""Plain text: each file or line is one unlabelled document. It is the fallback format."""

from collections.abc import Iterator

from docevent.document import Document
from docevent.errors import InputError
from docevent.formats.context import ReadResult
from docevent.formats.source import Source

SUFFIXES = (".txt", ".text")


def read(source: Source) -> Iterator[ReadResult]:
    if source.context.options.lines:
        return _read_lines(source)
    return _read_file(source)


def _read_file(source: Source) -> Iterator[Document]:
    if source.context.is_requested(source.id):
        yield Document(source.read_text(), source.id, source=source.name)


def _read_lines(source: Source) -> Iterator[ReadResult]:
    for line_number, line in source.iter_lines_or_errors():
        if isinstance(line, InputError):
            yield line
        elif line.strip():
            yield Document(
                line.rstrip("\r\n"), f"{source.id}:{line_number}", source=f"{source.name}:{line_number}"
            )
