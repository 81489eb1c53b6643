import random
from itertools import permutations

import pytest
from helpers.scoring import BREACH, TEXT, create_document
from hypothesis import given
from hypothesis import strategies as st

from docevent.scoring import Counts, score
from docevent.segmentation import find_head_word

MATCH_MODES = ["exact", "overlap", "head"]
EVENTS = st.builds(
    lambda start, length, event_type: (start, start + length, event_type),
    st.integers(0, 18),
    st.integers(1, 10),
    st.sampled_from("AB"),
)


@pytest.mark.parametrize(
    ("span", "expected_counts"),
    [((2, 13), [1, 1, 1]), ((7, 13), [0, 1, 1]), ((2, 6), [0, 1, 0]), ((13, 14), [0, 0, 0])],
)
def test_match_mode_determines_which_spans_are_correct(span, expected_counts):
    gold, predicted = [create_document(BREACH)], [create_document((*span, "Breach"))]
    counts = [score(gold, predicted, match=match).classification.correct for match in MATCH_MODES]
    assert counts == expected_counts


def count_by_brute_force(gold, predicted, match):
    def is_match(first, second):
        spans_match = {
            "exact": first[:2] == second[:2],
            "overlap": first[0] < second[1] and second[0] < first[1],
            "head": find_head_word(TEXT, *first[:2]) == find_head_word(TEXT, *second[:2]),
        }
        return first[2:] == second[2:] and spans_match[match]

    smaller, larger = sorted([gold, predicted], key=len)
    edges = {(first, second) for first in smaller for second in larger if is_match(first, second)}
    max_matching_size = max(
        len(edges & set(zip(smaller, permutation, strict=True)))
        for permutation in permutations(larger, len(smaller))
    )
    return Counts(max_matching_size, len(predicted), len(gold))


@pytest.mark.parametrize("match", MATCH_MODES)
@given(gold=st.lists(EVENTS, min_size=1, max_size=6), predicted=st.lists(EVENTS, max_size=6))
def test_matching_is_maximum_and_invariant_to_event_order(match, gold, predicted):
    scores = score([create_document(*gold)], [create_document(*predicted)], match=match)
    gold_spans, predicted_spans = ({event[:2] for event in events} for events in (gold, predicted))
    assert scores.classification == count_by_brute_force(set(gold), set(predicted), match)
    assert scores.identification == count_by_brute_force(gold_spans, predicted_spans, match)
    assert scores == score([create_document(*gold[::-1])], [create_document(*predicted[::-1])], match=match)


@pytest.mark.parametrize("match", MATCH_MODES)
def test_matching_is_invariant_to_chunk_size(match, monkeypatch):
    rng = random.Random(0)

    def sample_document():
        starts = rng.choices(range(2700), k=400)
        events = [(start, start + rng.choice([1, 4, 9]), rng.choice("AB")) for start in starts]
        return create_document(*events, text=TEXT * 100)

    gold, predicted = sample_document(), sample_document()

    def score_in_chunks(chunk_size):
        monkeypatch.setattr("docevent.scoring.matching._MIN_CHUNK_SIZE", chunk_size)
        calls = []
        scores = score(
            [gold], [predicted], match=match, on_mistakes=lambda _, errors: calls.append(set(errors))
        )
        return scores, calls

    assert score_in_chunks(1) == score_in_chunks(1000)


def test_overlap_matching_scales_to_many_mutually_overlapping_events():
    count = 10_000  # 10**8 overlapping pairs
    gold, predicted = (
        create_document(*[(start, start + length, "A") for start in range(count)], text="x" * 3 * count)
        for length in (count, count + 1)
    )
    assert score([gold], [predicted], match="overlap").classification == Counts(count, count, count)
