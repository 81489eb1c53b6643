import textwrap

import pytest

from docevent import Document
from docevent.segmentation import find_head_word, split_sentences, split_words


def get_span_texts(text, spans):
    return [text[start:end] for start, end in spans]


def test_split_words_handles_unicode():
    text = "Cafe\u0301's ran\u00adsom-note 袭击x 😀\u200b 3.5\ud83d"
    expected = ["Cafe\u0301", "'", "s", "ran\u00adsom", "-", "note", "袭", "击", "x", "😀", "3", ".", "5"]
    assert get_span_texts(text, split_words(text)) == expected


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_split_sentences_splits_at_blank_lines_but_not_at_line_wraps(newline):
    text = "A title\n \nMr. Li was\nhurt. He left.\n\n\n".replace("\n", newline)
    sentences = get_span_texts(text, split_sentences(Document(text)))
    assert sentences == ["A title", f"Mr. Li was{newline}hurt.", "He left."]


def test_split_sentences_covers_text_outside_annotated_sentences():
    document = Document("One. Two three. Four", sentences=[(5, 8)])
    assert get_span_texts(document.text, split_sentences(document)) == ["One.", "Two", "three.", "Four"]


@pytest.mark.parametrize(
    ("trigger", "head"),
    [
        ("has patched", "patched"),
        ("data breach", "breach"),
        ("took over", "took"),
        ("theft of data", "theft"),
        ("to pay a ransom", "ransom"),
        ("is out", "out"),
    ],
)
def test_find_head_word_returns_last_content_word_before_preposition(trigger, head):
    assert get_span_texts(trigger, [find_head_word(trigger, 0, len(trigger))]) == [head]


def test_split_words_splits_at_zero_width_space():
    assert split_words("Bo\u200bmet") == [(0, 2), (3, 6)]


@pytest.mark.parametrize("sentence", ["他们袭击了城市。", "Mr. Li met Dr. Bo at 3.5 km. "])
def test_split_sentences_is_consistent_across_windows(sentence):
    text = sentence * 4000
    assert get_span_texts(text, split_sentences(Document(text))) == [sentence.strip()] * 4000


@pytest.mark.parametrize(
    "sentences",
    [
        '"The dam broke. |Dr. Li fled. |Ten drowned," she said.',
        "She said: ‘It wasn’t us. |They left.’ |Nobody came.",
        "(The dam broke. |Ten drowned.) |Help came.",
        "Ten drowned.[4] |Help came.² |³Li left.",
        "Dam bursts\n|Mayor steps down\n|12 hurt in crash\n|Bank shuts",
        "Dam bursts\r\n|Mayor quits over flood\r\n|Bank shuts\r\n|Who is next?",
        "Dam bursts\n|The river flooded the valley on Monday, and ten people drowned.",
        "Dam bursts\n|The river flooded the valley on Monday and\nten people drowned near\nLyon.",
        "Today:\n|- dam bursts\n|- mayor quits after a long\n  dispute\n|- bank shuts",
        "Officers detained\nAda Li on Monday.",
        "THE RIVER FLOODED\nTHE VALLEY AND TEN\nPEOPLE DROWNED NEAR\nTHE OLD MILL.",
    ],
)
def test_split_sentences_splits_quotations_headlines_and_lists(sentences):
    text = sentences.replace("|", "")
    assert get_span_texts(text, split_sentences(Document(text))) == [
        part.strip() for part in sentences.split("|")
    ]


@pytest.mark.parametrize("width", range(24, 100, 5))
def test_split_sentences_is_invariant_to_hard_wrapping(width):
    sentences = [
        "On Monday President Ada Li met Minister Bo Chen in New York, where 40 United Nations staff sat.",
        "They flew to Paris on Tuesday and told The Times about the 2031 Geneva Accord.",
    ]
    text = textwrap.fill(" ".join(sentences), width)
    assert [
        part.replace("\n", " ") for part in get_span_texts(text, split_sentences(Document(text)))
    ] == sentences
