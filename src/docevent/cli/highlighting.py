"""Documents with highlighted triggers, for a terminal."""

import zlib
from collections import Counter
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from docevent.cli.terminal import sanitize_text
from docevent.document import Document, Event

_TYPE_COLOURS = "red", "green", "yellow", "blue", "magenta", "cyan"


def print_documents(documents: Iterable[Document], console: Console, *, explain: bool = False) -> None:
    """Print each document's text with its triggers, types and scores, followed by the event details."""
    for document in documents:
        console.print(_format_heading(document), soft_wrap=True)
        console.print(_highlight_triggers(document), end="\n\n", soft_wrap=True)
        if details := list(filter(None, map(_format_details, document.events or ()))):
            console.print(Text("\n").join(details), end="\n\n", soft_wrap=True)
        for event in document.events or ():
            if explain and "context" in event.meta:
                console.print(_format_explanation(event), end="\n\n")


def _format_heading(document: Document) -> Text:
    type_counts = Counter(event.type for event in document.events or ())
    summary = ", ".join(f"{count} {event_type}" for event_type, count in type_counts.most_common())
    name = document.source if document.id is None else document.id
    return Text(sanitize_text(f"{name}: {summary or 'no events'}"), style="bold")


def _highlight_triggers(document: Document) -> Text:
    """Overlapping triggers, which `keep_triggers` preserves, get nested brackets."""
    markers = []
    for index, event in enumerate(sorted(document.events or (), key=lambda event: -event.end)):
        markers += [(event.start, True, index, event), (event.end, False, -index, event)]
    text, offset, open_styles = Text(), 0, list[str]()
    for marker_offset, is_start, _, event in sorted(markers):
        text.append(
            sanitize_text(document.text[offset:marker_offset]), open_styles[-1] if open_styles else ""
        )
        offset, colour = marker_offset, _get_colour(event)
        text.append("[" if is_start else "]", f"bold {colour}")
        if is_start:
            open_styles.append(f"bold {colour}")
        else:
            open_styles.remove(f"bold {colour}")
            score = "" if event.score is None else f" {event.score:.2f}"
            text.append(f"({sanitize_text(event.type)}{score})", colour)
    return text.append(sanitize_text(document.text[offset:]).rstrip())


def _format_details(event: Event) -> Text | None:
    """Return the event's realis, cluster, arguments and mentions, or None if it has none."""
    labels = [event.realis] if event.realis else []
    if event.cluster_id is not None:
        labels.append(f"cluster {event.cluster_id}")
    lines = [
        f"{argument.role}: {argument.text}" + ("" if argument.value is None else f" ({argument.value})")
        for argument in event.arguments or ()
    ]
    if event.mentions and len(event.mentions) > 1:
        lines.append(f"Mentions: {', '.join(mention.text for mention in event.mentions)}")
    if not labels and not lines:
        return None
    return Text.assemble(
        (_format_line(f"[{event.text}]({event.type})"), f"bold {_get_colour(event)}"),
        f" {_format_line(', '.join(labels))}" if labels else "",
        *(f"\n  {_format_line(line)}" for line in lines),
    )


def _format_explanation(event: Event) -> Text:
    from docevent.rendering import describe_explanation

    sentences = [sentence["text"] for sentence in event.meta["context"]]
    summary = "was encoded with this context:" if sentences else "was encoded without context sentences."
    heading = f"[{' '.join(event.text.split())}]({event.type}) at {event.start} {summary}"
    lines = [f"\n  {_format_line(line)}" for line in sentences + describe_explanation(event.meta)]
    return Text.assemble((sanitize_text(heading), "bold"), *lines)


def _format_line(text: str) -> str:
    return sanitize_text(" ".join(text.split()))


def _get_colour(event: Event) -> str:
    return _TYPE_COLOURS[zlib.crc32(event.type.encode(errors="replace")) % len(_TYPE_COLOURS)]
