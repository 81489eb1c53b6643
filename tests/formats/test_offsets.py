import pytest
from helpers.format_examples import count_utf16_units
from hypothesis import given
from hypothesis import strategies as st

from docevent.errors import InputError
from docevent.formats.context import ReadContext
from docevent.formats.offsets import RawSpan, TokenizedText, align_spans, make_utf16_decoder


@pytest.mark.parametrize(
    ("line_ending", "count_units"),
    [
        ("\r\n", len),
        ("\r\n", count_utf16_units),
        ("\r\n", lambda text: len(text.replace("\r\n", "\n"))),
        ("\r\n", lambda text: count_utf16_units(text.replace("\r\n", "\n"))),
        ("\n", lambda text: len(text.replace("\n", "\r\n"))),
        ("\n", lambda text: len(text) + 1),
    ],
)
@given(st.lists(st.sampled_from(["😀", "e\u0301", " ", "\n", "\n" * 9, "😀" * 9]), max_size=9))
def test_align_spans_repairs_every_offset_convention(line_ending, count_units, gaps):
    text, spans = "", []
    for number, gap in enumerate(gaps):
        text += gap.replace("\n", line_ending)
        spans.append((len(text), len(text) + 4))
        text += f"hit{number}"
    raw_spans = [
        RawSpan(count_units(text[:start]), count_units(text[:end]), text[start:end], "a")
        for start, end in spans
    ]
    assert align_spans(text, raw_spans, ReadContext()) == spans


@given(st.text("a😀\r\n"))
def test_utf16_decoder_returns_code_point_offsets(text):
    positions = range(len(text) + 1)
    assert [make_utf16_decoder(text)(count_utf16_units(text[:offset])) for offset in positions] == list(
        positions
    )


def test_align_spans_moves_span_to_nearest_quote_with_warning():
    warnings = []
    raw_spans = [RawSpan(0, 3, "hit", "a:1"), RawSpan(6, 9, "hit", "a:2"), RawSpan(12, 16, "end.", "a:3")]
    spans = align_spans(
        "hit and hit end", raw_spans, ReadContext(on_warning=lambda _, location: warnings.append(location))
    )
    assert spans == [(0, 3), (8, 11), (12, 15)]
    assert warnings == ["a:2 'hit' at [8, 11) instead of [6, 9)", "a:3 'end' at [12, 15) instead of [12, 16)"]


@pytest.mark.parametrize(
    ("raw_span", "cause"),
    [
        (RawSpan(0, 2, "shot", "a:1"), "quotes 'shot', but the text there is 'He'"),
        (RawSpan(50, 54, "died", "a:1"), "outside the text"),
        (RawSpan("3", 7, "died", "a:1"), "must be integers"),
    ],
)
def test_align_spans_rejects_unalignable_span(raw_span, cause):
    with pytest.raises(InputError, match=f"a:1: .*{cause}"):
        align_spans("He died.", [raw_span], ReadContext())


def test_tokenized_text_keeps_sentence_text_that_contains_its_tokens():
    tokenized = TokenizedText(
        [["It", "rained", "."], [], ["He", "did", "n't"]], ["It  rained.", None, "He did not"]
    )
    assert tokenized.text == "It  rained.\n\nHe did n't"
    assert tokenized.sentence_spans == [(0, 11), (13, 23)]
    assert tokenized.get_span(1, 3) == (4, 11)
    assert tokenized.get_span(1, 2, sentence_index=2) == tokenized.get_span(4, 5) == (16, 19)
    for arguments in [(2, 4, 0), (-1, 1), (1, 1), (0, 1, 3), (0, 1, -1)]:
        with pytest.raises(InputError):
            tokenized.get_span(*arguments)
