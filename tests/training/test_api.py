"""The inputs of `docevent.train`, and the record and card that it writes."""

import json

import pytest
from helpers import tiny

import docevent
from docevent import Document, Event

pytestmark = pytest.mark.usefixtures("no_export")


def test_train_records_unrepresentable_triggers_and_escapes_types_in_the_card(encoder, tmp_path, caplog):
    document = Document("Ada met Bo.", events=[Event(4, 7, "Meet"), Event(4, 7, "<b>|Attack")])
    record = docevent.train([document, Document("Unlabelled.")], tmp_path / "m", encoder=encoder, epochs=1)
    stored = json.loads((record.path / "training.json").read_text())
    assert record.unrepresentable == stored["unrepresentable"] == {"overlaps another trigger": 1}
    assert "Skipped 1 unlabelled" in caplog.text
    assert "| &#60;b&#62;&#124;Attack | 1 |" in (record.path / "README.md").read_text()


def test_dev_ids_split_a_single_pass_iterator(encoder, tmp_path, caplog):
    documents = iter([*tiny.generate_corpus(5), Document("Ada met Bo.", "lowercase", [Event(4, 7, "meet")])])
    record = docevent.train(
        documents, tmp_path / "m", dev_ids=["d0-1", "lowercase"], encoder=encoder, epochs=1
    )
    assert (record.train_documents, record.dev_documents) == (4, 2)
    assert "dev types: meet" in caplog.text


def test_train_replaces_a_generated_card_without_a_backup(encoder, tmp_path):
    for document_count in 4, 5:
        docevent.train(tiny.generate_corpus(document_count), tmp_path / "m", encoder=encoder, epochs=1)
    assert [path.name for path in (tmp_path / "m").glob("*.md")] == ["README.md"]
