from dataclasses import replace

import pytest

from docevent import Document, Event, InputError
from docevent.document import PARTIAL_TRIGGERS_KEY
from docevent.event import Argument, Mention

TEXT = "😀 Ada met Bo."
TRIGGER = {"start": 6, "end": 9, "type": "Meet", "text": "met"}
ARGUMENT = {"start": 2, "end": 5, "role": "Agent", "text": "Ada"}
EVENT = Event(6, 9, "Meet")


@pytest.mark.parametrize(
    "fields",
    [
        {"arguments": [], "cluster_id": 0},
        {"arguments": [ARGUMENT | {"score": 0.5, "value": 0, "entity_id": "e1"}], "realis": "actual"},
        {"cluster_id": "c1", "mentions": [{"start": 6, "end": 9, "text": "met"}], "note": "user value"},
    ],
)
def test_event_round_trip_preserves_fields(fields):
    event = Event.from_dict(TRIGGER | fields)
    assert event.to_dict() == TRIGGER | fields
    assert event.meta.keys() <= {"note"}


@pytest.mark.parametrize(
    "fields",
    [
        {"arguments": {"Agent": "Ada"}},
        {"arguments": [ARGUMENT, {"role": "Agent", "text": "Ada"}]},
        {"realis": True},
        {"realis": " "},
        {"cluster_id": [1]},
        {"cluster_id": False},
        {"mentions": ["met"]},
    ],
)
def test_event_keeps_fields_of_another_shape_as_metadata(fields):
    event = Event.from_dict(TRIGGER | fields)
    assert event == replace(EVENT, text="met", meta=fields)
    assert event.to_dict() == TRIGGER | fields


def test_event_reads_integral_floats_as_integers():
    event = Event.from_dict(TRIGGER | {"cluster_id": 1.0, "arguments": [ARGUMENT | {"start": 2.0}]})
    assert repr((event.cluster_id, event.arguments[0].start)) == "(1, 2)"


def test_document_fills_in_argument_and_mention_text():
    event = replace(EVENT, arguments=(Argument(2, 5, "Agent"),), mentions=(Mention(6, 9),))
    (event,) = Document(TEXT, events=[event]).events
    assert (event.arguments, event.mentions) == ([Argument(2, 5, "Agent", "Ada")], [Mention(6, 9, "met")])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"arguments": [Argument(10, 99, "Agent")]}, r"argument \[10, 99\) lies outside the text"),
        ({"arguments": [Argument(5, 2, "Agent")]}, "empty or reversed"),
        ({"arguments": [Argument(2, 5, "Agent", "Bo")]}, "the text at those offsets is 'Ada'"),
        ({"arguments": [Argument(2, 5, " ")]}, "'role' of argument"),
        ({"arguments": [Argument(2, 5, "Agent", score=float("nan"))]}, "finite number"),
        ({"arguments": [Argument(2, 5, "Agent", value=float("inf"))]}, "'value' of argument"),
        ({"arguments": [Argument(2, 5, "Agent", value=object())]}, "'value' of argument"),
        ({"arguments": [ARGUMENT]}, "must contain Argument objects"),
        ({"arguments": "Ada"}, "'arguments' must be a list"),
        ({"realis": ""}, "'realis' of event"),
        ({"cluster_id": 1.5}, "integer or a string"),
        ({"mentions": [Mention(6, 99)]}, r"mention \[6, 99\) lies outside the text"),
    ],
)
def test_document_rejects_invalid_event_field_with_location(fields, message):
    with pytest.raises(InputError, match=f"^input.jsonl:3: .*{message}"):
        Document(TEXT, events=[replace(EVENT, **fields)], source="input.jsonl:3")


@pytest.mark.parametrize(
    ("events", "meta", "expected"),
    [
        (None, {}, set()),
        ([], {}, {"triggers"}),
        ([EVENT, replace(EVENT, realis="actual", cluster_id=0)], {}, {"triggers", "realis", "coreference"}),
        ([replace(EVENT, arguments=[])], {PARTIAL_TRIGGERS_KEY: True}, {"arguments"}),
    ],
)
def test_annotated_tasks_lists_tasks_with_labels(events, meta, expected):
    assert Document(TEXT, events=events, meta=meta).annotated_tasks == expected
