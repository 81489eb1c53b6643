import csv
import datetime
import decimal
import gzip
import io
import json
import sys
from contextlib import suppress

import pytest
from helpers.format_examples import TEXT_FRAGMENTS, draw_labelled_document
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.formats import read, write

pa = pytest.importorskip("pyarrow")
parquet = pytest.importorskip("pyarrow.parquet")

FUZZ_SETTINGS = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
CSV_TEXT = 'id,text,town\n007,"The café burned, and ""fell"".",Lowick\n8,Two fled.,\n'
EXPECTED = [
    {"id": "007", "text": 'The café burned, and "fell".', "town": "Lowick"},
    {"id": "8", "text": "Two fled.", "town": ""},
]


def read_records(path, **options):
    return [document.to_dict() for document in read(path, **options)]


def make_delimited(delimiter):
    return CSV_TEXT.replace(",", delimiter).replace(f"burned{delimiter}", "burned,")


def to_parquet(columns, **options):
    stream = io.BytesIO()
    parquet.write_table(pa.table(columns), stream, **options)
    return stream.getvalue()


def read_rows(path, delimiter=","):
    return list(
        csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""), delimiter=delimiter)
    )


INPUT_FILES = {
    "clean.csv": CSV_TEXT,
    "upper.CSV": CSV_TEXT.replace("id,text", "ID, Text "),
    "semicolons.csv": make_delimited(";"),
    "hint.csv": "sep=;\n" + make_delimited(";"),
    "tabs.tsv": make_delimited("\t"),
    "spaced.csv": make_delimited(", "),
    "title.csv": "Fires,,\nExported, today\n,,\n\n" + CSV_TEXT.replace("\n8", "\n\n,,\n8"),
    "joined.csv": CSV_TEXT.replace("\n8", "\nid,text,town\n8"),
    "ragged.csv": CSV_TEXT.replace("Lowick", "Lowick,,").replace("fled.,", "fled."),
    "bom.csv": CSV_TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CSV_TEXT.replace("\n", "\r"),
    "windows.csv": CSV_TEXT.encode("cp1252"),
    "unicode.txt": make_delimited("\t").encode("utf-16"),
    "compressed.csv.gz": gzip.compress(CSV_TEXT.encode()),
    "a.parquet": to_parquet({key: [record[key] for record in EXPECTED] for key in EXPECTED[0]}),
}


@pytest.mark.parametrize("name", INPUT_FILES)
def test_read_accepts_common_dialects(write_file, name):
    assert read_records(write_file(name, INPUT_FILES[name])) == EXPECTED


@pytest.mark.parametrize("name", ["bom.csv", "unicode.txt", "a.parquet"])
@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_accepts_stdin(set_stdin, name, compress):
    set_stdin(compress(INPUT_FILES[name]))
    assert read_records("-") == EXPECTED


@pytest.mark.parametrize("text", ["Body, mind\nand soul, too\n", "Text\nA raid\n", "Message,\nhello,\n"])
def test_matches_rejects_prose(write_file, text):
    assert read_records(write_file("a.txt", text)) == [{"id": "a", "text": text}]


def test_read_renames_columns_displaced_by_options(write_file):
    path = write_file("a.csv", "Key,Full Story,text,id,events,original_id,x,x,\nk,A raid,t,i,3,o,1,2,3\n")
    meta = {"original_text": "t", "original_id_2": "i", "original_events": "3", "original_id": "o"}
    assert read_records(path, text_column="full_story", id_column="key") == [
        {"id": "k", "text": "A raid", **meta, "x": "1", "x_2": "2", "column_9": "3"}
    ]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Title\nkind;story\ntext;A raid\n", {}, "a.csv:2: .*`text_column`: 'kind', 'story'"),
        ("body,content,n\na,b,1\n", {}, "several columns .*: 'body', 'content'"),
        (CSV_TEXT, {"id_column": "key"}, "no column 'key'.*`id_column`: 'id', 'text', 'town'"),
        ('id,text\n1,"open\n2,b\n', {}, "a.csv:2: a quoted cell isn't closed properly, which invalidates 2"),
    ],
)
def test_read_reports_column_and_quoting_errors(write_file, content, options, message):
    with pytest.raises(InputError, match=message):
        read_records(write_file("a.csv", content), **options)


def test_read_continues_after_invalid_row(write_file):
    errors = []
    path = write_file("a.csv", 'id,text\n1,"a\r\nb"\n2,c, d\n3,"e" f\n4\n5,' + "g" * 500_000)
    assert [record["text"] for record in read_records(path, on_error=errors.append)] == [
        "a\r\nb",
        "g" * 500_000,
    ]
    assert [error.location[-2:] for error in errors] == [":4", ":5", ":6"]


def test_read_accepts_unquoted_tsv(write_file):
    texts = ['"Open and never closed', "Plain", '"Run," she said', '"Whole"']
    path = write_file(
        "a.tsv", "id\ttext\n" + "".join(f"{index}\t{text}\n" for index, text in enumerate(texts))
    )
    assert [record["text"] for record in read_records(path)] == texts


def test_read_is_lazy(set_stdin):
    set_stdin(b"id,text\n" + b"1,A raid\n" * 100_000)
    assert next(read("-")).text == "A raid"
    assert sys.stdin.buffer.tell() < 200_000


@FUZZ_SETTINGS
@given(
    st.lists(
        st.lists(st.sampled_from([*TEXT_FRAGMENTS, ",", ";", "text"])).map("".join), min_size=1, max_size=4
    ),
    st.sampled_from(",;\t|"),
)
def test_read_preserves_arbitrary_cells(write_file, texts, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("id", "text"), *enumerate(texts)])
    assert [record["text"] for record in read_records(write_file("a.csv", stream.getvalue()))] == texts


@pytest.mark.parametrize("name", ["bom.csv", "unicode.txt", "a.parquet"])
@FUZZ_SETTINGS
@given(start=st.integers(0, 2000), noise=st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b"\r", b"\t"]))
def test_read_yields_documents_or_input_errors_for_corrupt_file(write_file, name, start, noise):
    data = INPUT_FILES[name]
    start %= len(data)
    with suppress(InputError):
        json.dumps(
            read_records(write_file(name, data[:start] + noise + data[start + len(noise) :])), allow_nan=False
        )


def test_parquet_read_converts_values_to_json(write_file):
    columns = {
        "Body": [b"A raid", None],
        "id": [7.0, None],
        "day": [datetime.date(2020, 1, 2), None],
        "moment": pa.array([1, None], pa.timestamp("ns")),
        "events": [{"loss": decimal.Decimal("1.50"), "shares": [float("nan"), 0.5], "raw": b"\xff"}, None],
    }
    [record] = read_records(write_file("a.parquet.gz", gzip.compress(to_parquet(columns))))
    assert record.pop("moment").endswith("00:00:00.000000001")
    nested = {"loss": "1.50", "shares": [None, 0.5], "raw": "/w=="}
    assert record == {"id": 7, "text": "A raid", "day": "2020-01-02", "original_events": nested}


def test_parquet_read_accepts_binary_text_column_next_to_prose(write_file):
    path = write_file(
        "a.parquet", to_parquet({"text": [b"The mill burned."], "note": ["It was an old mill."]})
    )
    assert read_records(path)[0]["text"] == "The mill burned."


def test_parquet_read_rejects_invalid_files(write_file):
    for data, cause in [
        (to_parquet({"text": [1]}), "has the type int64, not string"),
        (INPUT_FILES["a.parquet"][:-9], "can't be read as Parquet"),
        (to_parquet({"text": [" " * 2**25]}, compression="zstd"), "decompresses to more"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_records(write_file("a.parquet", data))


DOCUMENTS = [
    Document(
        "Calm. The café burned.", "a", [Event(15, 21, "Fire", score=0.5)], meta={"type": "news", "n": 1}
    ),
    Document("Calm.", "b", []),
    Document("袭击", None, [Event(0, 2, "Attack", meta={"why": [1]})], meta={"n": 2.5}),
]
HEADER = "id start end trigger type score sentence sentence_start original_type n why".split()
EVENTS = [
    ["a", 15, 21, "burned", "Fire", 0.5, "The café burned.", 6, "news", 1.0, None],
    ["3", 0, 2, "袭击", "Attack", None, "袭击", 0, None, 2.5, "[1]"],
]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", ","), ("a.TSV", "\t")])
def test_delimited_write_emits_one_row_per_event(tmp_path, name, delimiter):
    written = write(DOCUMENTS, tmp_path / name)
    assert written.lost == {"documents without events, which get no row": 1}
    assert written.path.read_bytes().startswith(b"\xef\xbb\xbfid")
    cells = [["" if cell is None else str(cell) for cell in row] for row in EVENTS]
    assert read_rows(written.path, delimiter) == [HEADER, *cells]


def test_parquet_write_emits_one_row_per_event(tmp_path, capfdbinary):
    write(DOCUMENTS, tmp_path / "a.parquet.gz")
    write(DOCUMENTS, "-", format="parquet")
    for data in gzip.decompress((tmp_path / "a.parquet.gz").read_bytes()), capfdbinary.readouterr().out:
        table = parquet.ParquetFile(io.BytesIO(data)).read()
        assert table.to_pylist() == [dict(zip(HEADER, row, strict=True)) for row in EVENTS]
    assert parquet.ParquetFile(write([], tmp_path / "b.parquet").path).schema.names == HEADER[:8]


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@A1", " =A1", "\t=A1", "a;=A1", "a\n=A1", '"=A1'])
def test_delimited_write_escapes_formulas(tmp_path, text):
    document = Document(text, text, [Event(0, len(text), text)], meta={text: text, "loss": "-5"})
    written = write(document, tmp_path / "a.csv")
    for delimiter in ",;\t":
        cells = [cell.lstrip() for row in read_rows(written.path, delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@")) and cell != "-5"]
    assert read_rows(written.path)[1][-1] == "-5"
    assert written.lost == {"cells that could run as a formula, escaped with an apostrophe": 6}


def test_write_truncates_long_sentences_and_replaces_surrogates(tmp_path):
    document = Document("word " * 2000 + "\ud800", "a", [Event(9995, 9999, "X")])
    written = write(document, tmp_path / "a.csv")
    assert read_rows(written.path)[1][6:] == ["word " * 400 + "word", "7995"]
    written = write(Document("a\ud800", "a", [Event(0, 2, "X")]), tmp_path / "a.csv")
    assert read_rows(written.path)[1][3] == "a\ufffd"
    assert written.lost == {"lone surrogates, written as U+FFFD": 2}


@FUZZ_SETTINGS
@given(draw_labelled_document())
def test_write_preserves_offsets_and_types(tmp_path, document):
    expected = [(event.start, event.end, event.type) for event in document.events]
    table = read_rows(write(document, tmp_path / "a.csv").path)
    assert [(int(row[1]), int(row[2]), row[4]) for row in table[1:]] == expected
    parquet_rows = parquet.ParquetFile(write(document, tmp_path / "a.parquet").path).read().to_pylist()
    assert [(row["start"], row["end"], row["type"]) for row in parquet_rows] == expected
    for row in parquet_rows:
        start = row["start"] - row["sentence_start"]
        assert row["sentence"][start:].startswith(document.text[row["start"] : row["end"]])


def test_read_warns_about_events_column(write_file):
    warnings = []
    [document] = read(
        write_file("a.csv", "text,events\nBo fled.,[]\n"),
        on_note=lambda category, _: warnings.append(category),
    )
    assert (document.events, document.meta) == (None, {"original_events": "[]"})
    assert warnings == ["tables read as unlabelled, with their column 'events' as metadata"]


@pytest.mark.parametrize("name", ["events.csv", "events.tsv", "events.parquet"])
def test_read_rejects_event_table(name, tmp_path):
    write([Document("It rained. Two fled.", "a", [Event(15, 19, "Flee")])], tmp_path / name)
    with pytest.raises(InputError, match="is a table of events"):
        list(read(tmp_path / name))
    assert [document.text for document in read(tmp_path / name, text_column="sentence")] == ["Two fled."]


def test_read_skips_event_tables_and_sidecar_files_in_directory(tmp_path):
    write([Document("Two fled.", "a", [Event(4, 8, "Flee")])], tmp_path / "events.csv")
    for name in "a.txt", ".events.csv.lock", ".events.csv.1a731193.partial":
        (tmp_path / name).write_text("Two fled.")
    skipped = []
    assert [
        document.id for document in read(tmp_path, on_note=lambda _, location: skipped.append(location))
    ] == ["a"]
    assert skipped == [str(tmp_path / "events.csv")]
