import gzip
import json
import os
from datetime import date

import pytest

from docevent.document import Document, Event
from docevent.errors import SettingError
from docevent.formats import Written, read, write

DOCUMENT = Document("He died.", "a", [Event(3, 7, "Die")])


def iter_until_error(error):
    yield DOCUMENT
    raise error


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_write_selects_format_by_suffix(tmp_path):
    assert write([DOCUMENT] * 2, tmp_path / "new" / "a.jsonl.gz") == Written(2, 2)
    lines = gzip.decompress((tmp_path / "new" / "a.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line) for line in lines] == [DOCUMENT.to_dict()] * 2
    write([DOCUMENT], tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_bytes()) == [DOCUMENT.to_dict()]
    assert write([DOCUMENT], os.devnull).documents == 1


@pytest.mark.parametrize(
    ("name", "format", "cause"),
    [
        ("a.xyz", None, "the output `format`"),
        ("a.jsonl", "casie", "can't be written"),
        ("directory", "jsonl", "is a directory"),
        ("directory", "brat", "didn't write"),
        ("directory/existing.txt", "brat", "is a file"),
        ("directory/existing.txt/a.jsonl", None, "can't be written"),
    ],
)
def test_write_rejects_invalid_path_before_consuming_documents(write_file, tmp_path, name, format, cause):
    write_file("directory/existing.txt", "existing")
    documents = iter([DOCUMENT])
    with pytest.raises(SettingError, match=cause):
        write(documents, tmp_path / name, format=format)
    assert list(documents) == [DOCUMENT]
    assert list(read_tree(tmp_path).values()) == [b"existing"]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError("of the input")])
@pytest.mark.parametrize(("name", "format"), [("a.jsonl", None), ("a.jsonl.gz", None), ("a", "brat")])
def test_write_keeps_existing_output_on_failure(tmp_path, name, format, error):
    write([Document("Earlier.", "b", [])], tmp_path / name, format=format)
    before = read_tree(tmp_path)
    with pytest.raises(type(error)):
        write(iter_until_error(error), tmp_path / name, format=format)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(("name", "format"), [("a.jsonl", None), ("a", "brat")])
def test_write_allows_output_to_be_the_input(tmp_path, name, format):
    write([DOCUMENT], tmp_path / name, format=format)
    write(read(tmp_path / name, labels={"rename": {"Die": "Death"}}), tmp_path / name, format=format)
    assert list(read(tmp_path / name)) == [Document("He died.", "a", [Event(3, 7, "Death")])]


@pytest.mark.parametrize("name", ["out/a.ann", "out/notes.txt", "out/more/b.txt"])
def test_write_rejects_modified_output_directory(write_file, tmp_path, name):
    write([DOCUMENT], tmp_path / "out", format="brat")
    path = write_file(name, "corrected")
    with pytest.raises(SettingError, match="changed since"):
        write([DOCUMENT], tmp_path / "out", format="brat")
    assert path.read_text() == "corrected"


def test_write_flushes_stdout_after_each_document(capfdbinary):
    def iter_documents():
        yield DOCUMENT
        assert json.loads(capfdbinary.readouterr().out) == DOCUMENT.to_dict()

    assert write(iter_documents(), "-").documents == 1
    with pytest.raises(SettingError, match="directory"):
        write([], "-", format="brat")


def test_write_counts_and_logs_losses(tmp_path, caplog):
    document = Document(
        "He died.", "a", [Event(3, 7, "Die", score=0.5)], [(0, 8)], [[(0, 2)]], {"on": date.min}
    )
    assert write([document] * 2, tmp_path / "a", format="brat").lost == {
        "scores": 2,
        "sentence boundaries": 2,
        "entity clusters": 2,
        "metadata": 2,
        "ids that are duplicates or too long for a file name": 1,
    }
    [message] = caplog.messages
    assert "metadata: 2" in message and "scores" not in message
    assert write(document, tmp_path / "a.jsonl").lost.total() == 1
    assert next(read(tmp_path / "a.jsonl")).meta == {"on": "0001-01-01"}
