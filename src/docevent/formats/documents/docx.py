"""DOCX: all paragraphs of the body, including tables and text boxes, then footnotes and endnotes."""

import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from docevent.document import Document
from docevent.errors import InputError
from docevent.formats import limits
from docevent.formats.documents.blocks import Metadata, read_blocks
from docevent.formats.documents.docx_paragraphs import Element, XmlEvent, iter_paragraphs, read_styles
from docevent.formats.source import Source

if TYPE_CHECKING:
    from zipfile import ZipFile

SUFFIXES = (".docx", ".docm")

_COMPOUND_FILE_MAGIC = b"\xd0\xcf\x11\xe0"
_BODY_PART = re.compile(r"word/document\d*\.xml")
_NOTE_PARTS = ("word/footnotes.xml", "word/endnotes.xml")
_COMMENT_PART = re.compile(r"word/comments\d*\.xml")
_EMBEDDED_PART = re.compile(r"word/.*chunk", re.IGNORECASE)
_STYLES_PART = "word/styles.xml"


def matches(source: Source) -> bool:
    return source.suffix in SUFFIXES or (
        source.head.startswith(b"PK\3\4") and b"word/document" in source.head
    )


def read(source: Source) -> Iterator[Document]:
    return read_blocks(source, _extract_blocks)


def _extract_blocks(source: Source, meta: Metadata) -> Iterator[str]:
    from zipfile import ZipFile

    data = source.read_bytes()
    if data.startswith(_COMPOUND_FILE_MAGIC):
        raise InputError("is encrypted, or in Word's binary format. Save it as .docx without a password.")
    with _translate_parser_errors():
        archive = ZipFile(io.BytesIO(data))
    with archive:
        part_names = archive.namelist()
        if not (body_part := next(filter(_BODY_PART.fullmatch, part_names), None)):
            raise InputError("is an archive that contains no Word document. Save it from Word as .docx.")
        text_parts = [body_part, *(name for name in _NOTE_PARTS if name in part_names)]
        comment_parts = list(filter(_COMMENT_PART.fullmatch, part_names))
        style_parts = [_STYLES_PART] if _STYLES_PART in part_names else []
        # zipfile never returns more than the declared size.
        size = sum(archive.getinfo(name).file_size for name in text_parts + comment_parts + style_parts)
        limits.check_size(size, "the decompressed document", source.name)
        limits.check_compression_ratio(len(data), size, source.name)
        styles = read_styles(_iter_xml_events(archive, style_parts, source.name))
        yield from iter_paragraphs(_iter_xml_events(archive, text_parts, source.name), styles)
        if any(
            map(str.strip, iter_paragraphs(_iter_xml_events(archive, comment_parts, source.name), styles))
        ):
            source.context.add_warning("DOCX files read without their comments", source.name)
        if any(map(_EMBEDDED_PART.match, part_names)):
            source.context.add_warning("DOCX files with embedded pages, which aren't read", source.name)


@contextmanager
def _translate_parser_errors() -> Iterator[None]:
    """Wrap calls to zipfile and lxml only: zipfile reports corrupt data with several built-in types."""
    from zipfile import BadZipFile

    from lxml.etree import LxmlError

    try:
        yield
    except (
        BadZipFile,
        EOFError,
        OSError,
        RuntimeError,
        ValueError,
        lzma.LZMAError,
        zlib.error,
        LxmlError,
    ) as error:
        raise InputError(f"is corrupt or not a DOCX file ({error}). Save it again from Word.") from None


def _parse_part(archive: ZipFile, part_name: str) -> Iterator[tuple[str, Element]]:
    from lxml import etree

    with _translate_parser_errors(), archive.open(part_name) as stream:
        yield from etree.iterparse(stream, ("start", "end"), resolve_entities=False, no_network=True)


def _iter_xml_events(archive: ZipFile, part_names: list[str], location: str) -> Iterator[XmlEvent]:
    for part_name in part_names:
        depth = 0
        for event, element in _parse_part(archive, part_name):
            if not depth and element.getroottree().docinfo.doctype:
                raise InputError("declares a DTD, which Word never writes. Save it again from Word as .docx.")
            depth += 1 if event == "start" else -1
            limits.check_nesting(depth, location)
            yield event, element.tag.rpartition("}")[2], element
