import gzip
import json

import pytest
from helpers.corpus_examples import draw_mutated_record
from helpers.format_examples import get_trigger_texts
from hypothesis import given

from docevent.errors import InputError
from docevent.formats import read


def make_line(document_id, number, sentence, *triggers, key="sent_id", **extra_fields):
    tokens = sentence.replace(".", " .").split()
    events = [
        {
            "event_type": event_type,
            "trigger": {"start": start, "end": end, "text": " ".join(tokens[start:end])},
        }
        for start, end, event_type in triggers
    ]
    text = {"sentence" if key == "sent_id" else "text": sentence}
    return (
        {"doc_id": document_id, key: f"{document_id}-{number}", "tokens": tokens, "event_mentions": events}
        | text
        | extra_fields
    )


def make_entity_fields(id, start):
    return {"entity_mentions": [{"id": id, "start": start, "end": start + 1}]}


def to_json_lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def get_sentence_texts(document):
    return [document.text[start:end] for start, end in document.sentences]


SHUFFLED = to_json_lines(
    make_line("b", 10, "She took over.", (1, 3, "Business:Merge-Org"), **make_entity_fields("b-E1-2", 0)),
    make_line("a", 0, "It rained."),
    make_line("b", 9, "😀 Zoë fled.", (2, 3, "Movement:Transport"), **make_entity_fields("b-E1-1", 1)),
)


def test_read_groups_and_sorts_sentences(write_file):
    b, a = read(write_file("train.oneie.json", SHUFFLED))
    assert (b.id, b.text) == ("b", "😀 Zoë fled.\nShe took over.")
    assert get_sentence_texts(b) == ["😀 Zoë fled.", "She took over."]
    assert get_trigger_texts(b) == [("fled", "Movement:Transport"), ("took over", "Business:Merge-Org")]
    assert b.entities == [[(2, 5), (12, 15)]]
    assert (a.id, a.events, a.entities) == ("a", [], None)


def test_read_accepts_gzip_utf16_stdin(write_file, set_stdin):
    set_stdin(gzip.compress(SHUFFLED.replace("\n", "\r\n\r\n").encode("utf-16")))
    assert list(read("-")) == list(read(write_file("a.json", SHUFFLED)))


def test_read_filters_by_ids(write_file):
    assert [document.id for document in read(write_file("a.json", SHUFFLED), ids=["a"])] == ["a"]


def test_read_keeps_window_order_and_splits_sentences(write_file, caplog):
    first = make_line("a", 7, "Bo fled. Ada died.", (4, 5, "Die"), (4, 5, "Die"), key="wnd_id")
    second = make_line("a", 2, "he left she came", key="wnd_id", sentence_starts=[0, 2, 4])
    [document] = read(write_file("test.json", to_json_lines(first, second)))
    assert get_sentence_texts(document) == ["Bo fled.", "Ada died.", "he left", "she came"]
    assert get_trigger_texts(document) == [("died", "Die")]
    assert "counted once: 1" in caplog.text


def test_read_rejects_mix_of_labelled_and_unlabelled_lines(write_file):
    unlabelled = {"doc_id": "a", "sent_id": "a-1", "tokens": ["Bo", "fled"]}
    [document] = read(write_file("a.json", unlabelled))
    assert (document.text, document.events) == ("Bo fled", None)
    with pytest.raises(InputError, match=r"json:2: only some lines"):
        list(read(write_file("a.json", to_json_lines(make_line("a", 0, "It rained."), unlabelled))))


def test_read_continues_after_document_with_invalid_line(write_file):
    invalid_line = make_line("b", 11, "It rained.", (2, 9, "Rain"))
    errors = []
    path = write_file("a.json", SHUFFLED + to_json_lines(invalid_line, {"tokens": []}))
    assert [document.id for document in read(path, on_error=errors.append)] == ["a"]
    assert [error.location for error in errors] == [f"{path}:5", f"{path}:4"]
    assert "tokens [2, 9) don't lie within the 3 tokens" in errors[1].message


def test_read_warns_about_mismatched_quote(write_file, caplog):
    record = make_line("a", 0, "Bo fled.", (1, 2, "Move"))
    record["event_mentions"][0]["trigger"]["text"] = "Bo"
    [document] = read(write_file("a.json", record))
    assert get_trigger_texts(document) == [("fled", "Move")]
    assert "differs from their tokens, read by token index: 1" in caplog.text


def test_matches_rejects_native_record_with_similar_metadata(write_file):
    [document] = read(
        write_file("a.jsonl", {"text": "Bo.", "doc_id": "a", "sent_id": 1, "tokens": ["Bo", "."]})
    )
    assert document.meta["doc_id"] == "a"


@given(
    draw_mutated_record(
        make_line(
            "a", 0, "Bo fled.", (1, 2, "Move"), sentence_starts=[0, 2], **make_entity_fields("a-E1-1", 0)
        )
    )
)
def test_read_yields_document_or_input_error_for_mutated_record(write_file, record):
    errors = []
    assert len([*read(write_file("a.json", record), format="oneie", on_error=errors.append), *errors]) == 1
