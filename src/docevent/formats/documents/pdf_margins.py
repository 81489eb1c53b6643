"""Removes running headers, running footers and page numbers from the pages of a PDF file."""

import re
from collections.abc import Hashable, Iterator
from operator import attrgetter
from typing import NamedTuple

from docevent.formats.documents.pdf_fragments import Fragment, Page
from docevent.formats.documents.pdf_reading_order import compute_main_font_size, is_same_row, merge_row

_MARGIN_FRACTION = 0.2
"""The fraction of the page's height, at the top and at the bottom, that may hold a header or a footer."""
_MAX_ROW_COUNT = 4
_MIN_BODY_DISTANCE = 1.6
"""The minimum distance between the baselines of a header and the body, in font sizes."""
_NEIGHBOR_OFFSETS = (-2, -1, 1, 2)
"""Headers may alternate between odd and even pages."""
_NUMBER = re.compile(r"\d{1,9}")
_PAGE_NUMBER = re.compile(
    r"[-–—(\[ ]*(?:(?i:page|p\.) ?)?(?:\d{1,3}|(?=[ivx])x{0,3}(?:ix|iv|v?i{0,3}))"
    r"(?: ?(?:of|/) ?\d+)?[-–—)\] ]*"
)


class _Row(NamedTuple):
    fragments: list[Fragment]
    line: Fragment
    keys: set[Hashable]
    """Two rows that share a key are instances of the same header."""
    is_separated: bool
    """Whether a gap or a smaller font separates the row from the next one towards the page's centre."""


def remove_margins(pages: list[Page]) -> None:
    body_size = compute_main_font_size([fragment for page in pages for fragment in page.fragments])
    first_page_text = "".join(fragment.text for fragment in pages[0].fragments).replace(" ", "").casefold()
    removed_ids: set[int] = set()
    for is_top in True, False:
        margins = [list(_iter_margin_rows(page, index, is_top)) for index, page in enumerate(pages)]
        for page_index, rows in enumerate(margins):
            neighbors = [
                (offset, row)
                for offset in _NEIGHBOR_OFFSETS
                if 0 <= page_index + offset < len(pages)
                for row in margins[page_index + offset]
            ]
            pending_ids: list[int] = []
            for row in rows:
                line = row.line
                offsets = [offset for offset, other in neighbors if _is_repetition(row, other)]
                if line.font_size > 1.1 * body_size:  # the first instance is a title
                    is_margin = any(offset < 0 for offset in offsets)
                else:
                    title = line.text.replace(" ", "").casefold()
                    repeats_title = (
                        is_top and page_index and len(title) > 15 and title in first_page_text[:300]
                    )
                    is_margin = bool(offsets or repeats_title or _is_page_number(row, page_index))
                if not is_margin:
                    break
                pending_ids += map(id, row.fragments)
                if row.is_separated:
                    removed_ids.update(pending_ids)
    bodies = [[fragment for fragment in page.fragments if id(fragment) not in removed_ids] for page in pages]
    if any(bodies):
        for page, body in zip(pages, bodies, strict=True):
            page.fragments = body


def _is_repetition(row: _Row, other: _Row) -> bool:
    return abs(row.line.baseline - other.line.baseline) < row.line.font_size and bool(row.keys & other.keys)


def _is_page_number(row: _Row, page_index: int) -> bool:
    """Return whether the row is a page number, or a header with the page's number at one end."""
    return bool(_PAGE_NUMBER.fullmatch(row.line.text)) or (page_index > 0 and 1 in row.keys)


def _iter_margin_rows(page: Page, page_index: int, is_top: bool) -> Iterator[_Row]:
    """Yield the outermost rows, from the edge of the page inwards."""
    rows: list[list[Fragment]] = []
    for fragment in sorted(page.fragments, key=attrgetter("baseline"), reverse=not is_top):
        if rows and is_same_row(rows[-1][0], fragment):
            rows[-1].append(fragment)
        elif len(rows) > _MAX_ROW_COUNT:
            break
        else:
            rows.append([fragment])
    lines = [merge_row(sorted(row, key=attrgetter("left"))) for row in rows]
    for index, line in enumerate(lines[:_MAX_ROW_COUNT]):
        if (line.baseline if is_top else page.height - line.baseline) > _MARGIN_FRACTION * page.height:
            return
        is_separated = all(
            abs(inner.baseline - line.baseline) > _MIN_BODY_DISTANCE * min(line.font_size, inner.font_size)
            or line.font_size < 0.95 * inner.font_size
            for inner in lines[index + 1 : index + 2]
        )
        yield _Row(rows[index], line, _compute_keys(rows[index], line.text, page_index), is_separated)


def _compute_keys(fragments: list[Fragment], text: str, page_index: int) -> set[Hashable]:
    """A header is constant but for one number that advances with `page_index`.

    Its text may also vary if that number is isolated at one end. The key is then the number's offset.
    """
    keys: set[Hashable] = {text}
    for match in _NUMBER.finditer(text[:300]):
        keys.add((text[: match.start()], int(match[0]) - page_index, text[match.end() :]))
    if len(fragments) > 1:
        ordered = sorted(fragments, key=attrgetter("left"))
        for outer, inner in ordered[:2], ordered[:-3:-1]:
            gap = max(inner.left - outer.right, outer.left - inner.right)
            if gap > 4 * outer.font_size and _PAGE_NUMBER.fullmatch(outer.text):
                keys.update(int(number) - page_index for number in _NUMBER.findall(outer.text)[:1])
    return keys
