"""The evaluation report."""

from dataclasses import replace

import pytest
from helpers.browser import DOCUMENT, count_printed_elements, create_event, get_table_rows, get_texts
from helpers.scoring import ATTACKED, RAID, REBELS, TOWN, create_corpus

from docevent import Document, Event


def test_score_report_reflects_match_mode(page, open_score_report):
    predicted = [
        create_event("met", "Meet"),
        create_event("𝒓ebels shelled", "Meet"),
        create_event("town", "Attack"),
    ]
    open_score_report(DOCUMENT, replace(DOCUMENT, events=predicted), "head")
    assert get_table_rows(page, "#summary")[1] == ["Classification", "33.3", "33.3", "33.3", "1", "3", "3"]
    assert get_table_rows(page, "#by-type")[2] == ["Meet", "50.0", "50.0", "50.0", "1", "2", "2"]
    assert get_table_rows(page, "#matrix") == [
        ["Gold", "Attack", "Meet", "(false negative)"],
        ["Attack", "", "1", ""],
        ["Meet", "", "1", "1"],
        ["(false positive)", "1", "", ""],
    ]
    assert get_texts(page, "#errors b") == ["Wrong type", "False positive", "False negative"]
    assert get_texts(page, "mark") == ["𝒓ebels ", "shelled", "town", "met"]
    page.get_by_label("gold Meet, predicted none").click()
    assert get_texts(page, "#counts, .text") == ["1 of 3 errors", "Then they metgold: Meet."]
    page.press("#reset", "Enter")
    page.select_option("#kind", "False positive")
    assert get_texts(page, "mark") == ["town"]

    page.goto("about:blank")
    open_score_report(DOCUMENT, replace(DOCUMENT, events=predicted), "exact")
    assert get_texts(page, "#errors b") == ["Wrong boundaries", "False positive", "False negative"]
    assert get_texts(page, "#errors q") == ["shelled", "𝒓ebels shelled"]
    page.get_by_label("gold Attack, predicted none").click()
    assert get_texts(page, "#errors b") == ["Wrong boundaries"]


@pytest.mark.parametrize("has_partial_triggers", [False, True])
def test_score_report_shows_each_task(page, open_score_report, has_partial_triggers):
    gold, predicted = create_corpus([ATTACKED, RAID], [RAID], meta={"partial_triggers": has_partial_triggers})
    open_score_report(gold, predicted)
    assert get_texts(page, "#tasks h2") == [
        f"{task} 1 document" for task in ("Arguments", "Realis", "Coreference")
    ]
    assert get_table_rows(page, "#tasks table")[1] == ["AC+", "100.0", "25.0", "40.0", "1", "1", "4"]
    assert page.locator("#matrix").count() == (not has_partial_triggers)


def test_score_report_lists_errors_of_each_task(page, open_score_report):
    arguments = [replace(REBELS, start=6), replace(TOWN, role="Place")]
    predicted = [replace(ATTACKED, arguments=arguments, realis="generic"), replace(RAID, cluster_id=1)]
    open_score_report(*create_corpus([ATTACKED, RAID], predicted))
    page.select_option("#task", "Arguments")
    assert get_texts(page, "#errors b") == ["Wrong boundaries", "Wrong role", "False negative"]
    page.select_option("#label", "Time")
    assert get_texts(page, "mark, #errors .tag") == ["attacked", "trigger: Attack", "Sunday", "gold: Time"]
    page.select_option("#task", "Realis")
    assert get_texts(page, "#errors :is(b, .tag)") == ["Wrong label", "gold: actual", "predicted: generic"]
    page.select_option("#task", "Coreference")
    assert get_texts(page, "#errors :is(b, mark)") == ["Missing link", "attacked", "raid"]


def test_score_report_keeps_type_when_kind_changes_and_after_back(page, open_score_report):
    predicted = [create_event("town", "Attack"), create_event("Ada", "Meet")]
    open_score_report(DOCUMENT, replace(DOCUMENT, events=predicted))
    page.get_by_label("gold Attack, predicted none").click()
    assert get_texts(page, "mark") == ["shelled"]
    page.select_option("#kind", "False positive")
    assert get_texts(page, "#counts, mark") == ["1 of 5 errors", "town"]
    page.goto("about:blank")
    page.go_back()
    assert [page.input_value(selector) for selector in ("#kind", "#label")] == ["False positive", "Attack"]
    assert get_texts(page, "#counts, mark") == ["1 of 5 errors", "town"]


def test_score_report_prints_every_filtered_error(page, open_score_report):
    gold = Document("Go. " * 70, "a", [Event(4 * index, 4 * index + 2, "Go") for index in range(60)])
    open_score_report(gold, replace(gold, events=[Event(260, 262, "Go")]))
    page.select_option("#kind", "False negative")
    assert count_printed_elements(page, "#errors li") == 60
