"""Offsets and alignment, for the three families of tokenizers."""

import unicodedata
from functools import cache

import numpy as np
import pytest
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st

from docevent import Document, Event
from docevent.config import Settings
from docevent.normalization import normalize_text
from docevent.pipeline.context import CONTEXTS
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer
from docevent.segmentation import split_normalized_sentences, split_words

pytestmark = pytest.mark.parametrize("kind", ["wordpiece", "bpe", "sentencepiece"])

FRAGMENTS = [
    *("shelled", "the town", "Ada met Bo", "(ok).", ". ", " ", " ", "\r\n", "\n\n", "\u00a0", "x" * 70),
    *("😀", "👩\u200d🚒", "e\u0301", "\u0301", "\u200b", "\ufeff", "\x00", "\ud83d"),
    *("ﬁ", "İ", "袭击了城市。", "[SEP]"),
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=40).map("".join)
CLS_ID, SEP_ID = 2, 3


@cache
def get_tokenizer(kind, token_budget=16):
    return DocumentTokenizer(tiny.build_tokenizer(kind), token_budget)


def tokenize_text(kind, text):
    return get_tokenizer(kind).tokenize_document(Document(text))


@given(text=TEXTS)
def test_tokenize_document_keeps_every_ascii_word_with_at_least_one_token(kind, text):
    tokenized = tokenize_text(kind, text)
    kept_words = set(map(tuple, tokenized.word_offsets.tolist()))
    normalized = normalize_text(text, get_tokenizer(kind)._count_tokens)
    sentences = split_normalized_sentences(normalized.text, ())
    words = [word for sentence in sentences for word in split_words(normalized.text, *sentence)]
    ascii_words = [(start, end) for start, end in words if normalized.text[start].isascii()]
    assert {normalized.to_source_span(*word) for word in ascii_words} <= kept_words
    assert kept_words <= {normalized.to_source_span(*word) for word in words}
    assert (tokenized.word_tokens[:, 0] < tokenized.word_tokens[:, 1]).all()
    covered_offsets = {offset for start, end in words for offset in range(start, end)}
    assert all(
        offset in covered_offsets for offset, character in enumerate(normalized.text) if character.isalnum()
    )


@given(
    words=st.lists(st.sampled_from(["shelled", "rebels", "Ada", "town", "quiet"]), min_size=1), prefix=TEXTS
)
def test_word_tokens_concatenate_to_the_word(kind, words, prefix):
    tokenized = tokenize_text(kind, f"{prefix} " + " \r\n".join(words))
    for word, (start, end, _) in zip(words, tokenized.word_tokens[-len(words) :], strict=True):
        tokens = "".join(map(get_tokenizer(kind).backend.id_to_token, tokenized.token_ids[start:end]))
        assert tokens.replace("##", "").lstrip("▁Ġ").lower() == word.lower()


@pytest.mark.parametrize("context_kind", ["none", "packed"])
@given(text=TEXTS, token_budget=st.sampled_from([16, 40]))
def test_inputs_pool_each_word_once_within_the_token_budget(kind, context_kind, text, token_budget):
    tokenizer = get_tokenizer(kind, token_budget)
    tokenized = tokenizer.tokenize_document(Document(text))
    context = CONTEXTS[context_kind](
        tokenized, tokenizer, Settings().with_overrides({"mixer.window": 2}), None
    )
    pooled_ids = []
    for window in context.iter_windows():
        for encoder_input in context.build_inputs(window):
            token_ids = encoder_input.token_ids.tolist()
            assert len(token_ids) <= token_budget
            assert (token_ids[0], token_ids[-1]) == (CLS_ID, SEP_ID)
            pooled_ids += [token_ids[start:end] for start, end, _ in encoder_input.pooling_spans[1:]]
    for actual, (start, end, _) in zip(pooled_ids, tokenized.word_tokens, strict=True):
        assert actual == tokenized.token_ids[start:end].tolist()[: len(actual)] != []


@given(text=TEXTS, data=st.data())
def test_single_word_events_round_trip_through_tags(kind, text, data):
    tokenized, tag_set = tokenize_text(kind, text), TagSet("bio", ["A"])
    word_offsets = list(map(tuple, tokenized.word_offsets.tolist()))
    address_words = {word for words in tokenized.address_words for word in word_offsets[words]}
    triggers = [word for word in word_offsets if word not in address_words and data.draw(st.booleans())]
    document = Document(text, events=[Event(start, end, "A") for start, end in triggers])
    tokenized = get_tokenizer(kind).tokenize_document(document)
    tags, unrepresentable = tag_set.encode_events(tokenized)
    log_probabilities = np.where(np.eye(3, dtype=bool)[tags], 0, -9).astype(np.float32)
    spans = tag_set.decode_spans(log_probabilities, tokenized.sentence_boundaries)
    assert not unrepresentable
    assert [(word_offsets[start][0], word_offsets[end - 1][1]) for start, end, *_ in spans] == triggers


def test_token_ids_are_invariant_to_whitespace_and_unicode_normalization(kind):
    variant = "\ufeff" + unicodedata.normalize(
        "NFD", "The\u00a0café  shel\u00adled\r\nthe town.\r\nAda met Bo.\r\n"
    )
    expected = tokenize_text(kind, "The café shelled the town. Ada met Bo.")
    assert tokenize_text(kind, variant).token_ids.tolist() == expected.token_ids.tolist()


def test_special_tokens_in_a_text_are_tokenized_as_text(kind):
    if kind == "sentencepiece":
        pytest.skip("a unigram model's vocabulary has the special tokens as ordinary entries")
    assert not {CLS_ID, SEP_ID} & set(tokenize_text(kind, "Ada [SEP] met [CLS]").token_ids.tolist())


def test_rank_distinguishes_words_that_share_a_token(kind):
    word_tokens = tokenize_text(kind, "袭击了城市。").word_tokens.tolist()
    assert len(word_tokens) == 6
    assert len(set(map(tuple, word_tokens))) >= 5  # the last words of a long token may share MAX_RANK


def test_excess_combining_marks_are_not_tokenized(kind):
    expected, actual = (tokenize_text(kind, "a" + "\u0301\u0323" * count) for count in (15, 5000))
    assert actual.token_ids.tolist() == expected.token_ids.tolist()
    assert actual.word_offsets.tolist() == [[0, 10_001]]
