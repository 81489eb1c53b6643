import json
import zipfile
from dataclasses import replace

import pytest
from helpers.corpus_examples import draw_mutated_record, make_maven_record
from helpers.format_examples import get_trigger_texts
from hypothesis import given

from docevent import Document, Event
from docevent.errors import InputError, SettingError
from docevent.formats import read, write

TRAIN = make_maven_record()
TEST = {key: TRAIN[key] for key in ("id", "title", "content")} | {
    "candidates": [*TRAIN["negative_triggers"], *(event["mention"][0] for event in TRAIN["events"])]
}


def make_submission(**type_ids):
    return {"id": "d1", "predictions": [{"id": id, "type_id": number} for id, number in type_ids.items()]}


def test_read_returns_same_candidates_for_labelled_and_test_files(write_file):
    [train], [test] = read(write_file("train.jsonl", TRAIN)), read(write_file("test.jsonl", TEST))
    assert (train.text, train.sentences) == ("Ada met Bo.\nA bank took over the town.", [(0, 11), (12, 38)])
    assert get_trigger_texts(train) == [("met", "Meet"), ("took over", "Buy")]
    assert test == replace(train, events=None)
    assert test.meta["title"] == "A café"
    assert [tuple(candidate.values()) for candidate in test.meta["candidates"]] == [
        ("m2", 4, 7),
        ("m1", 19, 28),
        ("n1", 33, 37),
    ]


def test_write_reads_type_ids_from_sibling_training_file(write_file, tmp_path):
    write_file("train.jsonl", TRAIN)
    [document] = read(write_file("test.jsonl", TEST))
    events = [Event(4, 7, "Buy", score=0.2), Event(4, 7, "Meet", score=0.9), Event(19, 23, "Buy")]
    document = replace(document, events=[*events, Event(33, 37, "Rain")])
    written = write(document, tmp_path / "Results.ZIP", format="maven")
    with zipfile.ZipFile(written.path) as archive:
        assert archive.namelist() == ["results.jsonl"]
        assert json.loads(archive.read("results.jsonl")) == make_submission(m2=3, m1=0, n1=0)
    assert written.lost["events that match no candidate"] == 2
    assert written.lost["events of the type 'Rain', which has no id"] == 1


def test_write_accepts_native_predictions_with_maven_types(write_file, tmp_path):
    train, results = write_file("maven/train.jsonl", TRAIN), tmp_path / "results.jsonl"
    write(read(train), native := tmp_path / "predictions.jsonl")
    with pytest.raises(SettingError, match="`maven_types`"):
        write(read(native), results, format="maven")
    assert not results.exists()
    write(read(native), results, format="maven", maven_types=train)
    assert json.loads(results.read_text()) == make_submission(m2=3, m1=7, n1=0)


def test_write_rejects_invalid_submission_input(write_file, tmp_path):
    test, output_path = write_file("test.jsonl", TEST), tmp_path / "results.zip"
    with pytest.raises(InputError, match="has no events to submit"):
        write(read(test), output_path, format="maven")
    with pytest.raises(InputError, match="'candidates'"):
        write(Document("Bo met Ada.", "a", []), output_path, format="maven")
    with pytest.raises(SettingError, match=r"test\.jsonl: needs a 'type' and a 'type_id'"):
        write(read(write_file("train.jsonl", TRAIN)), output_path, format="maven", maven_types=test)
    with pytest.raises(InputError, match=r"gone: can't be read"):
        write(read(tmp_path / "train.jsonl"), output_path, format="maven", maven_types=tmp_path / "gone")


@given(draw_mutated_record(TRAIN))
def test_read_yields_document_or_input_error_for_mutated_record(write_file, record):
    errors = []
    assert len([*read(write_file("a.jsonl", record), format="maven", on_error=errors.append), *errors]) == 1
