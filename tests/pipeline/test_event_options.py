"""The options that select, filter and merge whole events."""

import pickle
from dataclasses import replace

import pytest
from helpers import event_corpus

import docevent
from docevent import Argument, Document, Event
from docevent.event import Mention
from docevent.pipeline.events.output import merge_events

TEXT = (
    "It rained. Today Ada shelled a bank. It rained. Nobody knew why Bo bought a bank. "
    "Prices rose in the town. Nobody knew why Bo shelled the rebels."
)


@pytest.fixture(scope="module")
def detector(event_model):
    return docevent.load(event_model)


def get_roles(event):
    return [(argument.role, argument.text) for argument in event.arguments]


def test_detect_returns_whole_events_by_default(detector):
    assert [
        (event.text, event.realis, event.cluster_id, get_roles(event))
        for event in detector.detect(TEXT).events
    ] == [
        ("shelled", "actual", 0, [("Attacker", "Ada"), ("Target", "a bank")]),
        ("bought", "hypothetical", 1, [("Buyer", "Bo"), ("Goods", "a bank")]),
        ("shelled", "hypothetical", 0, [("Place", "the town"), ("Attacker", "Bo"), ("Target", "the rebels")]),
    ]


@pytest.mark.parametrize(
    ("tasks", "omitted_fields"),
    [
        ("triggers", ["arguments", "realis", "cluster_id"]),
        (["realis"], ["arguments", "cluster_id"]),
        ("arguments, coreference", ["realis"]),
    ],
)
def test_tasks_omits_only_the_other_fields(tasks, omitted_fields, event_model, detector):
    expected = [replace(event, **dict.fromkeys(omitted_fields)) for event in detector.detect(TEXT).events]
    assert docevent.load(event_model, tasks=tasks).detect(TEXT).events == expected


def test_only_and_realis_filter_without_changing_annotations(event_model, detector):
    events = detector.detect(TEXT).events
    assert docevent.load(event_model, only="Buy").detect(TEXT).events == [events[1]]
    assert detector.detect(TEXT, realis="Hypothetical").events == events[1:]
    assert detector.detect(TEXT, realis="actual,hypothetical").events == events


def test_merge_returns_one_event_per_cluster_after_the_realis_filter(detector):
    first, _, last = detector.detect(TEXT).events
    merged = {event.type: event for event in detector.detect(TEXT, merge=True).events}
    assert merged.keys() == {"Attack", "Buy"}
    assert merged["Attack"].arguments == first.arguments + last.arguments
    assert [mention.start for mention in merged["Attack"].mentions] == [first.start, last.start]
    (actual,) = detector.detect(TEXT, merge=True, realis="actual").events
    assert (actual.arguments, len(actual.mentions)) == (first.arguments, 1)


def test_merge_events_keeps_the_best_mention_and_argument_and_is_idempotent():
    weak, strong = Argument(0, 1, "Agent", score=0.5), Argument(0, 1, "Agent", score=0.9)
    events = [
        Event(2, 3, "A", score=0.6, arguments=[strong], cluster_id=0),
        Event(4, 5, "A", score=0.8, arguments=[weak], cluster_id=0),
        Event(6, 7, "A"),
        Event(8, 9, "A"),
    ]
    merged = merge_events(events)
    assert merged == [
        replace(events[1], arguments=[strong], mentions=[Mention(2, 3), Mention(4, 5)]),
        replace(events[2], mentions=[Mention(6, 7)]),
        replace(events[3], mentions=[Mention(8, 9)]),
    ]
    assert merge_events(merged) == merged


def test_keep_triggers_annotates_exactly_the_input_triggers(detector):
    expected = detector.detect(TEXT).events[:2]
    triggers = [Event(event.start, event.end, event.type, meta={"note": 1}) for event in reversed(expected)]
    events = detector.detect(Document(TEXT, events=triggers), keep_triggers=True).events
    assert events == [replace(event, score=None, meta={"note": 1}) for event in expected]


def test_keep_triggers_preserves_the_annotations_of_unselected_tasks(event_model):
    (document,) = event_corpus.generate_documents(1, seed=4)
    input_document = replace(document, events=[replace(event, realis="unknown") for event in document.events])
    assert docevent.load(event_model, tasks="realis", keep_triggers=True).detect(input_document) == document


def test_keep_triggers_warns_once_about_an_unknown_type(detector, caplog):
    document = Document("Today Ada shelled Bo.", events=[Event(10, 17, "Raid")])
    first, _ = detector.detect_many([document, document], keep_triggers=True)
    assert (first.events[0].type, first.events[0].realis) == ("Raid", "actual")
    (warning,) = caplog.messages
    assert "not trained on the type 'Raid'" in warning


def test_keep_triggers_renames_metadata_with_the_name_of_a_predicted_field(detector):
    metadata = {"realis": True, "arguments": {"who": "Ada"}, "cluster_id": False, "mentions": 3}
    record = {"start": 10, "end": 17, "type": "Attack", "original_realis": "in use", **metadata}
    document = Document.from_dict({"text": "Today Ada shelled Bo.", "events": [record]})
    (output,) = detector.detect(document, keep_triggers=True, merge=True).to_dict()["events"]
    assert (output["realis"], output["cluster_id"]) == ("actual", 0)
    assert {key: value for key, value in output.items() if key.startswith("original_")} == {
        "original_realis": "in use",
        "original_realis_2": True,
        "original_arguments": {"who": "Ada"},
        "original_cluster_id": False,
        "original_mentions": 3,
    }


def test_to_dict_renames_colliding_metadata_unless_it_is_null():
    event = replace(Event.from_dict({"start": 0, "end": 1, "type": "A", "realis": None}), realis="actual")
    assert event.to_dict() == {"start": 0, "end": 1, "type": "A", "text": "", "realis": "actual"}
    assert Argument(0, 1, "Time", value=3, meta={"value": [3]}).to_dict()["original_value"] == [3]
    assert Document("a", sentences=[(0, 1)], meta={"sentences": 1}).to_dict()["original_sentences"] == 1


def test_saved_and_pickled_models_keep_their_options_until_types_replaces_them(event_model, tmp_path):
    options = {"tasks": "realis,coreference", "realis": "hypothetical", "merge": True}
    detector = docevent.load(event_model, **options)
    docevent.save(tmp_path / "model", event_model, **options)
    expected = detector.detect(TEXT)
    assert [len(event.mentions) for event in expected.events] == [1, 1]
    assert docevent.load(tmp_path / "model").detect(TEXT) == expected
    assert pickle.loads(pickle.dumps(detector)).detect(TEXT) == expected
    types = {"Raid": {"examples": ["Ada [[shelled]] Bo.", "Bo [[shelled]] a bank."]}}
    assert docevent.load(tmp_path / "model", types=types).tasks == ["triggers"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": "arguments"}, "`tasks` requires the task 'arguments'"),
        ({"realis": "actual"}, "`realis` requires the task 'realis'"),
        ({"merge": True}, "`merge` requires the task 'coreference'"),
        ({"keep_triggers": True}, "`keep_triggers` requires one of the tasks"),
    ],
)
def test_load_rejects_an_option_whose_task_the_model_lacks(options, message, model):
    with pytest.raises(docevent.SettingError, match=f"{message}.*performs only: triggers. Use a model"):
        docevent.load(model, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": "argument"}, "no task 'argument'.*arguments"),
        ({"realis": "actul"}, "no realis label 'actul'.*actual"),
        ({"tasks": "realis", "merge": True}, "don't exclude the task with `tasks`"),
    ],
)
def test_load_rejects_an_invalid_task_option_with_a_hint(options, message, event_model):
    with pytest.raises(docevent.SettingError, match=message):
        docevent.load(event_model, **options)


def test_trigger_only_model_writes_no_new_keys(model):
    detector = docevent.load(model)
    (record,) = detector.detect("Ada met Bo.").to_dict()["events"]
    assert list(record) == ["start", "end", "type", "text", "score"]
    assert (detector.tasks, detector.roles, detector.realis_labels) == (["triggers"], [], [])
