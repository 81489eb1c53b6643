"""Groups the fragments of a PDF page into blocks of lines, in reading order.

Most producers write text in reading order, so the content stream's order is the default.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from statistics import median

from docevent.formats.documents.pdf_fragments import Fragment
from docevent.formats.documents.superscripts import format_superscript

type Block = list[Fragment]
"""Consecutive lines of one column, each merged into one fragment."""

_MAX_LINE_DISTANCE = 3
"""A larger distance between two baselines, in font sizes, ends a block."""
_MIN_COLUMN_LINE_LENGTH = 12
_MAX_GUTTER_CANDIDATES = 8
_MAX_SORTED_BLOCKS = 150
"""Sorting is quadratic, and a page with more blocks is a table or a chart."""
_DROP_CAP = re.compile(r"[“‘\"']?[^\W\d]")


def compute_main_font_size(fragments: list[Fragment]) -> float:
    """Return the font size that has the most characters."""
    lengths: defaultdict[float, int] = defaultdict(int)
    for fragment in fragments:
        lengths[fragment.font_size] += len(fragment.text)
    return max(lengths, key=lengths.__getitem__, default=0.0)


def is_same_row(first: Fragment, second: Fragment) -> bool:
    return abs(first.baseline - second.baseline) < 0.6 * max(first.font_size, second.font_size)


def merge_row(fragments: list[Fragment]) -> Fragment:
    if len(fragments) == 1:
        return fragments[0]
    main = max(fragments, key=lambda fragment: fragment.font_size * min(len(fragment.text), 4) ** 0.25)
    text, previous = "", None
    for fragment in fragments:
        if previous and (fragment.follows_space or fragment.left - previous.right > 0.15 * main.font_size):
            text += " "
        is_raised = main.baseline - fragment.baseline > 0.15 * main.font_size
        if is_raised and fragment.font_size < 0.9 * main.font_size:
            text = text.rstrip() if previous and not fragment.follows_space else text
            text += format_superscript(fragment.text, text)
        else:
            text += fragment.text
        previous = fragment
    left, right = min(item.left for item in fragments), max(item.right for item in fragments)
    return Fragment(text.strip(), left, right, main.baseline, compute_main_font_size([main, *fragments]))


def build_blocks(fragments: list[Fragment]) -> list[Block]:
    runs = _split_runs(_attach_drop_caps(fragments))
    columns = (_merge_rows(column) for run in runs for column in _split_columns(run))
    blocks = _sort_blocks([block for column in columns for block in _split_at_size_changes(column)])
    merged_blocks = blocks[:1]
    for block in blocks[1:]:
        if len(block) == 1 and _is_next_line(merged_blocks[-1][-1], block[0]):  # drawn out of order
            merged_blocks[-1] += block
        else:
            merged_blocks.append(block)
    return merged_blocks


def _is_next_line(previous: Fragment, line: Fragment) -> bool:
    return (
        previous.font_size == line.font_size
        and 0 < line.baseline - previous.baseline < 2 * line.font_size
        and abs(line.left - previous.left) < 3 * line.font_size
    )


def _split_at_size_changes(lines: Block) -> Iterator[Block]:
    start = 0
    for index, (previous, line) in enumerate(pairwise(lines), 1):
        if abs(previous.font_size - line.font_size) > 0.15 * line.font_size:
            yield lines[start:index]
            start = index
    yield lines[start:]


def _attach_drop_caps(fragments: list[Fragment]) -> list[Fragment]:
    """Prepend each large initial to the top line beside it."""
    min_size, attached_ids = 1.8 * compute_main_font_size(fragments), set()
    initials = [item for item in fragments if item.font_size > min_size and _DROP_CAP.fullmatch(item.text)]
    for initial in initials[:_MAX_SORTED_BLOCKS]:
        adjacent_lines = [
            line
            for line in fragments
            if line.font_size < 0.6 * initial.font_size
            and -line.font_size < line.left - initial.right < 1.5 * line.font_size
            and -line.font_size < initial.baseline - line.baseline < 0.8 * initial.font_size
        ]
        is_in_heading = any(
            other is not initial
            and other.font_size == initial.font_size
            and is_same_row(other, initial)
            and abs(other.left - initial.left) < 2 * initial.font_size
            for other in fragments
        )
        if adjacent_lines and not is_in_heading:
            line = min(adjacent_lines, key=lambda line: line.baseline)
            line.text, line.left = (
                initial.text + " " * _is_whole_word(initial, line) + line.text,
                initial.left,
            )
            attached_ids.add(id(initial))
    return [fragment for fragment in fragments if id(fragment) not in attached_ids]


def _is_whole_word(initial: Fragment, line: Fragment) -> bool:
    return (
        initial.text[-1] in "AI" and line.follows_space and line.left - initial.right > 0.2 * line.font_size
    )


def _split_runs(fragments: list[Fragment]) -> Iterator[list[Fragment]]:
    """Split the content stream wherever it moves up or skips lines."""
    start = 0
    for index, (previous, fragment) in enumerate(pairwise(fragments), 1):
        distance = (fragment.baseline - previous.baseline) / max(fragment.font_size, previous.font_size)
        if not -0.9 < distance < _MAX_LINE_DISTANCE:
            yield fragments[start:index]
            start = index
    if fragments:
        yield fragments[start:]


def _merge_rows(fragments: list[Fragment]) -> Block:
    rows: list[list[Fragment]] = []
    for fragment in fragments:
        if rows and is_same_row(rows[-1][-1], fragment):
            rows[-1].append(fragment)
        else:
            rows.append([fragment])
    return list(map(merge_row, rows))


def _split_columns(run: list[Fragment]) -> list[list[Fragment]]:
    """Separate the columns of a run that alternates between them line by line."""
    pending, columns = [run], []
    while pending:
        fragments = pending.pop()
        if parts := _split_at_gutter(fragments):
            pending += filter(None, reversed(parts))
        else:
            columns.append(fragments)
    return columns


def _split_at_gutter(fragments: list[Fragment]) -> list[list[Fragment]] | None:
    """Return the fragments before, left of, right of and after the first gutter, if there is one."""
    column_starts = Counter(
        round(max(first.left, second.left))
        for first, second in pairwise(fragments)
        if max(second.left - first.right, first.left - second.right) > 0.7 * second.font_size
    )
    for column_start, count in column_starts.most_common(_MAX_GUTTER_CANDIDATES):
        if count < 2:
            break
        gutter, end = column_start - 2, 0
        for crosses_gutter, group in groupby(fragments, lambda item: item.left < gutter < item.right):  # noqa: B023
            section = list(group)
            start, end = end, end + len(section)
            if crosses_gutter or len(section) < 4:
                continue
            left = [fragment for fragment in section if fragment.left < gutter]
            right = [fragment for fragment in section if fragment.left >= gutter]
            if _are_prose_columns(_merge_rows(left), _merge_rows(right)):
                return [fragments[:start], left, right, fragments[end:]]
    return None


def _are_prose_columns(left: Block, right: Block) -> bool:
    """Distinguish columns from table cells, and from word spaces that happen to be aligned."""
    if min(len(left), len(right)) < 2:
        return False
    gutter_width = min(line.left for line in right) - max(line.right for line in left)
    continuations = [
        line.text[0].isalpha() and not line.text[0].isupper() and previous.text[-1] != ":"
        for column in (left, right)
        for previous, line in pairwise(column)
    ]
    return (
        gutter_width > (0.7 if len(right) > 4 else 1.5) * right[0].font_size
        and all(
            median(len(line.text) for line in column) >= _MIN_COLUMN_LINE_LENGTH for column in (left, right)
        )
        and 3 * sum(continuations) >= len(continuations)
        and any(continuations[: len(left) - 1] if len(left) > 3 else continuations)
    )


def _sort_blocks(blocks: list[Block]) -> list[Block]:
    """Sort topologically: a block follows those above it, and those beside it that start its rows."""
    if not 1 < len(blocks) <= _MAX_SORTED_BLOCKS:
        return blocks
    boxes = [
        (
            min(line.left for line in block),
            max(line.right for line in block),
            block[0].baseline,
            block[-1].baseline,
        )
        for block in blocks
    ]
    scripts = Counter(unicodedata.bidirectional(line.text[0]) for block in blocks for line in block)
    is_right_to_left = scripts["R"] + scripts["AL"] > scripts["L"]

    def is_before(first_index: int, second_index: int) -> bool:
        left, right, top, bottom = boxes[first_index]
        other_left, other_right, other_top, other_bottom = boxes[second_index]
        if left < other_right and other_left < right:
            return bottom < other_top
        return top <= other_bottom and other_top <= bottom and (left < other_left) != is_right_to_left

    visited, ordered_blocks = set[int](), []

    def visit_block(index: int) -> None:
        visited.add(index)
        for other_index in range(len(blocks)):
            if other_index not in visited and is_before(other_index, index):
                visit_block(other_index)
        ordered_blocks.append(blocks[index])

    for index in range(len(blocks)):
        if index not in visited:
            visit_block(index)
    return ordered_blocks
