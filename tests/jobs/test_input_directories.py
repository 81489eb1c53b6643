from dataclasses import replace
from pathlib import Path

import pytest

from docevent import InputError, SettingError, read, write
from docevent.document import Event
from docevent.jobs.batch import Batch, convert_documents

TEXTS = ["Ada fled the town.", "Bo fled the farm."]


@pytest.fixture(autouse=True)
def _write_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/raw").mkdir(parents=True)
    Path("in/raw/a.txt").write_text(TEXTS[0])
    Path("in/raw/b.csv").write_text(f"id,text\nb,{TEXTS[1]}\n")


def add_predictions(documents):
    return (replace(document, events=[Event(0, 2, "Flee", score=0.5)]) for document in documents)


def read_texts(path, **options):
    return [document.text for document in read(path, **options)]


@pytest.mark.parametrize(
    "name",
    "e.jsonl e.json e.jsonl.gz e.conll e.html e.csv e.xlsx e.parquet brat doccano label-studio".split(),
)
def test_read_skips_output_written_into_input_directory(name):
    batch = Batch(["in"], {}, None)
    format = None if "." in name else name
    batch.write_documents(
        add_predictions(batch.iter_documents(allow_empty=False)), f"in/{name}", format=format
    )
    Path("in/raw/a.txt").write_text("Cy fled the mill.")
    assert read_texts("in") == ["Cy fled the mill.", TEXTS[1]]


@pytest.mark.parametrize("source", ["in/raw/a.txt", "in/raw/b.csv"])
@pytest.mark.parametrize("name", ["e.jsonl", "e.json", "e.html", "e.csv", "e.xlsx", "e.parquet", "brat"])
def test_read_skips_unmarked_output_next_to_its_source(source, name):
    write(add_predictions(read(source)), f"in/out/{name}", format=None if "." in name else name)
    assert read_texts("in") == TEXTS


@pytest.mark.parametrize("name", ["e.jsonl", "brat"])
def test_read_accepts_output_without_its_source(name):
    write(add_predictions(read("in")), f"out/{name}", format=None if "." in name else name)
    assert sorted(read_texts("out")) == TEXTS


def test_convert_replaces_its_earlier_output_in_input_directory():
    for _ in range(2):
        assert convert_documents(["in"], "in/all.jsonl", read_options={}).documents == 2
    assert read_texts("in/all.jsonl") == TEXTS
    Path("in/all.jsonl").write_text('{"text": "Other content."}')
    assert len(read_texts("in")) == 3
    with pytest.raises(SettingError, match="part of the input"):
        convert_documents(["in"], "in/all.jsonl", read_options={})


@pytest.mark.parametrize(("output", "format"), [("out.jsonl", None), ("out", "brat")])
def test_dangling_link_keeps_earlier_output_and_one_incomplete_file(output, format):
    convert_documents(["in"], output, read_options={}, format=format)
    Path("in/raw/a.txt").unlink()
    Path("in/raw/a.txt").symlink_to("missing")
    errors = []
    for _ in range(3):
        convert_documents(["in"], output, read_options={}, on_error=errors.append, format=format)
    assert [error.location for error in errors] == [str(Path("in/raw/a.txt"))] * 3
    assert sorted(read_texts(output)) == TEXTS
    assert [path.name for path in Path().glob("incomplete-*")] == [f"incomplete-{output}"]


def test_incomplete_output_never_replaces_an_input():
    Path("out.jsonl").touch()
    Path("incomplete-out.jsonl").write_text(content := '{"text": "Bo fled."}\n{"text": 1}')
    with pytest.raises(SettingError, match="part of the input"):
        convert_documents(["incomplete-out.jsonl"], "out.jsonl", read_options={}, on_error=lambda _: None)
    assert Path("incomplete-out.jsonl").read_text() == content


def test_read_warns_about_unsupported_documents(caplog):
    for name in "c.doc", "d.RTF", "README.md":
        Path("in", name).write_text("{\\rtf1 Bo fled.}")
    Path("in/loop").symlink_to("loop")
    Path("in/logo.png").symlink_to("missing")
    assert read_texts("in") == TEXTS
    [warning] = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert warning.startswith("unsupported documents skipped") and ": 2 (" in warning


def test_read_reports_dangling_directory_link():
    Path("in/archive").symlink_to("missing")
    with pytest.raises(InputError, match="broken symbolic link"):
        read_texts("in")
