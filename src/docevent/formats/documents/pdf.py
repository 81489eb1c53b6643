"""PDF, through PDFium. The other `pdf_` modules are the stages from characters to paragraphs."""

import re
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from threading import Lock
from typing import TYPE_CHECKING

from docevent.document import Document
from docevent.errors import InputError, require_extra
from docevent.formats import limits
from docevent.formats.documents import html
from docevent.formats.documents.blocks import Metadata, read_blocks
from docevent.formats.source import Source

if TYPE_CHECKING:
    from docevent.formats.documents.pdf_fragments import Page

_PDFIUM_LOCK = Lock()  # PDFium isn't thread-safe
_UNDEFINED_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1f\ue000-\uf8ff\ufffd]")
_MIN_UNDECODABLE_LENGTH = 12
"""Fewer undecodable characters on a page are symbols or bullets."""
_MIN_VOWEL_FRACTION = 0.25


def matches(source: Source) -> bool:
    return source.head.startswith(b"%PDF-") or (source.suffix == ".pdf" and not html.matches(source))


def read(source: Source) -> Iterator[Document]:
    return read_blocks(source, _extract_blocks)


def _extract_blocks(source: Source, meta: Metadata) -> list[str]:
    pages = _extract_pages(source)

    from docevent.formats.documents.pdf_line_numbers import remove_line_numbers
    from docevent.formats.documents.pdf_margins import remove_margins
    from docevent.formats.documents.pdf_paragraphs import build_paragraphs

    _check_text_layer(pages, source)
    remove_line_numbers(pages)
    remove_margins(pages)
    # A watermark is repeated on every page.
    rotated_texts = dict.fromkeys(page.rotated_text for page in pages)
    texts = [
        *build_paragraphs(pages),
        *(text for page in pages for text in page.detached_texts),
        *rotated_texts,
    ]
    # PDFium may return an astral character as a surrogate pair.
    return [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]


def _extract_pages(source: Source) -> list[Page]:
    with require_extra("documents", "Reading PDF"):
        from pypdfium2 import PdfDocument, PdfiumError, raw

    from docevent.formats.documents.pdf_fragments import extract_page

    data = source.read_bytes()
    _check_stream_sizes(data, source.name)
    pages, text_length = [], 0
    try:
        with _PDFIUM_LOCK, closing(PdfDocument(data)) as pdf:
            pdf.init_forms()
            for page_index in range(len(pdf)):
                pages.append(extract_page(pdf, page_index))
                text_length += _count_characters(pages[-1])
                limits.check_size(text_length, "the text", source.name)
    except PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(
                "is encrypted. Open it with its password, and save an unencrypted copy."
            ) from None
        raise InputError("is corrupt or not a PDF file. Download or export it again.") from None
    return pages


def _count_characters(page: Page) -> int:
    texts = [*(fragment.text for fragment in page.fragments), *page.detached_texts, page.rotated_text]
    return sum(map(len, texts))


def _check_text_layer(pages: list[Page], source: Source) -> None:
    """Remove undecodable text. Raise if it is most of the text, or if there is no text."""
    lengths = list(map(_count_characters, pages))
    if not any(lengths):
        raise InputError("has no text: it is probably scanned. Add a text layer by OCR, such as ocrmypdf.")
    removed_lengths = list(map(_remove_undecodable_text, pages))
    if 2 * sum(removed_lengths) > sum(lengths):
        raise InputError(
            "has fonts without a Unicode mapping, so its text can't be decoded. Replace the text layer by "
            "OCR, such as `ocrmypdf --force-ocr`."
        )
    for page_number, (length, removed_length) in enumerate(zip(lengths, removed_lengths, strict=True), 1):
        location = f"{source.name} page {page_number}"
        if not length:
            source.context.add_warning("PDF pages without text, blank or scanned", location)
        elif removed_length:
            source.context.add_warning("PDF pages with undecodable text, which needs OCR", location)


def _remove_undecodable_text(page: Page) -> int:
    """Return the number of characters removed. The codes of a font without a mapping may still be ASCII."""
    unmapped_fragments = [
        fragment
        for fragment in page.fragments
        if fragment.lacks_unicode
        or 2 * len(_UNDEFINED_CHARACTER.findall(fragment.text)) > len(fragment.text) > 3
    ]
    text = "".join(fragment.text for fragment in unmapped_fragments).casefold()
    letters = re.sub(r"[ \d.,]", "", text)
    is_readable = sum(map(letters.count, "aeiou")) >= _MIN_VOWEL_FRACTION * len(letters)
    if is_readable or len(text) < min(_MIN_UNDECODABLE_LENGTH, _count_characters(page)):
        return 0
    unmapped_ids = set(map(id, unmapped_fragments))
    page.fragments = [fragment for fragment in page.fragments if id(fragment) not in unmapped_ids]
    return len(text)


def _check_stream_sizes(data: bytes, location: str) -> None:
    """PDFium has no size limit, so measure the deflated streams first. It doesn't decompress images."""
    total_size = 0
    for segment in data.split(b"endstream"):
        dictionary, _, compressed = segment.partition(b"stream")
        if b"/Image" in dictionary[dictionary.rfind(b" obj") :] and b"/Width" in dictionary:
            continue
        decompressor, compressed = zlib.decompressobj(), compressed.lstrip(b"\r\n")
        with suppress(zlib.error):
            stream_size = 0
            while block := decompressor.decompress(compressed, 2**22):
                compressed = decompressor.unconsumed_tail
                stream_size, total_size = stream_size + len(block), total_size + len(block)
                limits.check_size(stream_size, "a decompressed stream", location)
                limits.check_compression_ratio(len(data), total_size, location)
