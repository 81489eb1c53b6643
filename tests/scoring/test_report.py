import json
from collections import Counter

import pytest
from helpers.pages import parse_records
from hypothesis import assume, given
from hypothesis import strategies as st

import docevent
from docevent import Document, Event, InputError
from docevent.scoring import score
from docevent.scoring.report import ScoreReport

TEXT = "It rained. The data breach of May hit us. Bo took over."
EVENTS = st.builds(
    lambda start, length, event_type: Event(start, start + length, event_type),
    st.integers(0, len(TEXT) - 12),
    st.integers(1, 12),
    st.sampled_from("AB"),
)
SIDES = "gold", "predicted"


def score_with_report(gold, predicted, match="exact"):
    """Return the scores and the report's error records."""
    report = ScoreReport()
    scores = score([gold], [predicted], match=match, resamples=0, on_mistakes=report.add_errors)
    return scores, parse_records("".join(report.render_html(scores)))[1:]


def get_trigger_text(record, side):
    [excerpt] = record["excerpts"]
    for span in excerpt["spans"]:
        if span["side"] == side:
            return excerpt["text"][span["start"] - excerpt["offset"] : span["end"] - excerpt["offset"]]
    return None


@pytest.mark.parametrize("match", ["exact", "overlap", "head"])
@given(st.lists(EVENTS, max_size=8), st.lists(EVENTS, max_size=8))
def test_report_lists_the_errors_that_the_scorer_counts(match, gold, predicted):
    assume(gold)
    scores, records = score_with_report(Document(TEXT, "a", gold), Document(TEXT, "a", predicted), match)
    counts = Counter()
    for record in records:
        gold_type, predicted_type = record["gold"], record["predicted"]
        is_boundary_error = record["kind"] == "Wrong boundaries"
        counts.update(
            [(gold_type, None), (None, predicted_type)]
            if is_boundary_error
            else [(gold_type, predicted_type)]
        )
        for span in record["excerpts"][0]["spans"]:
            assert get_trigger_text(record, span["side"]) == TEXT[span["start"] : span["end"]]
    assert counts == {(error.gold, error.predicted): error.count for error in scores.confusions}


def test_report_truncates_long_sentence_around_error():
    text = "and " * 500 + "hit" + " and" * 500
    _, [record] = score_with_report(Document(text, "a", [Event(2000, 2003, "A")]), Document(text, "a", []))
    assert record["excerpts"][0]["text"] == "…" + "and " * 75 + "hit" + " and" * 75 + "…"
    assert get_trigger_text(record, "gold") == "hit"


def test_report_uses_document_offsets_for_candidate_errors(tmp_path):
    candidates = [{"id": 0, "start": 3, "end": 9}, {"id": 1, "start": 34, "end": 37}]
    gold = Document(TEXT, "a", [Event(34, 37, "A")], meta={"candidates": candidates})
    predicted = Document(TEXT, "a", [Event(3, 9, "A"), Event(34, 37, "B"), Event(45, 49, "A")])
    report_path = tmp_path / "report.html"
    docevent.evaluate([gold], predictions=[predicted], candidates=True, report=report_path)
    assert [
        (
            record["document"],
            record["excerpts"][0]["text"],
            *(get_trigger_text(record, side) for side in SIDES),
        )
        for record in parse_records(report_path.read_text("utf-8"))[1:]
    ] == [("a", "It rained.", None, "rained"), ("a", "The data breach of May hit us.", "hit", "hit")]


@pytest.fixture
def gold_path(tmp_path):
    path = tmp_path / "gold.jsonl"
    docevent.write(Document(TEXT, "a", [Event(3, 9, "A")]), path)
    return path


def test_evaluate_command_writes_report_and_prints_scores(cli, gold_path, tmp_path):
    report_path = tmp_path / "report.html"
    exit_code, stdout, _ = cli("evaluate", gold_path, "--predictions", gold_path, "--json", "-o", report_path)
    [summary] = parse_records(report_path.read_text("utf-8"))
    assert exit_code == 0
    assert summary["classification"] == json.loads(stdout)["classification"]


def test_evaluate_command_rejects_invalid_report_options(cli, gold_path, tmp_path):
    for options, message in [
        ([gold_path], "part of the input"),
        ([tmp_path / "scores.json"], "must end in .html"),
        ([tmp_path / "report.html", "--against", gold_path], "one system"),
    ]:
        exit_code, _, stderr = cli("evaluate", gold_path, "--predictions", gold_path, "-o", *options)
        assert exit_code == 1
        assert message in stderr


def test_evaluate_preserves_existing_report_on_failure(tmp_path):
    report_path = tmp_path / "report.html"
    report_path.write_text("previous report")
    with pytest.raises(InputError, match="unlabelled"):
        docevent.evaluate([Document(TEXT)], predictions=[Document(TEXT)], report=report_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["previous report"]
