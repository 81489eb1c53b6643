import json
from dataclasses import replace

import pytest
from helpers.corpus_examples import make_maven_record
from hypothesis import assume, given
from hypothesis import strategies as st

import docevent
from docevent import Document, Event, InputError, SettingError
from docevent.scoring import Counts

TYPES = st.sampled_from([None, "A", "B"])


def create_events(labels):
    return [Event(offset, offset + 1, event_type) for offset, event_type in labels if event_type]


def create_gold(labels, id="a"):
    """`labels` has the offset and the type (or None) of each single-character candidate."""
    candidates = [{"id": index, "start": start, "end": start + 1} for index, (start, _) in enumerate(labels)]
    return Document("abcdef", id, create_events(labels), meta={"candidates": candidates})


def create_prediction(type_by_offset, id="a"):
    return Document("abcdef", id, create_events(type_by_offset.items()))


@given(st.lists(st.tuples(st.integers(0, 5), TYPES)), st.dictionaries(st.integers(0, 5), TYPES))
def test_evaluate_counts_each_candidate_once_even_with_shared_spans(labels, type_by_offset):
    assume(any(gold_type for _, gold_type in labels))
    type_pairs = [(gold_type, type_by_offset.get(offset)) for offset, gold_type in labels]
    predictions = [create_prediction(type_by_offset)]
    scores = docevent.evaluate([create_gold(labels)], predictions=predictions, candidates=True)
    assert scores.classification == Counts(
        correct=sum(gold == predicted for gold, predicted in type_pairs if gold),
        predicted=sum(predicted is not None for _, predicted in type_pairs),
        gold=sum(gold is not None for gold, _ in type_pairs),
    )


def test_evaluate_uses_highest_score_and_counts_gold_events_without_candidates():
    gold = replace(create_gold([(0, "B")]), events=[Event(0, 1, "B"), Event(2, 4, "A")])
    predicted = Document("abcdef", "a", [Event(0, 1, "A", score=0.1), Event(0, 1, "B", score=0.6)])
    scores = docevent.evaluate([gold], predictions=[predicted], candidates=True)
    assert scores.classification == Counts(1, 1, 2)


def test_compare_pairs_both_systems_by_id():
    gold = [create_gold([(0, "A"), (1, None)], id) for id in "ab"]
    first = [create_prediction({0: "A", 5: "A"}, id) for id in "cba"]
    comparison = docevent.compare(gold, first, [create_prediction({0: "A", 1: "A"}, "b")], candidates=True)
    assert (comparison.first.classification, comparison.first.ignored) == (Counts(2, 2, 2), 1)
    assert (comparison.second.classification, comparison.second.missing) == (Counts(1, 2, 2), 1)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        (create_prediction({0: "A"}), "has no 'candidates'"),
        (replace(create_gold([(0, "A")]), events=None), "unlabelled"),
        (replace(create_gold([(0, "A")]), text="another", events=[]), "differs from the gold text"),
    ],
)
def test_evaluate_rejects_invalid_gold(gold, message):
    with pytest.raises(InputError, match=message):
        docevent.evaluate([gold], predictions=[create_prediction({})], candidates=True)


def test_evaluate_rejects_inexact_match_with_candidates():
    with pytest.raises(SettingError, match="Omit `match='head'`"):
        docevent.evaluate([create_gold([])], predictions=[], candidates=True, match="head")


def test_evaluate_command_scores_maven_candidates(cli, tmp_path):
    gold_path, predictions_path = tmp_path / "valid.jsonl", tmp_path / "predictions.jsonl"
    gold_path.write_text(json.dumps(make_maven_record()))
    [document] = docevent.read(gold_path)
    events = [Event(0, 3, "Meet"), Event(4, 7, "Meet"), Event(33, 37, "Buy")]
    docevent.write(Document(document.text, "d1", events), predictions_path)
    _, stdout, stderr = cli(
        "evaluate", gold_path, "--predictions", predictions_path, "--candidates", "--json"
    )
    assert json.loads(stdout)["classification"] == Counts(1, 2, 2).to_dict()
    assert "match no candidate span: 1" in " ".join(stderr.split())
