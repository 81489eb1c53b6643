"""The table, the filters and the charts of the events report."""

from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers.browser import (
    DOCUMENT,
    MARKUP,
    STORIES,
    count_printed_elements,
    create_story,
    get_highlighted_texts,
    get_table_rows,
    get_texts,
    get_triggers,
)
from playwright.sync_api import expect

from docevent import Document, Event


def get_bar_titles(page):
    return page.eval_on_selector_all("#timeline-bars button", "bars => bars.map(bar => bar.title)")


def test_table_has_one_row_per_merged_event_and_expands_to_mentions(page, open_event_report):
    open_event_report(*STORIES)
    assert [row[1:-1] for row in get_table_rows(page, "#event-table")] == [
        ["Date", "Type", "Trigger", "Realis", "Place", "Arguments", "Score", "Document"],
        ["2027-01-05", "Buy", "buy", "hypothetical", "", "Buyer Bo", "0.40", "port"],
        [
            "2027-01-03",
            "Attack",
            "shelled2 mentions",
            "actual",
            "Oman",
            "Attacker RebelsTime Sunday",
            "0.95",
            "port",
        ],
        ["2027-01-09", "Buy", "bought", "actual", "Aden", "Buyer A woman", "1.00", "bank"],
        ["", "Attack", "attacked", "negated", "", "", "0.00", "denial"],
    ]
    page.get_by_label("Mentions of shelled").press("Enter")
    assert get_texts(page, ".mentions .text") == [
        "It was calm in OmanPlace.",
        "RebelsAttacker shelledAttack the port.",
        "The raidAttack began on SundayTime.",
    ]
    page.click("text=Show in document")
    assert get_texts(page, "mark.selected") == ["shelled"]
    page.click("#show-table")
    page.uncheck("#merge")
    assert get_triggers(page) == ["buy", "shelled", "raid", "bought", "attacked"]


def test_table_dates_plain_triggers_by_their_document(page, open_event_report):
    open_event_report(replace(DOCUMENT, meta={"date": "2027-02-01"}))
    assert [row[1:-1] for row in get_table_rows(page, "#event-table")[:3]] == [
        ["Date", "Type", "Trigger", "Score"],
        ["2027-02-01", "Meet", "😀 Ada met Bo.", "0.90"],
        ["2027-02-01", "Attack", "The 𝒓ebels shelled a town.", "0.60"],
    ]


def test_table_sorts_with_missing_values_last(page, open_event_report):
    open_event_report(*STORIES)
    for column, expected in [
        ("date", ["shelled", "buy", "bought", "attacked"]),
        ("date", ["bought", "buy", "shelled", "attacked"]),
        ("date", ["buy", "shelled", "bought", "attacked"]),
        ("place", ["bought", "shelled", "buy", "attacked"]),
        ("score", ["attacked", "buy", "shelled", "bought"]),
    ]:
        page.click(f"th.column-{column} button")
        assert get_triggers(page) == expected


def test_filters_select_rows_and_update_charts(page, open_event_report):
    open_event_report(*STORIES)
    assert get_bar_titles(page) == ["2027-01-03: 1 event", "2027-01-05: 1 event", "2027-01-09: 1 event"]
    assert "Not shown: 1 without" in page.text_content("#timeline-caption")
    page.get_by_role("checkbox", name="hypothetical").uncheck()
    assert get_texts(page, "#legend label, #counts") == ["Attack 2", "Buy 1", "3 of 4 events in 3 documents"]
    page.fill("#argument-search", "oman")
    assert get_triggers(page) == ["shelled"]
    assert get_highlighted_texts(page, "argument-search") == ["Oman"]
    page.select_option("#role", "Buyer")
    assert get_triggers(page) == []
    page.click("#reset")
    page.fill("#date-from", "2027-01-04")
    assert get_triggers(page) == ["buy", "bought"]
    page.get_by_title("2027-01-09: 1 event").click()
    assert (get_triggers(page), page.input_value("#date-to")) == (["bought"], "2027-01-09")


def test_timeline_bins_partial_dates_only_where_they_fit(page, open_event_report):
    dates = ["2026-W01", "2026-W03", "2026-02", "2026", "2026-12-31", "2026-02-30", "next week"]
    open_event_report(*(Document("Go.", events=[Event(0, 2, "Go")], meta={"date": date}) for date in dates))
    assert get_bar_titles(page) == ["2026-01: 1 event", "2026-02: 1 event", "2026-12: 1 event"]
    page.get_by_title("2026-02: 1 event").click()
    assert get_texts(page, "td.column-date") == ["2026-02"]
    assert page.input_value("#date-to") == "2026-02-28"


def test_search_matches_whole_words_and_highlights_them(page, open_event_report):
    texts = [
        "A woman, a Roman and Omané told us.",
        "The US left Oman’s\nport.",
        "OMAN and a bus",
        "他们在北京见面 c++",
    ]
    documents = (Document(text, f"d{index}", [Event(0, 1, "A")]) for index, text in enumerate(texts))
    open_event_report(*documents, state="view=text")
    for query, expected_ids, expected_highlights in [
        ("Oman", ["d1", "d2"], ["Oman", "O", "MAN"]),
        (" oman ", ["d1", "d2"], ["Oman", "O", "MAN"]),
        ("US", ["d1"], ["US"]),
        ("oman's  port", ["d1"], ["Oman’s\nport"]),
        ("Omane\u0301", ["d0"], ["Omané"]),
        ("北京", ["d3"], ["北京"]),
        ("c++", ["d3"], ["c++"]),
    ]:
        page.fill("#search", query)
        assert get_texts(page, "article h2 bdi") == expected_ids
        assert get_highlighted_texts(page, "search") == expected_highlights
    open_event_report(*STORIES, state="q=calm")
    assert (get_triggers(page), get_highlighted_texts(page, "search")) == (["buy", "shelled"], ["calm"] * 2)


def test_search_finds_words_at_any_index_of_long_and_non_ascii_texts(page, open_event_report):
    texts = ["x", "北京" * 40_000 + "G20", "😀Zoë—B-52 " + " ".join(map(str, range(20_000))), "Zo 52 G2"]
    open_event_report(*(Document(text, f"d{index}", [Event(0, 1, "A")]) for index, text in enumerate(texts)))
    for query, expected_id in ("X", "d0"), ("g20", "d1"), ("ZOË", "d2"), ("b-52", "d2"), ("19999", "d2"):
        page.fill("#search", query)
        assert get_texts(page, "td.column-document") == [expected_id]


def test_filters_and_results_are_restored_after_back(page, open_event_report):
    def get_snapshot():
        controls = page.eval_on_selector_all(
            "input, select", "all => all.map(one => [one.value, one.checked])"
        )
        return controls, get_triggers(page), page.text_content("#counts")

    open_event_report(*STORIES)
    page.get_by_role("checkbox", name="Attack").uncheck()
    page.fill("#min-score", "0.5")
    page.fill("#search", "bank")
    page.click("th.column-date button")
    assert urlsplit(page.evaluate("location.href")).fragment == "q=bank&score=0.5&type=Buy&sort=date"
    expected = get_snapshot()
    assert expected[1:] == (["bought"], "1 of 4 events in 1 of 3 documents")
    page.goto("about:blank")
    page.go_back()
    assert get_snapshot() == expected
    page.evaluate("location.hash = 'score=x&role=unknown&sort=correct&view=x'")
    expect(page.locator("#counts")).to_have_text("4 events in 3 documents")


@pytest.mark.parametrize(("view", "selector"), [("table", ".event-row"), ("text", "article mark")])
def test_print_includes_every_filtered_event(page, open_event_report, view, selector):
    open_event_report(*(replace(DOCUMENT, id=index) for index in range(55)), state=f"view={view}&type=Attack")
    page_length = page.locator(selector).count()
    assert count_printed_elements(page, selector) == 55
    assert page.locator(selector).count() == page_length < 55


def test_every_type_is_reachable_on_desktop_and_phone(page, open_event_report):
    types = [f"Transaction.Transfer-Type-{index:02}" for index in range(33)]
    document = Document("Go.", events=[Event(0, 2, name, score=1) for name in types])
    original_size = page.viewport_size
    page.set_viewport_size({"width": 1280, "height": 800})
    open_event_report(document)
    expect(page.locator("#legend label").last).to_be_in_viewport(ratio=1)
    page.focus("#min-score")
    for key in ["Tab", "Tab", "Tab", "Enter", "Tab", "Space"]:  # the heading, All, None, the first type
        page.keyboard.press(key)
    assert get_texts(page, "#rows .tag") == types[:1]
    page.set_viewport_size({"width": 360, "height": 740})
    open_event_report(document, state=f"type={types[-1]}")
    expect(page.get_by_text(f"Types: {types[-1]}")).to_be_in_viewport(ratio=1)
    page.click("#type-filters summary")
    page.get_by_role("checkbox", name=types[-2]).check()
    assert get_texts(page, "#rows .tag") == types[-2:]
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.set_viewport_size(original_size)


def test_minimum_score_keeps_exactly_the_events_displayed_at_or_above_it(page, open_event_report):
    scores = [0.29, 0.895, 0.8999, 0.9, 0.905]
    open_event_report(Document("Go.", events=[Event(0, 2, "Go", score=score) for score in scores]))
    assert get_texts(page, "td.column-score") == ["0.29", "0.89", "0.89", "0.90", "0.90"]
    for minimum, expected_count in ("0.29", 5), ("0.89", 4), ("0.9", 2):
        page.fill("#min-score", minimum)
        assert page.locator(".event-row").count() == expected_count


def test_markup_stays_text_in_table_charts_and_url(page, open_event_report):
    story = create_story(
        MARKUP,
        f"{MARKUP} hit",
        {"date": MARKUP},
        (MARKUP, MARKUP, 1, MARKUP, MARKUP, {MARKUP: MARKUP, "Place": MARKUP}),
        ("hit", "__proto__", 1, "actual", 1, {}),
    )
    open_event_report(story, Document("Nothing."))
    page.get_by_role("checkbox", name="__proto__").uncheck()
    page.get_by_role("checkbox", name="actual").uncheck()
    page.select_option("#role", MARKUP)
    page.fill("#search", MARKUP)
    fragment = urlsplit(page.evaluate("location.href")).fragment
    assert parse_qs(fragment) == {name: [MARKUP] for name in ("q", "role", "type", "realis")}
    page.reload()
    assert get_table_rows(page, "#event-table")[1][1:7] == [MARKUP] * 5 + [f"{MARKUP} {MARKUP}"]
    page.click(".column-toggle button")
    assert get_texts(page, "#legend bdi, .mentions mark") == [MARKUP, "__proto__", MARKUP]
    assert page.locator("img, script").count() == 1
