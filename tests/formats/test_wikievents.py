import pytest
from helpers.corpus_examples import draw_mutated_record
from helpers.format_examples import get_trigger_texts
from hypothesis import given

from docevent.errors import InputError
from docevent.formats import read

RECORD = {
    "doc_id": "w1",
    "text": "Bo slept.He left Rome.",
    "tokens": ["Bo", "slept", ".", "He", "left", "Rome", "."],
    "sentences": [
        [[["Bo", 0, 2], ["slept", 3, 8], [".", 8, 9]], "Bo slept."],
        [[["He", 12, 14], ["left", 15, 19], ["Rome", 20, 24], [".", 24, 25]], "He left Rome."],
    ],
    "entity_mentions": [{"id": f"T{n}", "start": n, "end": n + 1} for n in (0, 3, 5)],
    "event_mentions": [
        {"event_type": "Move", "trigger": {"start": 4, "end": 5, "text": "left", "sent_idx": 1}}
    ],
}
COREFERENCE = {"doc_key": "w1", "clusters": [["T3", "T0", "T9"]]}


def test_read_rebuilds_text_from_sentences(write_file):
    [document] = read(write_file("dev.jsonl", RECORD))
    assert (document.id, document.text) == ("w1", "Bo slept.\nHe left Rome.")
    assert (get_trigger_texts(document), document.sentences) == ([("left", "Move")], [(0, 9), (10, 23)])
    assert document.entities is None


def test_read_joins_coreference_directory(write_file, tmp_path, caplog):
    write_file("dev.jsonl", RECORD)
    write_file("coref/dev.jsonlines", COREFERENCE)
    [document] = read(tmp_path)
    assert document.entities == [[(0, 2), (10, 12)], [(18, 22)]]
    assert "mentions in the coreference file missing from their document: 1" in caplog.text


def test_read_reports_missing_and_invalid_coreference(write_file, caplog):
    write_file("coref/dev.jsonlines", COREFERENCE | {"doc_key": "w2"})
    [document] = read(path := write_file("dev.jsonl", RECORD))
    assert document.entities is None
    assert "documents missing from the coreference file: 1" in caplog.text
    write_file("coref/dev.jsonlines", {"doc_key": "w1"})
    with pytest.raises(InputError, match=r"dev\.jsonlines:1: .*'clusters' is missing"):
        list(read(path))


def test_read_rejects_inconsistent_token_counts(write_file):
    with pytest.raises(InputError, match="has 6 'tokens', but its 'sentences' contain 7"):
        list(read(write_file("dev.jsonl", RECORD | {"tokens": RECORD["tokens"][1:]})))


@given(draw_mutated_record({"document": RECORD, "coreference": COREFERENCE}))
def test_read_yields_document_or_input_error_for_mutated_record(write_file, records):
    write_file("coref/a.jsonlines", [records.get("coreference")])
    errors = []
    path = write_file("a.jsonl", [records.get("document")])
    assert len([*read(path, format="wikievents", on_error=errors.append), *errors]) == 1
