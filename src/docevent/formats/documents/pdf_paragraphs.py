"""Joins the lines of a PDF file into paragraphs, across columns, pages, footnotes and captions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low, mode

from docevent.formats.documents.pdf_fragments import Fragment, Page
from docevent.formats.documents.pdf_hyphens import resolve_hyphens
from docevent.formats.documents.pdf_reading_order import Block, build_blocks, compute_main_font_size
from docevent.formats.documents.superscripts import SUPERSCRIPT_DIGITS, format_superscript

_BULLET = re.compile(r"[•◦▪■●‣\uf0a7\uf0b7]")
_LIST_MARKER = re.compile(r"(?:[-*]|\d{1,2}[.)]|\(?[a-z]\))\s")
_NOTE_OR_CAPTION = re.compile(rf"[{SUPERSCRIPT_DIGITS}†‡]|(?:Figure|Fig\.|Table) \d+[.:] ")
_FUSED_NOTE_NUMBER = re.compile(r"\d{1,3}(?=[\"“‘]?[A-Z](?:[a-z]|[A-Z]+ | [a-z]|\.[A-Z]))")
_SENTENCE_END = re.compile(rf"[.!?:。！？…][\"'”’)\]]*(?:[{SUPERSCRIPT_DIGITS}]+|\[[^]]*\])?$")
_OPEN_END = re.compile(r"(?:[,;]|\w-|\b(?:a|an|and|as|at|by|for|from|in|of|on|or|that|the|to|with))$")
_MAX_PAGE_DISTANCE = 2
_MAX_INTERRUPTIONS = 30
"""The maximum number of paragraphs between the two parts of an interrupted paragraph."""


@dataclass
class _Paragraph:
    lines: list[Fragment]
    page_index: int
    is_indented: bool
    ends_with_full_line: bool = False
    is_justified: bool = False

    @property
    def is_note(self) -> bool:
        return bool(_NOTE_OR_CAPTION.match(self.lines[0].text))


def build_paragraphs(pages: list[Page]) -> list[str]:
    """Return the text of each paragraph. Whatever interrupts a paragraph comes after it."""
    paragraphs: list[_Paragraph] = []
    body_size = compute_main_font_size([fragment for page in pages for fragment in page.fragments])
    for page_index, page in enumerate(pages):
        blocks = build_blocks(page.fragments)
        distances = [b.baseline - a.baseline for block in blocks for a, b in pairwise(block)]
        line_spacing = median_low(distances or [0.0])
        for block in blocks:
            _format_note_numbers(block, body_size)
            for paragraph in _split_block(block, page_index, line_spacing):
                if start := _find_interrupted_paragraph(paragraphs, paragraph, body_size):
                    start.lines += paragraph.lines
                    start.page_index, start.is_justified = page_index, paragraph.is_justified
                    start.ends_with_full_line = paragraph.ends_with_full_line
                else:
                    paragraphs.append(paragraph)
    return resolve_hyphens([_join_lines(paragraph.lines) for paragraph in paragraphs])


def _format_note_numbers(block: Block, body_size: float) -> None:
    """The number that starts a footnote may be neither raised nor followed by a space."""
    for line in block:
        if line.font_size < 0.95 * body_size and (match := _FUSED_NOTE_NUMBER.match(line.text)):
            line.text = format_superscript(match[0], "") + line.text[match.end() :]


def _split_block(block: Block, page_index: int, line_spacing: float) -> Iterator[_Paragraph]:
    """`line_spacing` is the median distance between consecutive baselines of the page."""
    right_edges = [line.right for line in block]
    margin = mode(map(round, right_edges))
    is_justified = sum(abs(right - margin) < 1.5 for right in right_edges) >= max(3, len(block) / 2)
    start = 0
    for index, line in enumerate(block):
        following = block[index + 1] if index + 1 < len(block) else None
        if is_flush := is_justified and abs(line.right - margin) < 0.5 * line.font_size:
            free_width, is_full = 0.0, True
        else:
            free_width = max(right_edges[max(index - 4, 0) : index + 5]) - line.right
            is_full = (not is_justified or " " not in line.text) and (
                free_width < 0.4 * (line.right - line.left)
                or (following is not None and free_width < _estimate_first_word_width(following))
            )
        if following is None or _starts_paragraph(line, following, line_spacing, free_width, is_full):
            lines, start = block[start : index + 1], index + 1
            is_indented = len(lines) > 1 and lines[0].left - lines[1].left > 0.7 * line.font_size
            is_full &= is_flush or len(line.text) >= (35 if len(block) == 1 else 15)
            yield _Paragraph(lines, page_index, is_indented, is_full, is_justified)


def _estimate_first_word_width(line: Fragment) -> float:
    return (line.right - line.left) * (len(line.text.partition(" ")[0]) + 3) / len(line.text)


def _has_same_size(first: Fragment, second: Fragment) -> bool:
    return abs(first.font_size - second.font_size) < 0.06 * first.font_size


def _ends_sentence(line: Fragment) -> bool:
    return bool(_SENTENCE_END.search(line.text[-20:]))


def _starts_paragraph(
    previous: Fragment, line: Fragment, line_spacing: float, free_width: float, is_full: bool
) -> bool:
    """`free_width` is the unused width after `previous`, and `is_full` whether it is a wrapped line."""
    if _BULLET.match(line.text):
        return True
    if _LIST_MARKER.match(line.text) and (
        not is_full or _ends_sentence(previous) or previous.text[-1] == ";"
    ):
        return True
    distance = line.baseline - previous.baseline
    if distance > max(min(1.2 * line_spacing, 2.8 * line.font_size), 1.3 * line.font_size):
        return True
    if distance > 1.5 * line.font_size and _NOTE_OR_CAPTION.match(line.text):
        return True
    if line.text[0].islower() or _OPEN_END.search(previous.text[-6:]):
        return False
    if not (is_full and _has_same_size(previous, line)) or line.text[0] in SUPERSCRIPT_DIGITS:
        return True
    is_indented = line.left - previous.left > 0.7 * line.font_size
    return (is_indented or free_width > _estimate_first_word_width(line)) and _ends_sentence(previous)


def _find_interrupted_paragraph(
    paragraphs: list[_Paragraph], paragraph: _Paragraph, body_size: float
) -> _Paragraph | None:
    """Return the earlier paragraph that `paragraph` continues, if there is one."""
    line = paragraph.lines[0]
    if paragraph.is_note or _BULLET.match(line.text) or _LIST_MARKER.match(line.text):
        return None
    is_lower_case = line.text[0].islower()
    for candidate in reversed(paragraphs[-_MAX_INTERRUPTIONS:]):
        last_line = candidate.lines[-1]
        if paragraph.page_index - candidate.page_index > _MAX_PAGE_DISTANCE:
            break
        if not _has_same_size(last_line, line):
            if last_line.font_size > 1.1 * max(body_size, line.font_size) and not is_lower_case:
                break  # a heading
        elif _continues_paragraph(candidate, paragraph, candidate is paragraphs[-1]):
            return candidate
        # A single line may be a header or a caption that occurs only once.
        elif not (candidate.is_note or (is_lower_case and len(candidate.lines) == 1)):
            break
    return None


def _continues_paragraph(first: _Paragraph, second: _Paragraph, is_adjacent: bool) -> bool:
    last_line, line = first.lines[-1], second.lines[0]
    is_new_column = second.page_index > first.page_index or line.baseline < last_line.baseline
    is_open = bool(_OPEN_END.search(last_line.text[-6:]))
    is_wrapped = first.ends_with_full_line and not second.is_indented
    if _ends_sentence(last_line):
        # The full stop may be an abbreviation's, so sentence segmentation decides.
        is_plausible = line.text[0].islower() or (first.is_justified and not first.is_note)
        return is_new_column and is_wrapped and is_plausible
    if line.text[0].islower() and not first.is_note:
        return is_adjacent or is_open or first.ends_with_full_line or len(first.lines) > 1
    if is_new_column:
        return is_open or is_wrapped
    return is_wrapped and first.is_justified and not is_adjacent


def _is_cjk(character: str) -> bool:
    """Return whether the character is Chinese or Japanese, which are written without spaces."""
    return "\u3000" <= character <= "\u9fff" or "\uff00" <= character <= "\uffef"


def _join_lines(lines: list[Fragment]) -> str:
    """Join with spaces, but keep the line break after a hyphen."""
    parts = [lines[0].text]
    for previous, line in pairwise(lines):
        last_character, is_attached = previous.text[-1], not previous.text[-2:-1].isspace()
        if last_character in "-‐" and is_attached:
            parts.append("\n")
        elif not (last_character in "\xad–—" and is_attached) and not (
            _is_cjk(last_character) and _is_cjk(line.text[0])
        ):
            parts.append(" ")
        parts.append(line.text)
    return "".join(parts)
