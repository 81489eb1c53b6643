import pytest

from docevent import Document, Event, InputError
from docevent.document import deduplicate_events, get_distinct_events


def test_document_round_trip_preserves_metadata():
    record = {
        "id": 7,
        "text": "He died.",
        "events": [{"start": 3, "end": 7, "type": "Die", "text": "died", "score": 0.5, "realis": "actual"}],
        "sentences": [[0, 8]],
        "entities": [[[0, 2]]],
        "outlet": {"name": "x"},
    }
    assert Document.from_dict(record).to_dict() == record


def test_to_dict_distinguishes_unlabelled_from_no_events():
    assert Document("x").to_dict() == {"text": "x"}
    assert Document("x", events=[]).to_dict() == {"text": "x", "events": []}


def test_document_fills_in_event_text():
    assert Document("😀 died", events=[Event(2, 6, "Die")]).events[0].text == "died"


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"body": "x"}, "'text' key"),
        ({"text": None}, "must be a string"),
        ({"text": "x", "id": 1.5}, "string or an integer"),
        ({"text": "x", "events": {}}, "must be a list"),
        ({"text": "x", "events": [{"start": 0, "end": 1}]}, "start, end and type"),
        ({"text": "x", "events": [{"start": 0, "end": 2, "type": "A"}]}, "outside the text"),
        ({"text": "x", "events": [{"start": -1, "end": 1, "type": "A"}]}, "outside the text"),
        ({"text": "x", "events": [{"start": 1, "end": 1, "type": "A"}]}, "empty or reversed"),
        ({"text": "x", "events": [{"start": "0", "end": 1, "type": "A"}]}, "both integers"),
        ({"text": "x", "events": [{"start": 0, "end": 1, "type": " "}]}, "must be a non-blank string"),
        (
            {"text": "x", "events": [{"start": 0, "end": 1, "type": "A", "text": "y"}]},
            "the text at those offsets is 'x'",
        ),
        ({"text": "abc", "sentences": [[0, 2], [1, 3]]}, "without overlap"),
        ({"text": "abc", "entities": [[0, 2]]}, "entity mention"),
    ],
)
def test_from_dict_rejects_invalid_record_with_location(record, message):
    with pytest.raises(InputError, match=f"^in.jsonl:3: .*{message}"):
        Document.from_dict(record, "in.jsonl:3")


def test_deduplicate_events_keeps_first_event_of_each_span_and_type():
    events = [Event(2, 3, "A", score=0.1), Event(0, 1, "A"), Event(2, 3, "A", score=0.9), Event(2, 3, "B")]
    assert deduplicate_events(events) == [events[0], events[1], events[3]]


def test_get_distinct_events_sorts_by_start_and_then_longest_first():
    events = [Event(2, 3, "A"), Event(0, 1, "B"), Event(0, 1, "A"), Event(0, 2, "B"), Event(2, 3, "A")]
    distinct_events = get_distinct_events(Document("abc", events=events))
    assert [f"{event.type} {event.text}" for event in distinct_events] == ["B ab", "A a", "B a", "A c"]
