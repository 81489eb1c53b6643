import json
import subprocess
import sys

import pytest

from docevent.formats import read, write

EVENT = {"start": 3, "end": 7, "type": "Flee", "text": "fled"}


@pytest.fixture
def convert_record(write_file, tmp_path):
    def convert_record(record, **options):
        written = write(read(write_file("in.jsonl", record), **options), tmp_path / "out.jsonl")
        return json.loads(written.path.read_text(), parse_constant=pytest.fail)

    return convert_record


def test_text_column_overwrites_no_key(convert_record):
    record = {"text": "a", "body": "Bo fled.", "original_text": "b", "id": 1, "key": 2, "original_id": 3}
    displaced = {"original_text": "b", "original_text_2": "a", "original_id": 3, "original_id_2": 1}
    assert convert_record(record, text_column="body", id_column="key") == {
        "id": 2,
        "text": "Bo fled.",
        **displaced,
    }


def test_text_column_and_id_column_can_swap_keys(convert_record):
    record = convert_record({"text": "a", "id": "Bo fled."}, text_column="id", id_column="text")
    assert record == {"id": "a", "text": "Bo fled."}


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"entities": {"urls": []}, "sentences": ["Bo fled."]}, None),
        ({"entities": [{"name": "Bo"}], "sentences": 1}, None),
        ({"entities": [["Bo", "PERSON"]]}, None),
        ({"id": 2.0}, {"id": 2}),
        (
            {"id": {"$oid": "a"}, "events": ["click"]},
            {"original_id": {"$oid": "a"}, "original_events": ["click"]},
        ),
        ({"ratio": [float("nan"), float("-inf"), "NaN"]}, {"ratio": [None, "-inf", "NaN"]}),
    ],
)
def test_native_keys_of_another_shape_are_metadata(convert_record, fields, expected):
    assert convert_record({"text": "Bo fled.", **fields}) == {"text": "Bo fled.", **(expected or fields)}


@pytest.mark.parametrize(
    "fields",
    [
        {"arguments": {"who": "Bo"}, "realis": True, "cluster_id": [1], "mentions": 3},
        {"arguments": [["Bo", "Person"]], "realis": {"p": 1}, "cluster_id": 1.5, "mentions": ["@bo"]},
        {
            "arguments": [{"role": "Person", "text": "Bo"}],
            "realis": None,
            "cluster_id": None,
            "mentions": None,
        },
    ],
)
def test_event_keys_of_another_shape_round_trip(convert_record, fields):
    events = [EVENT | fields]
    assert convert_record({"text": "Bo fled.", "events": events, **fields})["events"] == events
    record = convert_record(
        {"body": "Bo fled.", "events": events, **fields},
        text_column="body",
        labels={"rename": {"Flee": "Run"}},
    )
    assert record == {"text": "Bo fled.", "events": [EVENT | fields | {"type": "Run"}], **fields}


def test_null_text_is_blank(convert_record):
    assert convert_record({"id": 1, "text": None}) == {"id": 1, "text": ""}


def test_labels_keep_whole_events(convert_record):
    event = EVENT | {
        "realis": "actual",
        "arguments": [{"start": 0, "end": 2, "role": "Person", "text": "Bo"}],
    }
    record = convert_record({"text": "Bo fled.", "events": [event]}, labels={"rename": {"Flee": "Run"}})
    assert record["events"] == [event | {"type": "Run"}]


def test_parquet_read_accepts_nested_nanoseconds_without_pandas(tmp_path):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    timestamp = pa.timestamp("ns")
    nested_type = pa.struct(
        {"count": pa.int8(), "log": pa.list_(timestamp), "by": pa.map_(pa.string(), timestamp)}
    )
    nested = pa.array([{"count": 1, "log": [1, None], "by": [("a", 1)]}], nested_type)
    parquet.write_table(pa.table({"text": ["Bo fled."], "visits": nested}), tmp_path / "a.parquet")
    (tmp_path / "pandas.py").write_text("raise ImportError")
    code = (
        "import sys, json; sys.path.insert(0, sys.argv[1]); from docevent.formats import read; "
        "print(json.dumps(next(read(sys.argv[2])).meta['visits']))"
    )
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path, tmp_path / "a.parquet"])
    moment = "1970-01-01T00:00:00.000000001"
    assert json.loads(output) == {"count": 1, "log": [moment, None], "by": [["a", moment]]}
