"""Documents and page queries for the browser tests."""

import csv
import io
from pathlib import Path

from docevent import Argument, Document, Event

MARKUP = (
    "</template></script><!--<script>alert(1)</script><img src=x onerror=alert(1)>\"'&amp; $script $records"
)
TEXT = "😀 Ada met Bo.\r\nThe 𝒓ebels shelled a town. Then they met."


def create_event(trigger, event_type, score=None, context=None, text=TEXT, search_start=0):
    def find_span(substring, search_start=0):
        start = text.index(substring, search_start)
        return {"start": start, "end": start + len(substring)}

    meta = {} if context is None else {"context": [find_span(sentence) for sentence in context]}
    return Event(**find_span(trigger, search_start), type=event_type, score=score, meta=meta)


DOCUMENT = Document(
    TEXT,
    "story",
    [
        create_event("met", "Meet", 0.9, []),
        create_event("shelled", "Attack", 0.6, ["😀 Ada met Bo.", "Then they met."]),
        create_event("met", "Meet", 0.3, search_start=20),
    ],
)
MARKUP_DOCUMENT = Document(
    MARKUP, MARKUP, [create_event(MARKUP, MARKUP, 1, [MARKUP], MARKUP), Event(0, 1, "__proto__")]
)


def create_whole_event(text, trigger, event_type, score, realis, cluster_id, **arguments):
    """Each keyword is a role, and its value the argument's text or a tuple of its text and value."""
    spans = []
    for role, argument in arguments.items():
        words, value = argument if isinstance(argument, tuple) else (argument, None)
        spans.append(Argument(text.index(words), text.index(words) + len(words), role, value=value))
    start = text.index(trigger)
    details = {"arguments": spans, "realis": realis, "cluster_id": cluster_id}
    return Event(start, start + len(trigger), event_type, score=score, **details)


def create_story(document_id, text, meta, *events):
    """Each event is the positional arguments of `create_whole_event` after `text`, then its roles."""
    events = [create_whole_event(text, *event[:-1], **event[-1]) for event in events]
    return Document(text, document_id, events, meta=meta)


STORIES = [
    create_story(
        "port",
        "😀 Bo may buy a ship. It was calm in Oman. Rebels shelled the port. The raid began on Sunday.",
        {"date": "2027-01-05", "author": "private value"},
        ("buy", "Buy", 0.4, "hypothetical", 0, {"Buyer": "Bo"}),
        ("shelled", "Attack", 0.95, "actual", 1, {"Attacker": "Rebels", "Place": "Oman"}),
        ("raid", "Attack", 0.7, "actual", 1, {"Time": ("Sunday", "2027-01-03"), "Attacker": "Rebels"}),
    ),
    create_story(
        "bank",
        "A woman bought a Roman bank in Aden.",
        {"date": "2027-01-09T08:00:00"},
        ("bought", "Buy", 1, "actual", 0, {"Buyer": "A woman", "Place": "Aden"}),
    ),
    create_story("denial", "Nobody attacked us.", {}, ("attacked", "Attack", 0.00005, "negated", 0, {})),
]


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def get_table_rows(page, selector):
    return page.eval_on_selector(
        selector, "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )


def get_triggers(page):
    return get_texts(page, ".event-row .column-trigger mark")


def get_highlighted_texts(page, name):
    return page.evaluate(
        "name => [...CSS.highlights.get(name)]"
        ".map(range => range.startContainer.data.slice(range.startOffset, range.endOffset))",
        name,
    )


def download_file(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return Path(download.value.path()).read_bytes()


def parse_csv(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def count_printed_elements(page, selector):
    """Print the page, and return the number of matching elements that it has while it prints."""
    page.evaluate(
        "selector => addEventListener('beforeprint', () => "
        "{ window.printedCount = document.querySelectorAll(selector).length; })",
        selector,
    )
    page.pdf(page_ranges="1")
    return page.evaluate("printedCount")
