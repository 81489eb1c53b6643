import re
from functools import cache
from itertools import pairwise, product

import numpy as np
import pytest
from helpers import tiny
from hypothesis import given
from hypothesis import strategies as st

from docevent import Document, Event
from docevent.pipeline.tagging import TagSet
from docevent.pipeline.tokenization import DocumentTokenizer

VALID_PATTERNS = {"bio": r"(O|B(.)(I\2)*)*", "bioes": r"(O|S.|B(.)(I\2)*E\2)*"}


@cache
def enumerate_valid_sequences(scheme, tag_names, length):
    return [
        tags
        for tags in product(range(len(tag_names)), repeat=length)
        if re.fullmatch(VALID_PATTERNS[scheme], "".join(tag_names[tag] for tag in tags))
    ]


def tokenize_with_events(text, events):
    document = Document(text, events=[Event(*event) for event in events])
    return DocumentTokenizer(tiny.build_tokenizer(), 64).tokenize_document(document)


@pytest.mark.parametrize(("scheme", "prefixes"), [("bio", "BI"), ("bioes", "BIES")])
@given(seed=st.integers(0, 10**6), lengths=st.lists(st.integers(1, 4), min_size=1, max_size=3))
def test_decode_tags_returns_the_best_valid_sequence_of_each_sentence(scheme, prefixes, seed, lengths):
    tag_names = ("O", *(prefix + label for label in "xy" for prefix in prefixes))
    scores = np.random.default_rng(seed).normal(size=(sum(lengths), len(tag_names))).astype(np.float32)
    boundaries = np.cumsum([0, *lengths])
    expected = []
    for start, end in pairwise(boundaries):
        sequences = enumerate_valid_sequences(scheme, tag_names, end - start)
        expected += max(sequences, key=lambda tags: scores[range(start, end), tags].sum())
    assert TagSet(scheme, ["x", "y"]).decode_tags(scores, boundaries).tolist() == expected


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_adjacent_triggers_round_trip_as_separate_spans(scheme):
    tag_set = TagSet(scheme, ["A", "B"])
    tokenized = tokenize_with_events("a b c d e f g", [(0, 1, "A"), (2, 7, "A"), (8, 11, "A"), (12, 13, "B")])
    tags, _ = tag_set.encode_events(tokenized)
    assert tag_set.extract_spans(tags) == [(0, 1, "A"), (1, 4, "A"), (4, 6, "A"), (6, 7, "B")]


def test_extract_spans_accepts_a_span_without_a_begin_tag():
    assert TagSet("bio", "AB").extract_spans(np.array([2, 2, 4, 0, 4])) == [
        (0, 2, "A"),
        (2, 3, "B"),
        (4, 5, "B"),
    ]


def test_low_threshold_adds_complete_bioes_spans():
    probabilities = [
        [0.6, 0.37, 0.01, 0.01, 0.01],
        [0.6, 0.01, 0.01, 0.37, 0.01],
        [0.05, 0.05, 0.05, 0.05, 0.8],
    ]
    tag_set, arguments = TagSet("bioes", ["A"]), (np.log(np.float32(probabilities)), np.array([0, 3]))
    assert [span[:2] for span in tag_set.decode_spans(*arguments)] == [(2, 3)]
    assert [span[:2] for span in tag_set.decode_spans(*arguments, threshold=0.3)] == [(0, 2), (2, 3)]


def test_span_score_is_the_mean_probability_of_its_tags():
    log_probabilities = np.log(np.float32([[0.1, 0.8, 0.1], [0.2, 0.2, 0.6], [0.1, 0.5, 0.4]]))
    spans = TagSet("bio", ["A"]).decode_spans(log_probabilities, np.array([0, 3]))
    assert spans == [(0, 2, "A", 0.7), (2, 3, "A", 0.5)]


@pytest.mark.parametrize(
    ("scheme", "events", "expected_tags", "expected_reasons"),
    [
        ("bio", [(4, 13, "B"), (4, 13, "B")], [0, 3, 4, 0, 0, 0, 0], []),
        ("bioes", [(0, 3, "A"), (4, 28, "B")], [4, 5, 6, 7, 0, 0, 0], []),
        ("bioes", [(14, 32, "A")], [0, 0, 0, 1, 3, 0, 0], ["crosses the end of a sentence"]),
        ("word", [(4, 13, "B")], [0, 2, 0, 0, 0, 0, 0], []),
        ("bio", [(4, 8, "A"), (4, 13, "B")], [0, 3, 4, 0, 0, 0, 0], ["overlaps another trigger"]),
        ("bio", [(18, 28, "A")], [0, 0, 0, 1, 0, 0, 0], ["is not aligned to word boundaries"]),
        ("bio", [(14, 32, "A")], [0, 0, 0, 1, 2, 0, 0], ["crosses the end of a sentence"]),
        ("bio", [(3, 4, "A")], [0] * 7, ["covers no word"]),
    ],
)
def test_encode_events_reports_unrepresentable_events(scheme, events, expected_tags, expected_reasons):
    tokenized = tokenize_with_events("Ada took over overexpression. Bo left", events)
    tags, unrepresentable = TagSet(scheme, ["A", "B"]).encode_events(tokenized)
    assert (tags.tolist(), [reason for _, reason in unrepresentable]) == (expected_tags, expected_reasons)


def test_convert_tags_maps_between_schemes_and_label_sets():
    bio, bioes = TagSet("bio", "AB"), TagSet("bioes", "AB")
    # The first column encodes a three-word A, a one-word A, O, and a one-word B.
    bio_tags = np.array([[1, 0], [2, 1], [2, 4], [1, 2], [0, 3], [3, 0]])
    bioes_tags = np.array([[1, 0], [2, 1], [3, 7], [4, 3], [0, 8], [8, 0]])
    assert bioes.convert_tags(bio, bio_tags).tolist() == bioes_tags.tolist()
    assert bio.convert_tags(bioes, bioes_tags).tolist() == bio_tags.tolist()
    assert TagSet("bioes", "B").convert_tags(bio, bio_tags)[:, 0].tolist() == [0, 0, 0, 0, 0, 4]
    assert bioes.convert_tags(bio, bio_tags[:0]).shape == (0, 2)
