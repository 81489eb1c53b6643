"""One-to-one matching between the gold and the predicted triggers of a document."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from heapq import heappop, heappush, merge
from itertools import repeat
from typing import Literal, NamedTuple

from docevent.document import Document, Event, Span, deduplicate_events
from docevent.segmentation import find_head_word

Match = Literal["exact", "overlap", "head"]

_MIN_CHUNK_SIZE = 500
"""The number of triggers to match at a time. Larger chunks add cache misses and garbage collection."""


class Trigger(NamedTuple):
    """The fields of an event that are scored."""

    start: int
    end: int
    type: str = ""


class Outcome(NamedTuple):
    """A matched pair, a false negative (`predicted` is None) or a false positive (`gold` is None)."""

    gold: Trigger | None
    predicted: Trigger | None

    @property
    def types(self) -> tuple[str | None, str | None]:
        return self.gold.type if self.gold else None, self.predicted.type if self.predicted else None

    @property
    def is_correct(self) -> bool:
        gold_type, predicted_type = self.types
        return gold_type == predicted_type


ErrorCallback = Callable[[Document, list[Outcome]], None]
"""Receives a gold document and its false negatives, false positives and type confusions, if it has any."""

TriggerPair = tuple[Trigger, Trigger]
"""A gold trigger and the predicted trigger that matches it."""

TriggerLists = tuple[list[Trigger], list[Trigger]]
"""Gold triggers at index 0 and predicted triggers at index 1."""


def get_trigger(event: Event) -> Trigger:
    return Trigger(event.start, event.end, event.type)


def get_triggers(document: Document) -> list[Trigger]:
    """Return the distinct triggers in input order, which is faster to sort and traverse than set order."""
    return list(map(get_trigger, deduplicate_events(document.events or ())))


def strip_types(triggers: Iterable[Trigger]) -> list[Trigger]:
    """Return one untyped trigger for each distinct span."""
    return list(dict.fromkeys(Trigger(trigger.start, trigger.end) for trigger in triggers))


def iter_chunks(gold: Iterable[Trigger], predicted: Iterable[Trigger]) -> Iterator[TriggerLists]:
    """Yield chunks that can be matched independently.

    Matching triggers always overlap, so the chunks are split only at offsets that no trigger covers.
    """
    chunk: TriggerLists = [], []
    max_end = chunk_size = 0
    for trigger, side in merge(zip(sorted(gold), repeat(0)), zip(sorted(predicted), repeat(1))):
        if chunk_size >= _MIN_CHUNK_SIZE and trigger.start >= max_end:
            yield chunk
            chunk, chunk_size = ([], []), 0
        chunk[side].append(trigger)
        max_end, chunk_size = max(max_end, trigger.end), chunk_size + 1
    yield chunk


def compute_outcomes(
    text: str, gold: Collection[Trigger], predicted: Collection[Trigger], match: Match
) -> list[Outcome]:
    """Match as many triggers as possible within each type, then the remainder across types."""
    pairs = match_within_types(text, gold, predicted, match)
    pairs += match_spans(text, *_find_unmatched(gold, predicted, pairs), match)
    false_negatives, false_positives = _find_unmatched(gold, predicted, pairs)
    return [
        *map(Outcome._make, pairs),
        *(Outcome(trigger, None) for trigger in false_negatives),
        *(Outcome(None, trigger) for trigger in false_positives),
    ]


def match_within_types(
    text: str, gold: Iterable[Trigger], predicted: Iterable[Trigger], match: Match
) -> list[TriggerPair]:
    return [pair for group in _group_by_type(gold, predicted) for pair in match_spans(text, *group, match)]


def match_spans(
    text: str, gold: Collection[Trigger], predicted: Collection[Trigger], match: Match
) -> list[TriggerPair]:
    """Return a maximum matching that ignores types and is invariant to the order of the triggers."""
    if not gold or not predicted:
        return []
    if match == "overlap":
        return list(_match_by_overlap(gold, predicted))
    if match == "head":
        return list(_match_by_key(gold, predicted, lambda span: find_head_word(text, span.start, span.end)))
    return list(_match_by_key(gold, predicted, lambda span: span[:2]))


def _match_by_key(
    gold: Iterable[Trigger], predicted: Iterable[Trigger], get_key: Callable[[Trigger], Span]
) -> Iterator[TriggerPair]:
    """Pair triggers that have equal keys, with a sort-merge join that uses each trigger at most once."""
    predicted_entries = iter(sorted((get_key(trigger), trigger) for trigger in predicted))
    predicted_entry = next(predicted_entries, None)
    for gold_key, gold_trigger in sorted((get_key(trigger), trigger) for trigger in gold):
        while predicted_entry and predicted_entry[0] < gold_key:
            predicted_entry = next(predicted_entries, None)
        if predicted_entry and predicted_entry[0] == gold_key:
            yield gold_trigger, predicted_entry[1]
            predicted_entry = next(predicted_entries, None)


def _match_by_overlap(gold: Iterable[Trigger], predicted: Iterable[Trigger]) -> Iterator[TriggerPair]:
    """Pair overlapping triggers with a sweep line.

    A trigger that is unmatched at its end offset is paired with the active trigger of the opposite side that
    ends first. That is optimal: any other trigger that overlaps it also overlaps those that end later.
    """
    # At equal offsets ends sort before starts, so adjacent triggers don't overlap.
    endpoints = sorted(
        (offset, is_start, side, trigger)
        for side, triggers in enumerate((gold, predicted))
        for trigger in triggers
        for offset, is_start in ((trigger.start, True), (trigger.end, False))
    )
    unmatched_heaps: tuple[list[tuple[int, Trigger]], ...] = ([], [])
    for _, is_start, side, trigger in endpoints:
        heap, opposite_heap = unmatched_heaps[side], unmatched_heaps[1 - side]
        if is_start:
            heappush(heap, (trigger.end, trigger))
        # The heap and the endpoints have the same order, so an unmatched trigger is at the top.
        elif heap and heap[0][1] == trigger:
            heappop(heap)
            if opposite_heap:
                _, opposite_trigger = heappop(opposite_heap)
                yield (opposite_trigger, trigger) if side else (trigger, opposite_trigger)


def _group_by_type(gold: Iterable[Trigger], predicted: Iterable[Trigger]) -> Iterable[TriggerLists]:
    groups: dict[str, TriggerLists] = defaultdict(lambda: ([], []))
    for side, triggers in enumerate((gold, predicted)):
        for trigger in triggers:
            groups[trigger.type][side].append(trigger)
    return groups.values()


def _find_unmatched(
    gold: Iterable[Trigger], predicted: Iterable[Trigger], pairs: list[TriggerPair]
) -> TriggerLists:
    matched_gold, matched_predicted = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    return (
        [trigger for trigger in gold if trigger not in matched_gold],
        [trigger for trigger in predicted if trigger not in matched_predicted],
    )
