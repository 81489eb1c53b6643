"""The text view of the events report and of a notebook."""

from dataclasses import replace

import pytest
from helpers.browser import (
    DOCUMENT,
    MARKUP,
    MARKUP_DOCUMENT,
    create_event,
    get_highlighted_texts,
    get_table_rows,
    get_texts,
)
from helpers.scoring import ATTACKED, RAID, SUNDAY, create_corpus
from playwright.sync_api import expect

import docevent
from docevent import Document, Event


@pytest.fixture
def open_text_view(open_event_report):
    return lambda *documents: open_event_report(*documents, state="view=text")


def test_viewer_filters_and_counts_by_type_and_score(page, open_text_view):
    open_text_view(DOCUMENT, Document("Bo bought it.", "gold", [Event(3, 9, "Buy")]), Document("Nothing."))
    assert get_texts(page, "mark") == ["met", "shelled", "met", "bought"]
    assert get_texts(page, "#counts, h2 small") == [
        "4 events in 3 documents",
        "3 events",
        "1 event",
        "unlabelled",
    ]
    page.get_by_label("Minimum score").fill("0.6")
    assert get_texts(page, "#legend label") == ["Attack 1", "Buy 1", "Meet 1"]
    page.get_by_role("checkbox", name="Meet").click()
    assert get_texts(page, "article .tag") == ["Attack0.60", "Buy"]
    page.get_by_label("Minimum score").press("ArrowRight")
    page.get_by_label("Only documents with events").press("Space")
    assert get_texts(page, "#counts, article h2 bdi") == ["1 of 4 events in 1 of 3 documents", "gold"]
    page.click("#hide-all-types")
    assert get_texts(page, "article") == []
    page.click("#show-all-types")
    assert get_texts(page, "mark") == ["met", "bought"]


def test_viewer_shows_context_of_selected_event(page, open_text_view):
    open_text_view(DOCUMENT)
    page.click("mark >> text=shelled")
    assert get_texts(page, "#details p, #details li") == [
        "Score 0.60 · characters 26–33",
        "😀 Ada met Bo.",
        "Then they met.",
    ]
    assert get_highlighted_texts(page, "context") == ["😀 Ada ", "met", " Bo.", "Then they ", "met", "."]
    page.get_by_role("checkbox", name="Attack").click()
    assert get_texts(page, "#details li") == get_highlighted_texts(page, "context") == []


def test_viewer_shows_explanation_of_selected_event(page, open_text_view):
    meta = {"nearest_example": {"text": "<b>They</b> [[met]].", "similarity": 0.5}, "context": []}
    open_text_view(Document("Ada met Bo.", events=[Event(4, 7, "Meet", score=1, meta=meta)]))
    page.click("mark >> text=met")
    assert get_texts(page, "#details p")[1] == "Nearest example (0.50): <b>They</b> [[met]]."


def test_viewer_supports_keyboard_navigation(page, open_text_view):
    open_text_view(DOCUMENT)
    page.focus("#hide-all-types")
    # Uncheck Attack, press All, and select the first event.
    for key in ["Tab", "Space", "Shift+Tab", "Shift+Tab", "Enter", *["Tab"] * 6, "Enter"]:
        page.keyboard.press(key)
    assert "no other sentence" in page.text_content("#details")
    page.keyboard.press("ArrowRight")
    assert get_texts(page, "mark.selected, .tag[aria-pressed=true]:focus") == ["shelled", "Attack0.60"]
    page.keyboard.press("Escape")
    assert get_texts(page, "mark.selected, .tag[aria-pressed=true], :focus") == ["Attack0.60"]


def test_viewer_highlights_each_overlapping_event_without_scores(page, open_text_view):
    text = "\ud83d\ude00\0 a data breach hit"  # two lone surrogates, not one character
    open_text_view(Document(text, "a", [Event(6, 17, "A"), Event(11, 21, "B"), Event(11, 17, "C")]))
    assert get_texts(page, "mark.overlap") == ["breach"]
    assert page.is_hidden("#min-score")
    for trigger in "breach", "data breach", "breach hit":
        page.keyboard.press("ArrowRight")
        assert "".join(get_texts(page, "mark.selected")) == page.text_content("#details h2 bdi") == trigger


def test_viewer_lays_out_line_endings_and_right_to_left_text(page, open_text_view):
    text = "one\r\ntwo\rsix\nهاجم البنك"
    open_text_view(Document(text, "a", [create_event(word, "A", -2.5, text=text) for word in text.split()]))
    line1, line2, line3, first_rtl, second_rtl = (mark.bounding_box() for mark in page.locator("mark").all())
    assert line2["y"] - line1["y"] == pytest.approx(line3["y"] - line2["y"], abs=1)
    assert line1["y"] < line2["y"]
    assert first_rtl["x"] > second_rtl["x"] > line1["x"] + 300


def test_viewer_does_not_truncate_long_text(page, open_text_view):
    text = "😀 They met.\r\n\r\n" * 1000
    open_text_view(Document(text, "book", [Event(2, len(text) - 5, "Long")]))
    assert get_texts(page, ".text") == [text[:-5] + "Long" + text[-5:]]
    page.click("article .tag")
    assert "".join(get_texts(page, "mark.selected")) == text[2:-5]


def test_viewer_paginates_and_searches_many_documents(page, open_text_view):
    open_text_view(*(replace(DOCUMENT, id=f"d{index}") for index in range(1000)))
    assert page.text_content("#counts") == "3,000 events in 1,000 documents"
    page.click("text=Next >> nth=1")
    page.get_by_label("Minimum score").fill("0.5")
    assert get_texts(page, "article h2 bdi") == [f"d{index}" for index in range(25, 50)]
    page.fill("#search", "D999")
    assert get_texts(page, "#counts, article h2 bdi") == ["2 of 3,000 events in 1 of 1,000 documents", "d999"]
    open_text_view()
    assert page.text_content("#counts") == "0 events in 0 documents"


def test_reports_escape_markup(page, open_text_view, open_score_report):
    open_text_view(MARKUP_DOCUMENT)
    page.click("article .tag >> nth=1")
    assert get_texts(page, "article h2 bdi, #details bdi, #details li") == [MARKUP] * 4
    assert get_texts(page, "#legend bdi") == [MARKUP, "__proto__"]
    assert page.locator("img, script").count() == 1
    open_score_report(MARKUP_DOCUMENT, replace(MARKUP_DOCUMENT, events=MARKUP_DOCUMENT.events[1:]))
    assert get_texts(page, "#errors :is(bdi, mark)") == [MARKUP] * 3
    assert [row[0] for row in get_table_rows(page, "#by-type")] == ["Type", MARKUP, "__proto__"]
    assert page.locator("img, script").count() == 1


def test_content_security_policy_blocks_injected_style_and_script(shared_page, tmp_path):
    docevent.write(DOCUMENT, path := tmp_path / "report.html")
    injected_markup = b"<style>h1 { display: none }</style><script>document.title = 'ran'</script>"
    path.write_bytes(path.read_bytes().replace(b"<main>", b"<main>" + injected_markup))
    shared_page.goto(path.as_uri())
    assert (shared_page.title(), shared_page.is_visible("h1")) == ("Events · docevent", True)


def test_notebook_frames_are_isolated_and_fit_their_content(page, tmp_path):
    outputs = "".join(document._repr_html_() for document in (DOCUMENT, DOCUMENT, MARKUP_DOCUMENT))
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{outputs}", "utf-8")
    page.goto((tmp_path / "notebook.html").as_uri())
    first, second, third = (page.frame_locator(f"iframe >> nth={index}") for index in range(3))
    first.get_by_role("checkbox", name="Meet").click()
    first.locator("mark").click()
    assert get_texts(first, "mark, #details li") == ["shelled", "😀 Ada met Bo.", "Then they met."]
    assert get_texts(second, "mark, #details li") == ["met", "shelled", "met"]
    assert get_texts(third, "article h2 bdi") == [MARKUP]
    height = first.locator("body").evaluate("body => Math.ceil(body.getBoundingClientRect().height)")
    expect(page.locator("iframe").first).to_have_css("height", f"{height}px")


def test_viewer_details_show_arguments_realis_and_cluster(page, open_text_view):
    argument = replace(SUNDAY, role=MARKUP, value="2027-01-03")
    open_text_view(*create_corpus([replace(ATTACKED, arguments=[argument]), RAID]))
    page.locator("#documents .tag").first.click()
    assert get_texts(page, "#details dt") == ["Realis", MARKUP, "Cluster", "Other mentions"]
    assert get_texts(page, "#details dd") == ["actual", "Sunday (2027-01-03)", "0", "raid"]
    assert page.evaluate("['argument', 'mention'].map(name => CSS.highlights.get(name).size)") == [1, 1]
