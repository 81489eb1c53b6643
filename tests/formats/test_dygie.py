import pytest
from helpers.corpus_examples import draw_mutated_record
from helpers.format_examples import get_trigger_texts
from hypothesis import given

from docevent.errors import InputError
from docevent.formats import read

RECORD = {
    "doc_key": "a",
    "dataset": "news",
    "sentences": [["Old", "Bo", "slept", "."], ["He", "set", "off", "."]],
    "ner": [[[0, 1, "PER"]], []],
    "events": [[], [[[5, "Movement.Transport"], [4, 4, "Artifact"]]]],
    "clusters": [[[4, 4], [0, 1]]],
}


def test_read_uses_inclusive_document_level_indices(write_file):
    [document] = read(write_file("train.json", RECORD))
    assert (document.id, document.text) == ("a", "Old Bo slept .\nHe set off .")
    assert get_trigger_texts(document) == [("set", "Movement.Transport")]
    assert (document.sentences, document.entities) == ([(0, 14), (15, 27)], [[(0, 6), (15, 17)]])
    assert document.meta == {"dataset": "news"}


def test_read_accepts_multi_token_trigger(write_file):
    [document] = read(write_file("a.json", RECORD | {"events": [[], [[[5, 6, "Move"]]]]}))
    assert get_trigger_texts(document) == [("set off", "Move")]


def test_read_prefers_predicted_events_to_gold(write_file, caplog):
    [document] = read(write_file("a.json", RECORD | {"predicted_events": [[[[2, "Rest", 3.5, 0.75]]], []]}))
    assert [(event.text, event.type, event.score) for event in document.events] == [("slept", "Rest", 0.75)]
    assert "'predicted_events' are read" in caplog.text


def test_read_warns_about_collated_file(write_file, caplog):
    [document] = read(write_file("a.json", {"doc_key": 0, "sentences": [["Bo"]], "_orig_doc_key": ["a"]}))
    assert (document.events, document.entities) == (None, None)
    assert "collated" in caplog.text


def test_read_accepts_indices_as_floats_and_strings(write_file):
    exported = RECORD | {
        "events": [[], [[[5.0, "Movement.Transport"], ["4", 4.0, "Artifact"]]]],
        "clusters": [[["4", "4"], [0, 1.0]]],
    }
    assert list(read(write_file("a.json", exported))) == list(read(write_file("b.json", RECORD)))
    with pytest.raises(InputError, match="integers, but got None"):
        list(read(write_file("a.json", RECORD | {"events": [[], [[[None, "Move"]]]]})))


def test_read_rejects_out_of_range_token(write_file):
    with pytest.raises(InputError, match=r"json:1: tokens \[8, 9\) don't lie within the 8 tokens"):
        list(read(write_file("a.json", RECORD | {"events": [[], [[[8, "Move"]]]]})))


@given(draw_mutated_record(RECORD))
def test_read_yields_document_or_input_error_for_mutated_record(write_file, record):
    errors = []
    assert len([*read(write_file("a.json", record), format="dygie", on_error=errors.append), *errors]) == 1
