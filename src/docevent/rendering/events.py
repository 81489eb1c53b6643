"""The pages that highlight events in their text: the report, the notebook output and the server's page.

A document is a dict with `id`, `text` and `events` (None if unlabelled), and an event is a dict with `start`,
`end`, `type`, `score`, `meta`, and optionally `realis`, `cluster_id`, `arguments` and `mentions`.
A document may also have `date` and `sentences`. `Document.to_viewer_dict` returns this shape.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from string import Template
from typing import Any

from docevent.rendering.explanation import describe_explanation
from docevent.rendering.page import read_asset, render_page

_VIEWER_ASSETS = (
    *("events.html", "events.css", "table.css"),
    *("search.js", "timeline.js", "rows.js", "filters.js", "table.js", "events.js", "explorer.js"),
)


def render_event_report(documents: Iterable[Mapping[str, Any]]) -> Iterator[str]:
    """Yield one page for all `documents` in chunks, holding a single document in memory at a time."""
    assets = ["report.html", *_VIEWER_ASSETS, "export.js", "report.js"]
    return render_page("Events", assets, map(_create_document_record, documents))


def render_notebook_frame(document: Mapping[str, Any]) -> str:
    """Return a sandboxed iframe, which shares no globals or styles with the notebook or its other outputs."""
    assets = [*_VIEWER_ASSETS, "notebook.js"]
    page = "".join(render_page("Events", assets, [_create_document_record(document)]))
    return Template(read_asset("notebook.html")).substitute(page=escape(page))


def render_server_page() -> str:
    """Return a page that requests the relative URLs `model` and `detect`, and displays the responses."""
    assets = ["form.html", *_VIEWER_ASSETS, "api.html", "form.css", "form.js"]
    return "".join(render_page("Detect events", assets, allow_requests=True))


def _create_document_record(document: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that the page displays. The id is a string, as JavaScript rounds large integers."""
    document_id, events = document["id"], document["events"]
    record = {
        **document,
        "id": None if document_id is None else str(document_id),
        "events": None if events is None else [_create_event_record(event) for event in events],
    }
    if "sentences" in record:  # as nested JSON, which the page parses only for the documents that it displays
        record["sentences"] = json.dumps(record["sentences"], separators=(",", ":"))
    return record


def _create_event_record(event: Mapping[str, Any]) -> dict[str, Any]:
    record = dict(event)
    meta = record.pop("meta")
    record["context"] = _get_context_spans(meta)
    if lines := describe_explanation(meta):
        record["explanation"] = lines
    return record


def _get_context_spans(meta: Mapping[str, Any]) -> list[dict[str, int]] | None:
    """Return None if `meta["context"]` is absent, or is user metadata of another shape."""
    sentences = meta.get("context")
    if isinstance(sentences, list) and all(
        isinstance(span, dict) and type(span.get("start")) is type(span.get("end")) is int
        for span in sentences
    ):
        return [{"start": span["start"], "end": span["end"]} for span in sentences]
    return None
