"""MAVEN's candidate spans, shared by its submission writer and its scorer."""

from docevent.document import Document, Event, Span
from docevent.errors import InputError


def get_candidates(document: Document) -> list[tuple[object, Span]]:
    """Return the id and the span of each entry in `meta["candidates"]`."""
    try:
        return [
            (candidate["id"], (int(candidate["start"]), int(candidate["end"])))
            for candidate in document.meta["candidates"]
        ]
    except KeyError, TypeError, ValueError, OverflowError:
        raise InputError(
            "has no 'candidates' list whose entries have an id, a start and an end. Use MAVEN's files, "
            "or JSONL that docevent converted from them.",
            document.location,
        ) from None


def get_best_event_by_span(document: Document) -> dict[Span, Event]:
    """Return the highest-scoring event of each span. Ties resolve to the first event."""
    ranked_events = sorted(document.events or (), key=lambda event: -(event.score or 0))
    return {(event.start, event.end): event for event in reversed(ranked_events)}
