"""Distinguishes line ends that end a sentence (headlines, titles, list items) from those of hard wrapping."""

import re
from itertools import pairwise

_LINE = re.compile(r"\S[^\n\r\x85\u2028]*")
_LIST_MARKER = re.compile(r"(?:[-*+•‣▪◦·–]|\d{1,2}[.)])[ \t]+\S")
_FIRST_WORD = re.compile(r"[\"'“‘(\[#@]*(\S*)")
_SENTENCE_END = re.compile(r"[.!?…][\"'”’)\]]*$")
_INNER_STOP = re.compile(r"[a-z]{3}\. [A-Z]")
_CONTINUATION_END = re.compile(
    r"(?:[,;&/(–—-]|(?:^|\s)(?:a|an|the|and|or|but|of|to|for|from|with|in|by|at|as|into|than|that|their|his|its"
    r"|is|are|was|were|has|have|had|Mr\.?|Mrs\.?|Ms\.?|Dr\.?|St\.?))$"
)
_LINE_END_LENGTH = 12  # the two patterns above need only the end of a line
_MAX_WRAP_WIDTH = 100
_SHORT_LINE_RATIO = 0.6  # of the wrap width; proportional fonts make the character count of full lines vary
_FULL_LINE_RATIO = 0.9
_MIN_LIST_LINES = 4


def find_hard_line_breaks(paragraph: str) -> list[int]:
    """Return the offset of each line that starts a sentence although no punctuation may precede it."""
    matches = list(_LINE.finditer(paragraph))
    if len(matches) < 2:
        return []
    lines = [match[0].rstrip() for match in matches]
    is_item = [bool(_LIST_MARKER.match(line)) for line in lines]
    if sum(is_item) < 2:
        is_item = [False] * len(lines)
    is_wrapped = [
        not next_is_item and _continues_sentence(line, next_line)
        for (line, next_line), next_is_item in zip(pairwise(lines), is_item[1:], strict=True)
    ]
    is_list = _is_line_list(lines, sum(is_wrapped))
    max_length = _get_short_line_length(lines, is_wrapped)
    return [
        matches[index].start()
        for index, (line, next_line) in enumerate(pairwise(lines), start=1)
        if not is_wrapped[index - 1]
        and (is_item[index] or is_list or _get_extended_length(line, next_line) < max_length)
    ]


def _continues_sentence(line: str, next_line: str) -> bool:
    match = _FIRST_WORD.match(next_line)
    first_word = match[1] if match else ""
    can_start_sentence = first_word[:1].isdigit() or first_word != first_word.lower()
    return not can_start_sentence or bool(_CONTINUATION_END.search(line, len(line) - _LINE_END_LENGTH))


def _ends_sentence(line: str) -> bool:
    return bool(_SENTENCE_END.search(line, len(line) - _LINE_END_LENGTH))


def _is_filled(lines: list[str]) -> bool:
    """Return whether no line can fit the first word of the next, as after wrapping."""
    width = max(map(len, lines))
    return all(_get_extended_length(*pair) >= _FULL_LINE_RATIO * width for pair in pairwise(lines))


def _get_extended_length(line: str, next_line: str) -> int:
    return len(line) + 1 + len(next_line.split(maxsplit=1)[0])


def _is_line_list(lines: list[str], wrapped_count: int) -> bool:
    """Return whether the paragraph has one headline or entry on each line."""
    if 4 * wrapped_count > len(lines) - 1:
        return False
    # In upper case, in title case and in a name, a capital at the start of a line is no evidence.
    has_lowercase_word = [any(word.islower() for word in line.split()) for line in lines]
    is_long = len(lines) >= _MIN_LIST_LINES + 4 * wrapped_count
    if _ends_sentence(lines[-1]):
        return (
            is_long
            and any(has_lowercase_word)
            and not _is_filled(lines)
            and not _INNER_STOP.search("\n".join(lines))
        )
    return is_long or (len(set(has_lowercase_word)) == 1 and " " in lines[-1])


def _get_short_line_length(lines: list[str], is_wrapped: list[bool]) -> float:
    """Return the length below which a line is too short to have been wrapped."""
    max_length = max(map(len, lines))
    # The minimum, because joining a hyphenated word makes one line of two.
    width = min((len(line) for line, wrapped in zip(lines, is_wrapped, strict=False) if wrapped), default=0)
    if 0 < width <= _MAX_WRAP_WIDTH:
        return _SHORT_LINE_RATIO * width
    return max(_SHORT_LINE_RATIO * min(max_length, _MAX_WRAP_WIDTH), 0.4 * max_length)
