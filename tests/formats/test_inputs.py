import gzip
import subprocess
import sys
from dataclasses import replace
from unittest.mock import Mock

import pytest
from helpers.format_examples import get_trigger_texts

from docevent.errors import InputError, SettingError
from docevent.formats import FORMATS, match_listed_ids, read, read_id_list

LABELLED = {
    "text": "He was shot and died.",
    "events": [
        {"start": 7, "end": 11, "type": "Attack"},
        {"start": 7, "end": 11, "type": "Injure"},
        {"start": 16, "end": 20, "type": "Life.Die"},
    ],
}


def get_ids(documents):
    return [document.id for document in documents]


def test_read_validates_paths_and_options_eagerly(write_file, tmp_path):
    path = write_file("a.txt", "a")
    for missing in (tmp_path / "b.txt", ""):
        with pytest.raises(InputError, match="no such file"):
            read([path, missing])
    with pytest.raises(SettingError, match="Did you mean 'brat'"):
        read(path, format="bratt")
    with pytest.raises(SettingError, match="Did you mean 'text_column'"):
        read(path, text_colum="a")
    for paths in ([], ["-", "-"]):
        with pytest.raises(SettingError, match="at least one"):
            read(paths)


def test_read_yields_directory_in_sorted_order_with_unique_ids(write_file, tmp_path):
    for name in ("z/a.txt", "b.c.TXT", "a.txt", "d.txt", "test.txt"):
        write_file(name, "He died.")
    write_file("d.txt.gz", gzip.compress(b"He died."))
    assert get_ids(read(tmp_path)) == ["a", "b.c", "d.txt", "d.txt.gz", "test", "z/a"]
    assert get_ids(read([tmp_path / "z", tmp_path / "a.txt"])) == ["z/a", "a"]
    assert get_ids(read(tmp_path / "z" / "a.txt")) == ["a"]


def test_read_skips_unrelated_files_with_one_log_message(write_file, tmp_path, caplog):
    caplog.set_level("INFO", "docevent")
    write_file("a.txt", "He died.")
    write_file("b.jsonl", {"id": "b", "text": "He died."})
    unrelated = {
        "README.txt": "Read me.",
        "LICENSE": "Free.",
        ".hidden.txt": "a",
        ".git/HEAD": "a",
        "logo.png": b"\x89PNG\0",
        "blob": b"\0\1",
        "run.py": "pass",
        "package.json": {"name": "a"},
        "splits/train.txt": "a\n",
        "dev.txt": "a1\r\nb2",
    }
    for name, content in unrelated.items():
        write_file(name, content)
    assert get_ids(read(tmp_path)) == ["a", "b"]
    [message] = caplog.messages
    assert caplog.records[0].levelname == "INFO"
    assert message.startswith("unrelated files and directories skipped: 10 (")
    assert get_ids(read(tmp_path / "README.txt")) == ["README"]


def test_read_skips_plain_text_in_corpus_directory_by_default(write_file, tmp_path):
    write_file("annotation/1.json", {"sourcefile": "1.txt", "content": "a", "cyberevent": {}})
    write_file("source/1.txt", "a")
    warnings = []
    assert get_ids(read(tmp_path, on_note=lambda *warning: warnings.append(warning))) == ["1"]
    assert [location for _, location in warnings] == [str(tmp_path / "source" / "1.txt")]
    assert get_ids(read(tmp_path, format="text")) == ["source/1"]


def test_read_with_text_format_accepts_unknown_suffixes(write_file, tmp_path):
    write_file("a.log", "He died.")
    write_file("b.png", b"\0\1")
    assert get_ids(read(tmp_path, format="text")) == ["a"]
    with pytest.raises(InputError, match="contains no documents"):
        list(read(tmp_path))


def test_read_follows_symlinks_without_cycles(write_file, tmp_path):
    write_file("in/a.txt", "a")
    write_file("other/b.txt", "b")
    (tmp_path / "in" / "loop").symlink_to(tmp_path / "in")
    (tmp_path / "in" / "more").symlink_to(tmp_path / "other")
    (tmp_path / "in" / "self.txt").symlink_to("self.txt")
    assert get_ids(read(tmp_path / "in")) == ["a", "more/b"]


def test_read_continues_after_invalid_file(write_file, tmp_path):
    write_file("a.json", "{broken")
    write_file("b.txt", b"\0\1")
    write_file("c.txt", "He died.")
    errors = []
    assert get_ids(read(tmp_path, on_error=errors.append)) == ["c"]
    assert [error.location for error in errors] == [f"{tmp_path / 'a.json'}:1", str(tmp_path / "b.txt")]


def test_read_lists_candidates_for_ambiguous_format(write_file, monkeypatch):
    monkeypatch.setitem(FORMATS, "twin", replace(FORMATS["casie"], name="twin"))
    path = write_file("a.json", {"content": "a", "cyberevent": {}})
    with pytest.raises(InputError, match=r"could be casie or twin\. Select one with `format`"):
        list(read(path))
    assert get_ids(read(path, format="CASIE")) == ["a"]


def test_read_accepts_ids_from_file_or_collection(write_file):
    path = write_file(
        "a.jsonl", '{"id": 1, "text": ""}\n{"id": "b", "text": ""}\n{"text": ""}\n{"id": "x/c", "text": ""}'
    )
    assert get_ids(read(path, ids=write_file("ids", "\ufeffc \r\n\r\n1.txt"))) == [1, "x/c"]
    assert get_ids(read(path, ids={1, "b"})) == [1, "b"]
    with pytest.raises(InputError, match=r"no document has 2 of the requested ids \(y, z\)"):
        list(read(path, ids=["b", "y", "z"]))
    with pytest.raises(InputError, match="lists no ids"):
        read(path, ids=write_file("ids", "\n"))


def test_read_renames_merges_and_drops_labels(write_file, caplog):
    path = write_file("a.jsonl", LABELLED)
    labels = write_file("labels.toml", '[rename]\nInjure = "Attack"\nLife.Die = "Death"\nAtack = "X"')
    assert get_trigger_texts(next(documents := read(path, labels=labels))) == [
        ("shot", "Attack"),
        ("died", "Death"),
    ]
    assert not list(documents)
    assert "'Atack', which no document has. Did you mean 'Attack'?" in caplog.text
    for labels in ({"drop": ["Attack", "Injure"]}, {"events": ["Life.Die"]}):
        caplog.clear()
        assert [get_trigger_texts(document) for document in read(path, labels=labels)] == [
            [("died", "Life.Die")]
        ]
        assert "'Injure' dropped by `labels`: 1" in caplog.text


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ('renames = {A = "B"}', "Did you mean 'rename'"),
        ('events = "A"', "must be a list"),
        ("rename = [1]", "must be a table"),
        ("rename = {A = 1}", "non-empty string"),
        ('events = ["A"]\ndrop = ["A"]', "both dropped and kept"),
        ("events = [", "not valid TOML"),
    ],
)
def test_read_rejects_invalid_label_map(write_file, labels, cause):
    with pytest.raises(SettingError, match=cause):
        read(write_file("a.txt", "a"), labels=write_file("labels.toml", labels))


def test_match_listed_ids_ignores_directory_prefix_and_txt_suffix():
    listed_ids = read_id_list(["a.txt", 7, "None"])
    matches = [match_listed_ids(document_id, listed_ids) for document_id in ("x/a", 7, "b", None)]
    assert matches == [["a"], ["7"], [], []]


def test_read_propagates_programming_errors(write_file, monkeypatch):
    monkeypatch.setattr("docevent.formats.corpora.casie.align_spans", Mock(side_effect=TypeError("bug")))
    with pytest.raises(TypeError, match="bug"):
        list(read(write_file("a.json", {"content": "a", "cyberevent": {}}), on_error=Mock()))


def test_read_plain_text_imports_no_heavy_library(write_file):
    libraries = {
        "charset_normalizer",
        "dateutil",
        "lxml",
        "openpyxl",
        "markdown_it",
        "pyarrow",
        "pydantic",
        "pypdfium2",
        "torch",
        "trafilatura",
    }
    code = (
        "import sys; from docevent.formats import read; list(read(sys.argv[1])); "
        f"assert not (imported := sys.modules.keys() & {libraries}), imported"
    )
    subprocess.run([sys.executable, "-c", code, write_file("a.txt", "The café burned.")], check=True)
