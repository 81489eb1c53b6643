"""The downloads of the events report, compared with the tables that docevent writes."""

import json
from dataclasses import replace

import pytest
from helpers import event_corpus
from helpers.browser import DOCUMENT, MARKUP, STORIES, create_story, download_file, get_texts, parse_csv

import docevent
from docevent import Document, Event
from docevent.pipeline.events.output import merge_events

FORMULAS = ["=1+1", " @SUM(A1)", "\t+x", 'a,"=b"', "a;-b\n =c", "＝x", "-1.5", "\x85=x", MARKUP]


def write_csv(documents, directory):
    """Return the table that docevent writes for `documents` without metadata other than `date`."""
    documents = [
        replace(item, meta={"date": item.meta["date"]} if "date" in item.meta else {}) for item in documents
    ]
    docevent.write(documents, path := directory / "expected.csv")
    return path.read_bytes()


@pytest.mark.parametrize("is_merged", [True, False])
def test_download_equals_output_of_detect_with_same_filters(page, cli, event_model, tmp_path, is_merged):
    documents = [
        Document(item.text, item.id, meta={"date": "2027-01-05"})
        for item in event_corpus.generate_documents(30, seed=5)
    ]
    docevent.write(documents, input_path := tmp_path / "input.jsonl")
    command = "detect", input_path, "--model", event_model
    cli(*command, "-o", tmp_path / "report.html")
    scores = sorted(
        event.score for item in docevent.load(event_model).detect_many(documents) for event in item.events
    )
    threshold = f"{scores[len(scores) // 3] - 0.005:.2f}"
    options = "--only", "Attack", "--realis", "actual", "--threshold", threshold, *["--merge"] * is_merged
    cli(*command, *options, "-o", tmp_path / "expected.csv")
    state = f"type=Attack&realis=actual&score={threshold}&merge={json.dumps(is_merged)}"
    page.goto(f"{(tmp_path / 'report.html').as_uri()}#{state}")
    content = download_file(page, "#download-rows")
    assert content == (tmp_path / "expected.csv").read_bytes()
    assert 0 < len(parse_csv(content)) < len(scores)


def test_download_merges_and_dates_events_as_docevent_does(page, open_event_report, tmp_path):
    merged = [replace(story, events=merge_events(story.events)) for story in STORIES]
    for documents in STORIES, merged:
        open_event_report(*documents)
        assert download_file(page, "#download-rows") == write_csv(merged, tmp_path)
        assert "private value" not in page.content()


def test_download_filters_mentions_before_merging_and_renumbers_clusters(page, open_event_report, tmp_path):
    open_event_report(STORIES[0], state="score=0.8")
    expected = replace(STORIES[0], events=merge_events([replace(STORIES[0].events[1], cluster_id=0)]))
    assert download_file(page, "#download-rows") == write_csv([expected], tmp_path)


def test_download_escapes_formulas_as_docevent_does(page, open_event_report, tmp_path):
    documents = [
        create_story(text, text, {"date": text}, (text, text, -0.5, text, None, {text: text, "Type": text}))
        for text in FORMULAS
    ]
    open_event_report(*documents)
    content = download_file(page, "#download-rows")
    assert content == write_csv(documents, tmp_path)
    assert [row["trigger"] for row in parse_csv(content)[:2]] == ["'=1+1", "' @SUM(A1)"]


def test_download_of_plain_triggers_equals_written_table(page, open_event_report, tmp_path):
    long_text = "and " * 600 + "hit\ud800" + " and" * 600
    documents = [
        DOCUMENT,
        Document(long_text, None, [Event(2400, 2404, "A")], source="in.jsonl:2"),
        Document("Go.", events=[Event(0, 2, "A")]),
    ]
    documents = [
        replace(item, events=[replace(event, meta={}) for event in item.events]) for item in documents
    ]
    open_event_report(*documents)
    assert download_file(page, "#download-rows") == write_csv(documents, tmp_path)


def test_marks_persist_and_download_as_corrections_regardless_of_filters(page, open_event_report):
    open_event_report(*STORIES)
    for row_index, label in (2, "Wrong"), (1, "Wrong"), (1, "Right"), (0, "Right"), (0, "Right"):
        page.locator(".event-row").nth(row_index).get_by_label(label).click()
    page.reload()
    assert get_texts(page, "#mark-count, #rows [aria-pressed=true]") == ["2", "✓", "✗"]
    page.click("#hide-all-types")
    columns = "sentence", "sentence_start", "start", "end", "type", "correct"
    assert [[row[name] for name in columns] for row in parse_csv(download_file(page, "#download-marks"))] == [
        ["Rebels shelled the port.", "42", "49", "56", "Attack", "yes"],
        ["A woman bought a Roman bank in Aden.", "0", "8", "14", "Buy", "no"],
    ]
    open_event_report(*STORIES[1:])
    assert page.text_content("#mark-count") == "0"
    page.evaluate("localStorage.clear()")
