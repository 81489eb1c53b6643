"""Tests of the data embedded in the event report. The other modules test what the pages display."""

import pytest
from helpers.pages import parse_records

import docevent
from docevent import Document, Event
from docevent.rendering import render_event_report

TEXT = "It rained."
EVENT_RECORD = {"start": 3, "end": 9, "type": "A", "score": None, "context": None}


@pytest.mark.parametrize("context", ["user value", ["user value"], [{"start": 0}], {"start": 0, "end": 2}])
def test_event_report_omits_user_metadata_named_context(tmp_path, context, caplog):
    event = Event(3, 9, "A", meta={"context": context})
    report_path = tmp_path / "report.html"
    docevent.write(Document(TEXT, 2**60 + 1, [event], meta={"private": object()}), report_path)
    assert parse_records(report_path.read_text("utf-8")) == [
        {"id": "1152921504606846977", "text": TEXT, "events": [EVENT_RECORD], "sentences": "[[0,10]]"}
    ]
    assert not caplog.messages


def test_event_report_does_not_read_metadata_as_missing_fields():
    documents = [
        Document(TEXT, meta={"id": "user value", "events": "user value"}),
        Document(TEXT, events=[Event(3, 9, "A", meta={"score": "high"})]),
    ]
    html = "".join(render_event_report(map(Document.to_viewer_dict, documents)))
    assert parse_records(html) == [
        {"id": None, "text": TEXT, "events": None},
        {"id": None, "text": TEXT, "events": [EVENT_RECORD]},
    ]
