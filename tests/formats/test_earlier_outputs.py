import json

import pytest

from docevent.document import Document
from docevent.formats import read, write

TEXT = "The mill burned down."
PREDICTION = {"id": "a", "text": TEXT, "events": [{"start": 9, "end": 15, "type": "Fire", "score": 0.9}]}
OUTPUTS = [
    ("jsonl", "out.jsonl"),
    ("json", "out.json"),
    ("doccano", "out.jsonl"),
    ("prodigy", "out.jsonl"),
    ("label-studio", "out.json"),
    ("conll", "out.conll"),
]


@pytest.mark.parametrize(("format", "name"), OUTPUTS)
def test_read_skips_unmarked_output_only_beside_its_source(tmp_path, format, name):
    write(Document.from_dict(PREDICTION), tmp_path / name, format=format)
    assert [len(document.events) for document in read(tmp_path)] == [1]
    (tmp_path / "a.txt").write_text(TEXT)
    assert [document.events for document in read(tmp_path)] == [None]


@pytest.mark.parametrize(
    ("format", "added_fields"), [("doccano", {"Comments": []}), ("prodigy", {"answer": "accept"})]
)
def test_read_keeps_reviewed_export_beside_its_source(tmp_path, format, added_fields):
    path = tmp_path / "reviewed.jsonl"
    write(Document.from_dict(PREDICTION), path, format=format)
    path.write_text(json.dumps(json.loads(path.read_text()) | added_fields))
    (tmp_path / "a.txt").write_text(TEXT)
    assert [document.events is not None for document in read(tmp_path)] == [False, True]
