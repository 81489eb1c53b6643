"""Extracts the visible text of a PDF page with its geometry. This module makes all per-page PDFium calls."""

import ctypes
import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any

import numpy as np
from pypdfium2 import raw

from docevent.formats.documents.pdf_accents import REMOVED_CHARACTER, compose_accents

logging.getLogger("pypdfium2").setLevel(logging.ERROR)  # it warns about XFA, which field values don't need

_LINE_END_HYPHEN = "\ufffe"  # PDFium's replacement for a hyphen at the end of a line
_WHITESPACE_CODES = (0x09, 0x0A, 0x0D, 0x20, 0xA0)
_SAMPLE_SIZE = 15
_MAX_ADVANCE = 1.3
"""A larger distance between the origins of two characters, in font sizes, starts a new fragment."""
_MAX_NUMBER_ADVANCE = 1.0
"""The same limit beside a number, since LaTeX sets small line numbers close to the text."""
_MIN_FONT_SIZE = 2
"""A smaller size is that of a bitmap font with its own scale, and is replaced by `_DEFAULT_FONT_SIZE`."""
_DEFAULT_FONT_SIZE = 10.0
_TEX_CODES = str.maketrans(
    dict(zip("\x10\x11\x15\x16\x88\x0b\x0c\x0e\x0f\x1b\x1c\x1d\x1e\x1f", "“”–—•ﬀﬁﬃﬄﬀﬁﬂﬃﬄ", strict=True))
)
"""TeX's bitmap fonts have no Unicode mapping, and use these codes for punctuation and ligatures."""
_TEXT_FIELD_TYPES = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD_FIELD_FLAG = 1 << 13
_HIDDEN_ANNOTATION_FLAGS = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW

# Takes its output pointers as integers, so that it can fill an array without a Python object per character.
_get_character_origin = ctypes.cast(
    raw.FPDFText_GetCharOrigin,
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p),
)


@dataclass(slots=True)
class Fragment:
    """Text on one baseline. Coordinates are in points from the top left corner of the upright page."""

    text: str
    left: float
    right: float
    baseline: float
    font_size: float
    follows_space: bool = False
    lacks_unicode: bool = False


@dataclass
class Page:
    height: float
    fragments: list[Fragment] = field(default_factory=list)
    """In the order of the content stream."""
    detached_texts: list[str] = field(default_factory=list)
    """Form values and text box annotations, which are outside the text flow."""
    rotated_text: str = ""
    """Text that isn't in the page's main direction, such as a watermark or an axis label."""


def extract_page(pdf: Any, page_index: int) -> Page:
    with closing(pdf[page_index]) as pdf_page:
        _deactivate_hidden_text(pdf_page)
        # PDFium orders text as displayed, so the page is rotated until its text is upright.
        pdf_page.set_rotation(0)
        text_page = pdf_page.get_textpage()
        quarter_turns, font_size = _sample_text_style(text_page)
        if quarter_turns:
            text_page.close()
            pdf_page.set_rotation(90 * quarter_turns)
            text_page = pdf_page.get_textpage()
        with closing(text_page):
            page = _extract_fragments(text_page, pdf_page.get_bbox(), quarter_turns, font_size)
        page.detached_texts = list(_iter_annotation_texts(pdf, pdf_page))
    return page


def _deactivate_hidden_text(pdf_page: Any) -> None:
    """Invisible text over an image is an OCR layer, and white text over any graphics may be visible."""
    objects = [raw.FPDFPage_GetObject(pdf_page, i) for i in range(raw.FPDFPage_CountObjects(pdf_page))]
    object_types = list(map(raw.FPDFPageObj_GetType, objects))
    if raw.FPDF_PAGEOBJ_IMAGE in object_types or raw.FPDF_PAGEOBJ_FORM in object_types:
        return
    texts = [item for item, kind in zip(objects, object_types, strict=True) if kind == raw.FPDF_PAGEOBJ_TEXT]
    color = [ctypes.c_uint() for _ in "RGBA"]

    def is_hidden(text_object: Any) -> bool:
        mode = raw.FPDFTextObj_GetTextRenderMode(text_object)
        if mode == raw.FPDF_TEXTRENDERMODE_FILL and len(texts) == len(objects):
            has_color = raw.FPDFPageObj_GetFillColor(text_object, *color)
            return bool(has_color) and color[0].value == color[1].value == color[2].value == 255
        return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    if len(hidden_texts := list(filter(is_hidden, texts))) < len(texts):
        for text_object in hidden_texts:
            raw.FPDFPageObj_SetIsActive(text_object, False)


def _get_text_style(handle: Any, index: int) -> tuple[float, float]:
    """Return a character's direction, in counterclockwise quarter turns, and its font size in points."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(handle, index, matrix)
    font_size = raw.FPDFText_GetFontSize(handle, index)
    direction = math.atan2(matrix.b * font_size, matrix.a * font_size) / (math.pi / 2)
    font_size = round(abs(font_size) * math.hypot(matrix.c, matrix.d), 2)
    return direction, font_size if font_size >= _MIN_FONT_SIZE else _DEFAULT_FONT_SIZE


def _sample_text_style(text_page: Any) -> tuple[int, float]:
    """Return the most frequent direction and the median font size."""
    count = text_page.count_chars()
    styles = [
        _get_text_style(text_page.raw, index)
        for index in range(0, count, count // _SAMPLE_SIZE + 1)
        if not raw.FPDFText_IsGenerated(text_page.raw, index)
    ]
    styles = [style for style in styles if math.isfinite(sum(style))] or [(0.0, _DEFAULT_FONT_SIZE)]
    [(quarter_turns, _)] = Counter(round(direction) % 4 for direction, _ in styles).most_common(1)
    return quarter_turns, sorted(size for _, size in styles)[len(styles) // 2]


def _get_characters(text_page: Any) -> str:
    """Return one code point, or one surrogate, for each of PDFium's character indices."""
    count = text_page.count_chars()
    buffer = (ctypes.c_ushort * (2 * count + 1))()
    if raw.FPDFText_GetText(text_page.raw, 0, count, buffer) == count + 1:
        characters = bytes(buffer)[: 2 * count].decode("utf-16-le", "replace")
        if len(characters) == count:
            return characters.replace(_LINE_END_HYPHEN, "-")
    # FPDFText_GetText omits control characters, which shifts the indices.
    codes = map(raw.FPDFText_GetUnicode, repeat(text_page.raw), range(count))
    return "".join("-" if code == 2 else chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)


def _locate_characters(text_page: Any, codes: Any, indices: Any) -> Any:
    """Return the origins of the characters at `indices` as complex numbers.

    To save calls, those inside a run of lower-case letters are interpolated if its ends share a baseline.
    """
    is_lower_case = np.pad((codes >= ord("a")) & (codes <= ord("z")), 1)
    is_inner = (is_lower_case[:-2] & is_lower_case[1:-1] & is_lower_case[2:])[indices]
    positions = np.flatnonzero(~is_inner)
    measured = _get_origins(text_page, indices[positions].tolist())
    origins = np.interp(np.arange(len(indices)), positions, measured)
    steps = np.diff(measured)
    is_oblique = (abs(steps.real) > 0.5) & (abs(steps.imag) > 0.5) & (np.diff(positions) > 1)
    for start, end in zip(positions[:-1][is_oblique], positions[1:][is_oblique], strict=True):
        origins[start:end] = _get_origins(text_page, indices[start:end].tolist())
    return origins


def _get_origins(text_page: Any, indices: list[int]) -> Any:
    origins = np.zeros(len(indices), np.complex128)
    x_addresses = range(origins.ctypes.data, origins.ctypes.data + origins.nbytes, 16)
    y_addresses = range(x_addresses.start + 8, x_addresses.stop, 16)
    handle = ctypes.cast(text_page.raw, ctypes.c_void_p)
    sum(map(_get_character_origin, repeat(handle), indices, x_addresses, y_addresses))
    return np.nan_to_num(origins, posinf=0, neginf=0)


def _extract_glyphs(text_page: Any, rotation: complex, font_size: float) -> tuple[str, list[int], Any]:
    """Return the characters, the indices of the visible ones, and their origins on the upright page."""
    characters = _get_characters(text_page)
    codes = np.frombuffer(characters.encode("utf-32-le", "surrogatepass"), np.uint32)
    indices = np.flatnonzero(~np.isin(codes, _WHITESPACE_CODES))
    if not len(indices):
        return characters, [], None
    origins = _locate_characters(text_page, codes, indices) * rotation

    def get_center(index: int) -> float:
        box = raw.FS_RECTF()
        raw.FPDFText_GetLooseCharBox(text_page.raw, index, box)
        return (complex(box.left + box.right, box.bottom + box.top) * rotation).real / (2 * font_size)

    composed = compose_accents(characters, indices, origins / font_size, get_center)
    if composed != characters:
        is_kept = np.array([composed[index] != REMOVED_CHARACTER for index in indices])
        indices, origins = indices[is_kept], origins[is_kept]
    return composed, indices.tolist(), origins


def _extract_fragments(text_page: Any, box: tuple[float, ...], quarter_turns: int, font_size: float) -> Page:
    rotation = (-1j) ** quarter_turns
    corners = complex(*box[:2]) * rotation, complex(*box[2:]) * rotation
    page_left, page_right = sorted(corner.real for corner in corners)
    page_bottom, page_top = sorted(corner.imag for corner in corners)
    page = Page(page_top - page_bottom)
    characters, indices, origins = _extract_glyphs(text_page, rotation, font_size)
    if not indices:
        return page
    steps = np.diff(origins) / font_size
    is_break = (abs(steps.imag) > 0.15) | (abs(steps.real) > _MAX_ADVANCE)
    for position in np.flatnonzero(steps.real > _MAX_NUMBER_ADVANCE).tolist():
        is_break[position] |= (
            characters[indices[position]].isdecimal() != characters[indices[position + 1]].isdecimal()
        )
    breaks = (np.flatnonzero(is_break) + 1).tolist()
    handle, rectangle, x_origins = text_page.raw, raw.FS_RECTF(), origins.real
    fragments, previous_index = [], -1
    for start, end in zip([0, *breaks], [*breaks, len(indices)], strict=True):
        first_index, last_index, middle = indices[start], indices[end - 1], (start + end) // 2
        text, separator = (
            characters[first_index : last_index + 1].replace(REMOVED_CHARACTER, ""),
            characters[previous_index + 1 : first_index],
        )
        previous_index = last_index
        direction, size = _get_text_style(handle, indices[middle])
        if 0.2 < (direction - quarter_turns) % 4 < 3.8:
            page.rotated_text += separator.replace("\r\n", " ") + text
            continue
        is_reversed = x_origins[start] > x_origins[end - 1]  # a right-to-left script
        raw.FPDFText_GetLooseCharBox(handle, first_index if is_reversed else last_index, rectangle)
        left = float(x_origins[end - 1 if is_reversed else start])
        right = max(
            (complex(rectangle.left, rectangle.bottom) * rotation).real,
            (complex(rectangle.right, rectangle.top) * rotation).real,
        )
        baseline = page_top - float(origins[middle].imag)
        is_on_page = page_left < right and left < page_right and 0 <= baseline <= page.height + size
        lacks_unicode = raw.FPDFText_HasUnicodeMapError(handle, indices[middle]) == 1
        text = (text.translate(_TEX_CODES) if lacks_unicode else text).replace("\r\n", " ").strip()
        if is_on_page and math.isfinite(size + right) and text:
            fragments.append(Fragment(text, left, right, baseline, size, " " in separator, lacks_unicode))
    page.fragments = list(_remove_overprints(fragments))
    return page


def _remove_overprints(fragments: list[Fragment]) -> Iterator[Fragment]:
    """Bold type and shadows are sometimes simulated by drawing the same text again at a small offset."""
    fragments_by_baseline = defaultdict[int, list[Fragment]](list)
    for fragment in fragments:
        key, tolerance = round(fragment.baseline / 2), 0.2 * fragment.font_size
        if not any(
            other.left - tolerance < fragment.left
            and fragment.right < other.right + tolerance
            and fragment.text in other.text
            and abs(other.baseline - fragment.baseline) < tolerance
            for neighbor_key in (key - 1, key, key + 1)
            for other in fragments_by_baseline[neighbor_key][-50:]
        ):
            fragments_by_baseline[key].append(fragment)
            yield fragment


def _iter_annotation_texts(pdf: Any, pdf_page: Any) -> Iterator[str]:
    """Yield the values of visible text and choice fields, and the contents of text boxes."""
    for index in range(raw.FPDFPage_GetAnnotCount(pdf_page)):
        annotation = raw.FPDFPage_GetAnnot(pdf_page, index)
        subtype, text = raw.FPDFAnnot_GetSubtype(annotation), ""
        if subtype == raw.FPDF_ANNOT_FREETEXT:
            text = _read_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        elif (
            subtype == raw.FPDF_ANNOT_WIDGET
            and pdf.formenv
            and raw.FPDFAnnot_GetFormFieldType(pdf.formenv, annotation) in _TEXT_FIELD_TYPES
            and not raw.FPDFAnnot_GetFormFieldFlags(pdf.formenv, annotation) & _PASSWORD_FIELD_FLAG
        ):
            text = _read_string(raw.FPDFAnnot_GetFormFieldValue, pdf.formenv, annotation)
        is_hidden = raw.FPDFAnnot_GetFlags(annotation) & _HIDDEN_ANNOTATION_FLAGS
        raw.FPDFPage_CloseAnnot(annotation)
        if text.strip() and not is_hidden:
            yield text


def _read_string(function: Any, *arguments: Any) -> str:
    """Call a PDFium function that returns the size in bytes of the UTF-16 string that it writes."""
    size = function(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    function(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
