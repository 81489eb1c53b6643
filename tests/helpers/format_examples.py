"""Strategies and helpers for round-trip and mutation tests of formats."""

import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

from hypothesis import strategies as st

from docevent.document import Document, Event
from docevent.formats import read, write

TEXT_FRAGMENTS = [
    "shot",
    "e\u0301",
    "😀",
    "👩‍👩‍👧",
    "袭击",
    " ",
    "\t",
    "\n",
    "\r\n",
    "\r",
    "\u200b",
    "\u2028",
    "\x85",
    '"',
    ".",
]
TYPES = ["Attack", "Life.Die", "Conflict:Attack", "data breach", "袭击", "50%"]


def get_trigger_spans(document):
    return sorted((event.start, event.end, event.type) for event in document.events)


def get_trigger_texts(document):
    return [(event.text, event.type) for event in document.events]


@st.composite
def draw_labelled_document(draw):
    text = "".join(draw(st.lists(st.sampled_from(TEXT_FRAGMENTS), min_size=1, max_size=12)))
    spans = st.lists(st.integers(0, len(text)), min_size=2, max_size=2, unique=True).map(sorted)
    events = st.builds(lambda span, event_type: Event(*span, event_type), spans, st.sampled_from(TYPES))
    id = draw(st.sampled_from(["a", "a.b", "../up", "x/y", ".hidden", "README", "PMC-1-01-Intro", "袭 击"]))
    return Document(text, id, draw(st.lists(events, max_size=4, unique=True)))


@st.composite
def draw_trimmed_document(draw):
    document = draw(draw_labelled_document())
    return replace(document, events=[event for event in document.events if event.text == event.text.strip()])


def get_whole_events(document):
    """Return each event as (trigger, [(role, argument), ...], realis, cluster id)."""
    return [
        (
            event.text,
            None
            if event.arguments is None
            else [(argument.role, argument.text) for argument in event.arguments],
            event.realis,
            event.cluster_id,
        )
        for event in document.events
    ]


def read_with_warnings(path, **options):
    """Return the documents, and the count of each warning category."""
    warnings = Counter()
    return list(read(path, on_note=lambda category, _: warnings.update([category]), **options)), warnings


def count_utf16_units(text):
    """Return the length of `text` in UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2


def to_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_and_read(documents, format, name):
    """Return the documents as read back with format detection, and the writer's losses."""
    with tempfile.TemporaryDirectory() as directory:
        losses = write(documents, Path(directory, name), format=format).lost
        return list(read(Path(directory, name))), losses


@st.composite
def draw_mutated_json(draw, record):
    """Draw a copy of a JSON value with one value deleted or replaced, biased toward the top levels."""
    keys = list(record) if isinstance(record, dict) else range(len(record) if isinstance(record, list) else 0)
    if not keys or draw(st.integers(0, 9)) == 9:
        return draw(st.sampled_from([None, True, -1, 0, 2, 10**30, 1.5, "", "x", [], {}, [[]], [{}], ["x"]]))
    mutated, key = record.copy(), draw(st.sampled_from(keys))
    if draw(st.integers(0, 9)) == 9:
        del mutated[key]
    else:
        mutated[key] = draw(draw_mutated_json(record[key]))
    return mutated


def assert_documents_or_errors(name, content, formats):
    """Assert that each format gives a document, a located `InputError` or a warning, and nothing else."""
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, name)).write_bytes(content.encode())
        for format in formats:
            errors, on_warning = [], Mock()
            documents = list(read(path, format=format, on_error=errors.append, on_note=on_warning))
            assert documents or errors or on_warning.called or content.strip() == "[]"
            assert all(error.location.startswith(str(path)) for error in errors)
