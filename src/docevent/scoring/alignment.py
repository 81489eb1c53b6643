"""The alignment of a document's gold and predicted events, shared by the tasks that follow triggers."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from docevent.document import Document
from docevent.event import Event
from docevent.scoring.matching import Match, Trigger, get_trigger, match_within_types


class AlignedEvent(NamedTuple):
    """The gold and predicted events of matching triggers. One side is empty for an unmatched trigger.

    A side has several events if its span and type occur more than once.
    """

    gold: Sequence[Event]
    predicted: Sequence[Event]


def align_events(gold: Document, predicted: Iterable[Event], match: Match) -> list[AlignedEvent]:
    """Pair events by span and type. Unmatched predictions are dropped if the gold has partial triggers."""
    gold_groups, predicted_groups = _group_by_trigger(gold.events or ()), _group_by_trigger(predicted)
    pairs = match_within_types(gold.text, gold_groups, predicted_groups, match)
    alignment = [AlignedEvent(gold_groups.pop(pair[0]), predicted_groups.pop(pair[1])) for pair in pairs]
    alignment += [AlignedEvent(events, ()) for events in gold_groups.values()]
    if not gold.has_partial_triggers:
        alignment += [AlignedEvent((), events) for events in predicted_groups.values()]
    return alignment


def select_annotated(
    alignment: Iterable[AlignedEvent], get_label: Callable[[Event], object]
) -> list[AlignedEvent]:
    """Drop the gold events for which `get_label` returns None, and the predictions that match them."""
    return [
        aligned
        for aligned in alignment
        if not aligned.gold or any(get_label(event) is not None for event in aligned.gold)
    ]


def expand_mentions(document: Document) -> Document:
    """Replace each merged event with one event per mention."""
    if not any(event.mentions for event in document.events or ()):
        return document
    return replace(document, events=list(_iter_mentions(document.events or ())))


def _iter_mentions(events: Iterable[Event]) -> Iterator[Event]:
    for event in events:
        spans = [(mention.start, mention.end) for mention in event.mentions or ()]
        for start, end in dict.fromkeys([(event.start, event.end), *spans]):
            yield replace(event, start=start, end=end, text="", mentions=None)


def _group_by_trigger(events: Iterable[Event]) -> dict[Trigger, list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[get_trigger(event)].append(event)
    return groups
