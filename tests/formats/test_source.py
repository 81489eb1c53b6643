import gzip
import os
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docevent.errors import InputError, SettingError
from docevent.formats import limits, read
from docevent.text_encoding import decode_text

TEXT = "The café’s owner was “shot” in Zürich.\r\nHe died.\n"
RUSSIAN = "Повстанцы напали на город ранним утром, и жители покинули свои дома."


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252")),
        ("\ufeff" + TEXT).encode("utf-16-be"),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
    ],
    ids=range(7),
)
def test_read_text_is_invariant_to_encoding(write_file, set_stdin, data):
    set_stdin(data)
    assert [document.text for document in read([write_file("a.TXT", data), "-"])] == [TEXT, TEXT]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_iter_lines_decodes_late_non_ascii_line(write_file, encoding, end):
    lines = ['{"text": "%s"}' % ("plain " * 20_000), '{"text": "The café’s owner died."}']
    path = write_file("a.jsonl", end.join(lines).encode(encoding))
    assert [document.text[:11] for document in read(path)] == ["plain plain", "The café’s "]


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_decode_text_round_trips_utf8(text):
    assert decode_text(text.encode(), "a") == (text.removeprefix("\ufeff"), "utf-8")


@pytest.mark.parametrize(
    "data",
    [
        RUSSIAN.encode("cp1251"),
        "叛军在清晨袭击了这座城镇，居民离开了家园。".encode("gb18030"),
        "反乱軍は早朝に町を攻撃し、住民は家を離れた。".encode("shift_jis"),
        "He died.".encode("utf-16-le"),
        bytes(range(256)),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("name", ["a.txt", "a.bin"])
def test_read_rejects_other_encodings_and_binary_files(write_file, data, name):
    with pytest.raises(InputError, match="`encoding`"):
        list(read(write_file(name, data)))


def test_read_applies_encoding_option(write_file):
    paths = [
        write_file("a.txt", RUSSIAN.encode("cp1251")),
        write_file("b.jsonl", f'{{"text": "{RUSSIAN}"}}'.encode("cp1251")),
    ]
    assert [document.text for document in read(paths, encoding="windows-1251")] == [RUSSIAN, RUSSIAN]
    with pytest.raises(InputError, match="valid UTF-8"):
        list(read(paths, encoding="utf-8"))
    with pytest.raises(SettingError, match="unknown encoding"):
        read(paths, encoding="klingon")


def test_read_warns_about_windows_1252_once_per_file(write_file, caplog):
    list(read(write_file("a.jsonl", '{"text": "The café was closed."}\n'.encode("cp1252") * 3)))
    assert "Windows-1252 (`encoding` overrides this): 1 " in caplog.text


def test_iter_lines_accepts_short_windows_1252_line(write_file):
    [document] = read(write_file("a.tsv", "The\tO\nowners\tO\n’\tO\ncafé\tO\n".encode("cp1252")))
    assert document.text == "The owners ’ café"


def test_iter_lines_continues_after_undecodable_line(write_file):
    valid_line, errors = '{"text": "café"}\n'.encode(), []
    documents = read(
        write_file("a.jsonl", valid_line + b'{"text": "\xff"}\n' + valid_line), on_error=errors.append
    )
    assert [document.text for document in documents] == ["café", "café"]
    assert [error.location[-9:] for error in errors] == ["a.jsonl:2"]


def test_read_accepts_stdin_longer_than_head(set_stdin):
    set_stdin(gzip.compress(b"".join(b'{"id": %d, "text": "He died."}\n' % index for index in range(9000))))
    documents = list(read("-"))
    assert [document.id for document in documents] == list(range(9000))
    assert documents[-1].source == "<stdin>:9000"


def test_read_yields_piped_record_before_next_arrives(monkeypatch):
    read_descriptor, write_descriptor = os.pipe()
    with os.fdopen(read_descriptor) as reader, os.fdopen(write_descriptor, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", reader)
        timeout = threading.Timer(5, writer.close)
        timeout.start()
        documents = read("-")
        for text in ("one", "two"):
            writer.write(b'{"text": "%s"}\n' % text.encode())
            assert next(documents).text == text
        assert not writer.closed
        timeout.cancel()


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_read_accepts_named_pipe(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    threading.Thread(target=path.write_text, args=['{"text": "a"}\n{"text": "b"}\n'], daemon=True).start()
    assert [document.text for document in read(path)] == ["a", "b"]


def test_read_rejects_corrupt_gzip(write_file):
    with pytest.raises(InputError, match=r"a\.txt\.gz: corrupt gzip"):
        list(read(write_file("a.txt.gz", gzip.compress(TEXT.encode())[:-12])))


def test_read_rejects_gzip_bomb(write_file):
    with pytest.raises(InputError, match="decompresses to more than"):
        list(read(write_file("a.txt.gz", gzip.compress(b"a" * 2**24) * 100)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "word " * 30_000),
        ("a.jsonl", {"text": "a" * 150_000}),
        ("a.json", '{"a": [\n' + "1,\n" * 50_000),
    ],
    ids=["file", "line", "record"],
)
def test_read_enforces_size_limit(write_file, monkeypatch, name, content):
    monkeypatch.setattr(limits, "MAX_SIZE", 100_000)
    with pytest.raises(InputError, match="exceeds the limit"):
        list(read(write_file(name, content)))


def test_iter_lines_accepts_utf8_line_after_windows_1252_line(write_file):
    line = '{"text": "The café’s owner died."}\n'
    path = write_file("a.jsonl", line.encode("cp1252") + line.encode())
    assert [document.text for document in read(path)] == ["The café’s owner died."] * 2


def test_iter_lines_rejects_every_line_in_another_code_page(write_file):
    errors = []
    path = write_file("a.jsonl", f'{{"text": "{RUSSIAN}"}}\n'.encode("cp1251") * 3)
    assert not list(read(path, on_error=errors.append))
    assert [error.location for error in errors] == [f"{path}:{line_number}" for line_number in (1, 2, 3)]


@pytest.mark.parametrize("record_count", [1, 9000])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("format", "header", "line"),
    [("jsonl", b"", b'{"id": "%d", "text": "He died."}\n'), ("csv", b"id,text\n", b"%d,He died.\n")],
)
def test_read_with_explicit_format_yields_all_of_stdin(
    set_stdin, format, header, line, compress, record_count
):
    set_stdin(compress(header + b"".join(line % index for index in range(record_count))))
    assert [document.id for document in read("-", format=format)] == list(map(str, range(record_count)))


@pytest.mark.parametrize("text", ["£9 fee.", "€9", "“Go”", "9°", "Café."])
def test_read_accepts_short_windows_1252_text(write_file, text):
    path = write_file("a.txt", text.encode("cp1252"))
    assert [next(read(path, lines=lines)).text for lines in (False, True)] == [text, text]
