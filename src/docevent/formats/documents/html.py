"""HTML: reads the article of a web page, and writes a report of events in their text."""

import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from docevent.document import Document
from docevent.formats.context import WriteContext
from docevent.formats.documents import markdown, text
from docevent.formats.documents.blocks import read_blocks
from docevent.formats.source import Source

SUFFIXES = (".html", ".htm", ".xhtml")

_HTML_START = re.compile(
    r"(?:\s++|<\?xml[^>]*+>|(?><!--.*?-->))*+<(?:!doctype\s+html|html[\s>])", re.IGNORECASE | re.DOTALL
)


def matches(source: Source) -> bool:
    if source.suffix not in text.SUFFIXES + markdown.SUFFIXES and _HTML_START.match(source.head_text):
        return True
    return source.suffix in SUFFIXES and not source.is_binary


def read(source: Source) -> Iterator[Document]:
    from docevent.formats.documents.html_article import extract_blocks

    return read_blocks(source, extract_blocks)


def write(documents: Iterable[Document], stream: BinaryIO, context: WriteContext) -> None:
    from docevent import rendering
    from docevent.segmentation import split_sentences

    records = (
        document.to_viewer_dict(split_sentences(document) if document.events else None)
        for document in documents
    )
    for chunk in rendering.render_event_report(records):
        stream.write(chunk.encode())
