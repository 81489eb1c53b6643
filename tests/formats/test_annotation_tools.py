"""Label Studio, doccano and Prodigy."""

import json

import pytest
from helpers.format_examples import (
    assert_documents_or_errors,
    count_utf16_units,
    draw_mutated_json,
    draw_trimmed_document,
    get_trigger_spans,
    get_trigger_texts,
    to_json_lines,
    write_and_read,
)
from hypothesis import given
from hypothesis import strategies as st

from docevent.document import Document, Event
from docevent.errors import InputError
from docevent.formats import read, write

TOOLS = ["label-studio", "doccano", "prodigy"]
TEXT = "😀😀 Rene\u0301e\r\nwas shot and died."
SHOT, DIED = (15, 19), (24, 28)
EXPECTED_TRIGGERS = [("shot", "Attack"), ("died", "Die")]
DOCUMENT = Document(TEXT, "a", [Event(*SHOT, "Attack", score=0.5), Event(*DIED, "Die")], meta={"url": "u"})


def make_spans(count_units=len):
    return [
        (count_units(TEXT[:start]), count_units(TEXT[:end]), *quote)
        for (start, end), quote in zip((SHOT, DIED), EXPECTED_TRIGGERS, strict=True)
    ]


def make_span_values(count_units=len):
    return [
        {"start": start, "end": end, "text": text, "labels": [event_type]}
        for start, end, text, event_type in make_spans(count_units)
    ]


def make_annotation(span_values, **extra_fields):
    return {
        "result": [{"type": "labels", "to_name": "body", "value": value} for value in span_values],
        **extra_fields,
    }


def write_and_load(tmp_path, format):
    write(DOCUMENT, tmp_path / "out", format=format)
    return json.loads((tmp_path / "out").read_bytes())


EXPORTS = {
    "label-studio": {"id": 1, "data": {"text": TEXT}, "annotations": [make_annotation(make_span_values())]},
    "doccano": {
        "id": 1,
        "text": TEXT,
        "label": [[start, end, event_type] for start, end, _, event_type in make_spans(count_utf16_units)],
        "Comments": [],
    },
    "prodigy": {
        "text": TEXT,
        "tokens": [{"text": text, "start": start, "end": end} for start, end, text, _ in make_spans()],
        "spans": [
            {"start": start, "end": end, "label": event_type, "token_start": index, "token_end": index}
            for index, (start, end, _, event_type) in enumerate(make_spans())
        ],
        "answer": "accept",
        "_input_hash": 1,
    },
}


@pytest.mark.parametrize("format", TOOLS)
@given(documents=st.lists(draw_trimmed_document(), min_size=1, max_size=3))
def test_write_round_trips(format, documents):
    restored, losses = write_and_read(documents, format, "a.json")
    assert not losses
    assert [(document.id, document.text, get_trigger_spans(document)) for document in restored] == [
        (document.id, document.text, get_trigger_spans(document)) for document in documents
    ]


@pytest.mark.parametrize("format", TOOLS)
def test_write_preserves_or_counts_optional_fields(format):
    events = [Event(0, 2, "A", score=0.5, meta={"by": "me"})] * 2
    [restored, unlabelled], losses = write_and_read(
        [Document("Hi", 1, events, [(0, 2)], meta={"url": "u", "label": "news"}), Document("Hi")], format, "a"
    )
    expected = {"duplicate events": 1, "metadata of events": 2, "sentence boundaries": 1}
    if format == "doccano":
        assert (restored.meta, unlabelled.events) == ({"url": "u", "original_label": "news"}, [])
        expected |= {"scores": 2, "metadata keys renamed to original_KEY": 1}
        expected |= {"unlabelled documents, which read back as event-free": 1}
    else:
        assert (restored.meta, restored.events[0].score, unlabelled) == (
            {"url": "u", "label": "news"},
            0.5,
            Document("Hi"),
        )
    assert losses == expected


@pytest.mark.parametrize("format", TOOLS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_accepts_exports_in_any_unicode_encoding(write_file, format, encoding):
    content = json.dumps([EXPORTS[format]], indent=1, ensure_ascii=False).replace("\n", "\r\n")
    [document] = read(write_file("a.JSON", content.encode(encoding)))
    assert (get_trigger_texts(document), document.meta) == (EXPECTED_TRIGGERS, {})


@pytest.mark.parametrize("format", TOOLS)
@given(data=st.data())
def test_read_yields_document_or_input_error_for_mutated_export(format, data):
    assert_documents_or_errors(
        "a.json", json.dumps(data.draw(draw_mutated_json(EXPORTS[format]))), [None, format]
    )


def test_label_studio_write_uses_code_point_offsets(tmp_path):
    [task] = write_and_load(tmp_path, "label-studio")
    assert task["data"] == {"id": "a", "text": TEXT, "url": "u", "docevent_id": "a"}
    [first, second] = task["predictions"][0]["result"]
    assert [first.pop("value"), second["value"]] == make_span_values()
    assert first == {"id": "e1", "from_name": "label", "to_name": "text", "type": "labels", "score": 0.5}


@pytest.mark.parametrize(
    "count_units", [len, count_utf16_units, lambda text: count_utf16_units(text.replace("\r\n", "\n"))]
)
def test_label_studio_read_aligns_offsets_with_quotes(write_file, count_units):
    task = {
        "id": 7,
        "data": {"title": "T", "body": TEXT},
        "annotations": [make_annotation(make_span_values(count_units))],
    }
    minimal = {
        "id": 7,
        "title": "T",
        "text": TEXT,
        "tag": make_span_values(count_units),
        "annotator": 1,
        "annotation_id": 2,
    }
    for record in (task, minimal):
        [document] = read(write_file("a.json", [record]))
        assert (document.id, get_trigger_texts(document), document.meta) == (
            7,
            EXPECTED_TRIGGERS,
            {"title": "T"},
        )


def test_label_studio_read_unescapes_line_breaks_in_quotes(write_file):
    value = {"start": 3, "end": 14, "text": "Rene\u0301e\\n\\nwas", "labels": ["A", "B"]}
    [document] = read(
        write_file("a.json", [{"data": {"text": TEXT}, "annotations": [make_annotation([value])]}])
    )
    assert get_trigger_spans(document) == [(3, 14, "A"), (3, 14, "B")]


def test_label_studio_read_selects_ground_truth_or_latest_annotation(write_file):
    shot, died = ([value] for value in make_span_values())
    annotation_lists = [
        [make_annotation(shot, updated_at="2024-02"), make_annotation(died, updated_at="2024-01")],
        [make_annotation(died, ground_truth=True), make_annotation(shot, updated_at="2024-02")],
        [make_annotation(shot, was_cancelled=True), make_annotation([{"choices": ["news"]}])],
        [make_annotation(shot, was_cancelled=True)],
        [],
    ]
    tasks = [
        {"data": {"text": TEXT}, "annotations": annotations, "predictions": [make_annotation(shot)]}
        for annotations in annotation_lists
    ]
    warnings = []
    *gold, unannotated = read(
        write_file("a.json", tasks), on_note=lambda category, _: warnings.append(category)
    )
    assert ([get_trigger_texts(document) for document in gold], unannotated.events) == (
        [EXPECTED_TRIGGERS[:1], EXPECTED_TRIGGERS[1:], []],
        None,
    )
    assert len(warnings) == 5


def test_label_studio_read_requires_text_column_if_key_is_ambiguous(write_file):
    path = write_file("a.json", [{"data": {"a": "One", "b": "Two"}, "annotations": []}])
    with pytest.raises(InputError, match="`text_column`"):
        list(read(path))
    assert next(read(path, text_column="b")).text == "Two"


def test_doccano_write_uses_utf16_offsets(tmp_path):
    record = write_and_load(tmp_path, "doccano")
    units = record["text"].encode("utf-16-le")
    assert [
        (units[2 * start : 2 * end].decode("utf-16-le"), event_type)
        for start, end, event_type in record["label"]
    ] == EXPECTED_TRIGGERS


@pytest.mark.parametrize(
    ("count_units", "warning"),
    [(count_utf16_units, ""), (len, "code points"), (lambda text: len(text) - 2, "grapheme clusters")],
)
def test_doccano_read_infers_offset_unit_from_word_boundaries(write_file, caplog, count_units, warning):
    triples = [[start, end, event_type] for start, end, _, event_type in make_spans(count_units)]
    objects = [
        {"id": 1, "start_offset": start, "end_offset": end, "label": event_type}
        for start, end, event_type in triples
    ]
    records = [{"text": TEXT, "labels": triples}, {"data": TEXT, "label": triples}]
    records.append({"text": TEXT, "entities": objects, "relations": []})
    assert [
        get_trigger_texts(document) for document in read(write_file("a.jsonl", to_json_lines(*records)))
    ] == [EXPECTED_TRIGGERS] * 3
    assert warning in caplog.text
    assert len(caplog.messages) == bool(warning)


def test_doccano_read_warns_about_ambiguous_offset_unit(write_file, caplog):
    record = {"text": "😀他们袭击了城", "label": [[4, 6, "Attack"]]}
    path = write_file("a.jsonl", to_json_lines(record, record | {"offset_unit": "code-points"}))
    assert [document.events[0].text for document in read(path)] == ["袭击", "击了"]
    assert "ambiguous offset unit, read as UTF-16 units: 1" in caplog.text


@given(draw_trimmed_document())
def test_prodigy_write_tokens_cover_text_and_align_with_spans(tmp_path_factory, document):
    write(document, path := tmp_path_factory.getbasetemp() / "task", format="prodigy")
    task = json.loads(path.read_bytes())
    tokens = task["tokens"]
    assert "".join(token["text"] + " " * token["ws"] for token in tokens) == document.text
    for span in task["spans"]:
        assert (tokens[span["token_start"]]["start"], tokens[span["token_end"]]["end"]) == (
            span["start"],
            span["end"],
        )


def test_prodigy_read_keeps_only_accepted_answers(write_file, caplog):
    task = EXPORTS["prodigy"]
    utf16_spans = [
        {"start": start, "end": end, "label": event_type}
        for start, end, _, event_type in make_spans(count_utf16_units)
    ]
    task_without_spans = {key: value for key, value in task.items() if key != "spans"}
    records = [
        task | {"answer": "reject"},
        task | {"answer": "ignore"},
        task | {"spans": utf16_spans},
        task_without_spans,
    ]
    assert [
        get_trigger_texts(document) for document in read(write_file("a.jsonl", to_json_lines(*records)))
    ] == [EXPECTED_TRIGGERS, []]
    assert "weren't accepted: 2" in caplog.text


LABEL_FIELDS = {
    "doccano": ("label", [[0, 3, "Attack"]]),
    "prodigy": ("spans", [{"start": 0, "end": 3, "label": "Attack"}]),
}


@pytest.mark.parametrize("format", LABEL_FIELDS)
def test_detect_format_finds_labels_after_unlabelled_records(write_file, set_stdin, format):
    key, labels = LABEL_FIELDS[format]
    empty, labelled = to_json_lines({"text": "Hit", key: []}), to_json_lines({"text": "Hit", key: labels})
    assert [len(document.events) for document in read(write_file("a.jsonl", empty * 50 + labelled))] == [
        0
    ] * 50 + [1]
    set_stdin((empty + labelled).encode())
    for path in ("-", write_file("a.jsonl", empty * 1500 + labelled)):
        with pytest.raises(InputError, match=f"`format='{format}'`"):
            list(read(path))
    assert list(read(path, format="jsonl"))[-1].meta == {key: labels}


@pytest.mark.parametrize(
    "meta",
    [
        {"label": "sports"},
        {"label": []},
        {"labels": ["a", "b", "c"], "Comments": "none"},
        {"label": [[0, 1, 2]], "spans": [[0, 3]]},
        {"spans": 3, "answer": "accept"},
        {"data": {"text": "x"}, "annotations": []},
        {"events": [], **dict(LABEL_FIELDS.values())},
    ],
)
def test_detect_format_ignores_native_metadata_that_resembles_labels(write_file, meta):
    record = {"text": "Hit", **meta}
    assert [
        document.to_dict() for document in read(write_file("a.jsonl", to_json_lines(record, record)))
    ] == [record] * 2


@pytest.mark.parametrize("format", LABEL_FIELDS)
def test_detect_format_rejects_export_with_native_events_as_ambiguous(write_file, format):
    path = write_file("a.jsonl", EXPORTS[format] | {"events": []})
    with pytest.raises(InputError, match=f"could be jsonl or {format}"):
        list(read(path))
    [document] = read(path, format=format)
    assert (get_trigger_texts(document), document.meta) == (EXPECTED_TRIGGERS, {"original_events": []})
