"""Removes the line numbers in the margins of a PDF file, as in manuscripts and court filings."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from docevent.formats.documents.pdf_fragments import Fragment, Page

_MAX_DIGIT_COUNT = 5
_MIN_NUMBER_COUNT = 4
_INCREMENTS = (1, 2, 3, 4, 5, 10)
_MAX_CROSSING_FRACTION = 0.2
"""The fraction of a page's text that may cross a column of line numbers, as a title crosses the gutter."""
_MIN_LINE_LENGTH = 20


class _NumberColumn(NamedTuple):
    page: Page
    numbers: list[Fragment]
    left: float
    right: float


def remove_line_numbers(pages: list[Page]) -> None:
    """A page with too few lines to classify has its numbers at the same position as another page."""
    columns = [column for page in pages for column in _iter_margin_columns(page)]
    extents = {(round(column.left), round(column.right)) for column in columns if _numbers_lines(column)}
    for page, numbers, left, right in columns:
        if any(left < other_right and other_left < right for other_left, other_right in extents):
            removed_ids = set(map(id, numbers))
            page.fragments = [fragment for fragment in page.fragments if id(fragment) not in removed_ids]


def _is_number(fragment: Fragment) -> bool:
    return len(fragment.text) <= _MAX_DIGIT_COUNT and fragment.text.isdecimal()


def _iter_margin_columns(page: Page) -> Iterator[_NumberColumn]:
    """Yield each group of horizontally overlapping numbers that lies outside the text's columns."""
    groups: list[list[Fragment]] = []
    for number in sorted(filter(_is_number, page.fragments), key=attrgetter("left")):
        if groups and number.left < groups[-1][-1].right:
            groups[-1].append(number)
        else:
            groups.append([number])
    texts = [fragment for fragment in page.fragments if not _is_number(fragment)] if groups else []
    max_crossing_length = _MAX_CROSSING_FRACTION * sum(len(fragment.text) for fragment in texts)
    for numbers in groups:
        left, right = numbers[0].left, max(number.right for number in numbers)
        if (
            sum(len(item.text) for item in texts if item.left < right and left < item.right)
            <= max_crossing_length
        ):
            yield _NumberColumn(page, sorted(numbers, key=attrgetter("baseline")), left, right)


def _numbers_lines(column: _NumberColumn) -> bool:
    """Unlike the number of a paragraph or a table row, a line number often occurs inside a sentence."""
    if len(column.numbers) < _MIN_NUMBER_COUNT:
        return False
    increments = Counter(int(second.text) - int(first.text) for first, second in pairwise(column.numbers))
    [(increment, count)] = increments.most_common(1)
    if increment not in _INCREMENTS or count < 0.7 * increments.total():
        return False
    lines = [fragment for fragment in column.page.fragments if len(fragment.text) >= _MIN_LINE_LENGTH]

    def is_inside_sentence(number: Fragment) -> bool:
        adjacent_lines = (
            line for line in lines if abs(line.baseline - number.baseline) < 0.8 * line.font_size
        )
        line = min(
            adjacent_lines,
            key=lambda line: max(line.left - number.right, number.left - line.right),
            default=None,
        )
        return line is not None and line.text[0].islower()

    return 4 * sum(map(is_inside_sentence, column.numbers)) >= len(column.numbers)
