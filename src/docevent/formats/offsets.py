"""Converts annotation offsets and token indices to code point spans, and repairs misaligned offsets."""

import re
import reprlib
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, filterfalse
from typing import Any, NamedTuple

import regex

from docevent import segmentation
from docevent.document import Span
from docevent.errors import InputError
from docevent.formats.context import ReadContext, format_span_location

SEARCH_RADIUS = 12
"""The maximum number of characters by which an offset is moved to match its quoted text."""

CODE_POINTS, UTF16, GRAPHEMES = "code points", "UTF-16 units", "grapheme clusters"

type OffsetConverter = Callable[[int], int]

_ASTRAL_CHARACTER = "[\U00010000-\U0010ffff]"
_CR_BEFORE_LF = r"\r(?=\n)"
_INSIDE_WORD = re.compile("[a-zA-Z]{2}")


class RawSpan(NamedTuple):
    """A span as stored in a file. Without `quoted_text` it can't be verified, but is still converted."""

    start: int
    end: int
    quoted_text: str | None
    location: str


def parse_raw_span(start: Any, end: Any, quoted_text: str | None, location: str) -> RawSpan:
    """Return a span from JSON values. Offsets that aren't integers are reported on alignment."""
    return RawSpan(coerce_integer(start), coerce_integer(end), quoted_text, location)


def align_spans(text: str, raw_spans: Sequence[RawSpan], context: ReadContext) -> list[Span]:
    """Return the code point span of each raw span. A repair is a warning, and a mismatch is an error.

    Pass all spans of a document in one call: the offset convention that fits most is applied to all.
    """
    _check_integer_offsets(raw_spans)
    spans = []
    for result in _iter_aligned_spans(text, raw_spans, context):
        if isinstance(result, InputError):
            raise result
        spans.append(result)
    return spans


def align_valid_spans(text: str, raw_spans: Sequence[RawSpan], context: ReadContext) -> list[Span | None]:
    """Like `align_spans`, but return None for a span that is invalid or can't be repaired."""
    results = _iter_aligned_spans(text, list(filter(has_integer_offsets, raw_spans)), context)
    spans = (next(results) if has_integer_offsets(raw_span) else None for raw_span in raw_spans)
    return [
        span if isinstance(span, tuple) and 0 <= span[0] < span[1] <= len(text) else None for span in spans
    ]


def has_integer_offsets(raw_span: RawSpan) -> bool:
    return type(raw_span.start) is int and type(raw_span.end) is int


def _iter_aligned_spans(
    text: str, raw_spans: Sequence[RawSpan], context: ReadContext
) -> Iterator[Span | InputError]:
    best_match_count = sum(_matches_quote(text, raw_span) for raw_span in raw_spans)
    if best_match_count == len(raw_spans):
        yield from ((raw_span.start, raw_span.end) for raw_span in raw_spans)
        return
    best_spans, best_convention = raw_spans, ""
    for convention, convert in _iter_offset_conventions(text):
        converted_spans = [raw._replace(start=convert(raw.start), end=convert(raw.end)) for raw in raw_spans]
        match_count = sum(_matches_quote(text, converted) for converted in converted_spans)
        if match_count > best_match_count and 2 * match_count > len(raw_spans):
            best_spans, best_convention, best_match_count = converted_spans, convention, match_count
    for original, converted in zip(raw_spans, best_spans, strict=True):
        if _matches_quote(text, converted):
            span, category = (
                (converted.start, converted.end),
                f"offsets repaired that counted {best_convention}",
            )
        else:
            try:
                span, category = (
                    _find_nearest_quote(text, converted),
                    "offsets moved onto the text they quote",
                )
            except InputError as error:
                yield error
                continue
        if span != (original.start, original.end):
            location = format_span_location(original.location, span, text[slice(*span)])
            context.add_warning(category, f"{location} instead of [{original.start}, {original.end})")
        yield span


def infer_spans(
    text: str, raw_spans: Sequence[RawSpan], units: Sequence[str], context: ReadContext
) -> list[Span]:
    """Return the code point spans of raw spans that have no quoted text and count in one of `units`.

    `units[0]` is the default. Another unit is used, with a warning, only if it aligns more spans with word
    boundaries, and aligns the majority.
    """
    _check_integer_offsets(raw_spans)
    if not raw_spans:
        return []
    spans_by_unit = {}
    for unit in units:
        convert = _CONVERTER_FACTORIES[unit](text)
        spans_by_unit[unit] = [(convert(raw_span.start), convert(raw_span.end)) for raw_span in raw_spans]
    default_unit, default_spans, location = units[0], spans_by_unit[units[0]], raw_spans[0].location
    if all(spans == default_spans for spans in spans_by_unit.values()):
        if 2 * sum(_splits_word(text, span) for span in default_spans) > len(default_spans):
            context.add_warning(
                "documents whose spans mostly split words, as after editing the text", location
            )
        return default_spans
    words = segmentation.split_words(text)
    word_starts, word_ends = {start for start, _ in words}, {end for _, end in words}
    aligned_counts = {
        unit: sum(start in word_starts and end in word_ends for start, end in spans)
        for unit, spans in spans_by_unit.items()
    }
    best_unit = max(units, key=aligned_counts.__getitem__)
    if best_unit != default_unit and 2 * aligned_counts[best_unit] > len(raw_spans):
        context.add_warning(f"documents whose offsets match word boundaries only as {best_unit}", location)
        return spans_by_unit[best_unit]
    if any(
        aligned_counts[unit] >= aligned_counts[default_unit] and spans_by_unit[unit] != default_spans
        for unit in units
    ):
        context.add_warning(f"documents with an ambiguous offset unit, read as {default_unit}", location)
    return default_spans


def _splits_word(text: str, span: Span) -> bool:
    return any(0 < offset < len(text) and _INSIDE_WORD.match(text, offset - 1) for offset in span)


def make_utf16_encoder(text: str) -> OffsetConverter:
    """Return a converter from code point offsets to UTF-16 offsets, as Java and JavaScript count."""
    astral_offsets = [match.start() for match in re.finditer(_ASTRAL_CHARACTER, text)]
    return lambda offset: offset + bisect_left(astral_offsets, offset)


def make_utf16_decoder(text: str) -> OffsetConverter:
    """Return a converter from UTF-16 offsets to code point offsets."""
    return _make_converter(text, counted_twice=_ASTRAL_CHARACTER)


def _make_grapheme_decoder(text: str) -> OffsetConverter:
    if text.isascii():
        return _make_converter(text, not_counted=_CR_BEFORE_LF)
    starts = [*(match.start() for match in regex.finditer(r"\X", text)), len(text)]
    excess = len(text) + 1 - len(starts)
    return lambda offset: starts[offset] if 0 <= offset < len(starts) else offset + excess * (offset > 0)


_CONVERTER_FACTORIES: dict[str, Callable[[str], OffsetConverter]] = {
    CODE_POINTS: lambda _: int,
    UTF16: make_utf16_decoder,
    GRAPHEMES: _make_grapheme_decoder,
}


def _check_integer_offsets(raw_spans: Sequence[RawSpan]) -> None:
    for start, end, _, location in filterfalse(has_integer_offsets, raw_spans):
        raise InputError(f"offsets must be integers, not {start!r} and {end!r}.", location)


def _iter_offset_conventions(text: str) -> Iterator[tuple[str, OffsetConverter]]:
    yield "CRLF as one character", _make_converter(text, not_counted=_CR_BEFORE_LF)
    yield UTF16, make_utf16_decoder(text)
    yield "UTF-16 units and CRLF as one", _make_converter(text, _ASTRAL_CHARACTER, _CR_BEFORE_LF)
    yield "a line ending as two characters", _make_converter(text, counted_twice=r"(?<!\r)\n")
    yield "from one instead of zero", lambda offset: offset - 1


def _make_converter(text: str, counted_twice: str = "(?!)", not_counted: str = "(?!)") -> OffsetConverter:
    """Return a converter to code points. The two patterns match the characters of width 2 and width 0."""
    positions, cumulative_excess = [], [0]
    for match in re.finditer(f"({counted_twice})|{not_counted}", text):
        positions.append(match.start() + cumulative_excess[-1])
        cumulative_excess.append(cumulative_excess[-1] + (1 if match.group(1) else -1))
    return lambda offset: offset - cumulative_excess[bisect_left(positions, offset)]


def _matches_quote(text: str, raw_span: RawSpan) -> bool:
    """Ignore whitespace differences: tools replace line endings and tabs in a quote, and editors trim it."""
    start, end, quoted_text, _ = raw_span
    if quoted_text is None:
        return True
    if not 0 <= start < end <= len(text):
        return False
    span_text = text[start:end]
    is_shifted = (
        span_text != span_text.strip()
        and quoted_text == quoted_text.strip()
        and len(quoted_text) != len(span_text)
    )
    return span_text == quoted_text or (span_text.split() == quoted_text.split() and not is_shifted)


def _find_nearest_quote(text: str, raw_span: RawSpan) -> Span:
    start, end, quoted_text = raw_span.start, raw_span.end, (raw_span.quoted_text or "").strip()
    search_range = range(max(0, start - SEARCH_RADIUS), min(len(text), start + SEARCH_RADIUS + 1))
    for candidate in sorted(search_range, key=lambda offset: abs(offset - start)) if quoted_text else ():
        if text.startswith(quoted_text, candidate):
            return candidate, candidate + len(quoted_text)
    if 0 <= start < len(text) < end and quoted_text[:-1] == text[start:]:
        return start, len(text)  # the text is truncated by one character
    cause = (
        f"the text there is {reprlib.repr(text[start:end])}"
        if 0 <= start < len(text)
        else f"lies outside the text of {len(text)} characters"
    )
    raise InputError(
        f"the span [{start}, {end}) quotes {reprlib.repr(raw_span.quoted_text)}, but {cause}. "
        "Restore the text as it was annotated, or correct the offsets.",
        raw_span.location,
    )


class TokenizedText:
    """A text built from tokenized sentences, one sentence per line.

    A sentence keeps its text from `sentence_texts` if its tokens occur there in order. Otherwise the tokens
    are joined by spaces.
    """

    def __init__(self, sentences: Iterable[Sequence[str]], sentence_texts: Iterable[str | None] = ()) -> None:
        self.token_spans: list[Span] = []
        self.sentence_spans: list[Span] = []
        lines, token_counts, position = [], [], 0
        remaining_texts = iter(sentence_texts)
        for tokens in sentences:
            if not isinstance(tokens, list | tuple) or not all(isinstance(token, str) for token in tokens):
                raise InputError("the tokens of a sentence must be a list of strings.")
            line = next(remaining_texts, None) or ""
            if (spans := _locate_tokens(tokens, line)) is None:
                line = " ".join(tokens)
                starts = accumulate((len(token) + 1 for token in tokens), initial=0)
                spans = [(start, start + len(token)) for start, token in zip(starts, tokens, strict=False)]
            self.token_spans += [(position + start, position + end) for start, end in spans]
            if line.strip():
                self.sentence_spans.append((position, position + len(line)))
            lines.append(line)
            token_counts.append(len(tokens))
            position += len(line) + 1
        self.text = "\n".join(lines)
        self._sentence_boundaries = [0, *accumulate(token_counts)]

    def get_span(self, start_index: object, end_index: object, sentence_index: object = None) -> Span:
        """Return the span of tokens `[start_index, end_index)` of a sentence, or else of the document."""
        start, end = parse_index(start_index), parse_index(end_index)
        base_index, token_count, scope = 0, len(self.token_spans), "the document"
        if sentence_index is not None:
            sentence, boundaries = parse_index(sentence_index), self._sentence_boundaries
            if not 0 <= sentence < len(boundaries) - 1:
                raise InputError(f"there is no sentence {sentence}: indices are 0 to {len(boundaries) - 2}.")
            base_index, scope = boundaries[sentence], f"sentence {sentence}"
            token_count = boundaries[sentence + 1] - base_index
        if not 0 <= start < end <= token_count:
            raise InputError(f"tokens [{start}, {end}) don't lie within the {token_count} tokens of {scope}.")
        return self.token_spans[base_index + start][0], self.token_spans[base_index + end - 1][1]


def coerce_integer(value: Any) -> Any:
    """Convert 3.0 or "3", as data frames and spreadsheets export integers. Return other values unchanged."""
    if isinstance(value, float | str) and (match := re.fullmatch(r"([0-9]{1,12})(\.0*)?", str(value))):
        return int(match[1])
    return value


def parse_index(value: object) -> int:
    """Return a token or sentence index."""
    if type(value) is int:
        return value
    if type(index := coerce_integer(value)) is int:
        return index
    raise InputError(f"token and sentence indices must be integers, but got {reprlib.repr(value)}.")


def _locate_tokens(tokens: Sequence[str], line: str) -> list[Span] | None:
    spans, position = [], 0
    for token in tokens:
        start = line.find(token, position)
        if start < 0 or line[position:start].strip():
            return None
        position = start + len(token)
        spans.append((start, position))
    return spans
