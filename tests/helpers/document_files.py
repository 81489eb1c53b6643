"""Builds minimal PDF and DOCX files, and reads document files."""

import io
import zipfile
import zlib

from docevent.formats import read


def read_with_warnings(path, **options):
    warnings = []
    [document] = read(
        path, on_note=lambda category, location: warnings.append(f"{category}: {location}"), **options
    )
    return document, warnings


def read_blocks(path, **options):
    return read_with_warnings(path, **options)[0].text.split("\n\n")


def draw_text(x, y, size, text, operators=""):
    return f"q BT/F {size} Tf {operators} {x} {y} Td({text})Tj ET Q\n".encode("cp1252")


def make_pdf(*pages, trailer="", page_entries="", catalog_entries="", fonts="", extra_objects=()):
    """Return a PDF file. A page is a list of (y, font size, text) lines, or a content stream.

    `extra_objects` are numbered from 100.
    """
    font = f"<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>{fonts}>>>>"
    kids = " ".join(f"{3 + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog_entries}>>",
        f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>",
    ]
    for index, page in enumerate(pages):
        content = page if isinstance(page, bytes) else b"".join(draw_text(50, *line) for line in page)
        compressed = zlib.compress(content).decode("latin-1")
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources{font}"
            f"/Contents {4 + 2 * index} 0 R{page_entries}>>",
            f"<</Length {len(compressed)}/Filter/FlateDecode>>stream\n{compressed}\nendstream",
        ]
    numbered_objects = [*enumerate(objects, 1), *enumerate(extra_objects, 100)]
    body = "".join(f"{number} 0 obj\n{content}\nendobj\n" for number, content in numbered_objects)
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF".encode("latin-1")


def make_docx(body, prolog="", compression=zipfile.ZIP_DEFLATED, **parts):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", compression) as archive:
        for name, xml in {"document": body, **parts}.items():
            entry = zipfile.ZipInfo(f"word/{name}.xml")
            archive.writestr(entry, f'{prolog}<document xmlns="urn:w">{xml}</document>', compression)
    return stream.getvalue()


def make_paragraph(text):
    return f"<p><r><t>{text}</t></r></p>"
