"""Classifies the errors that the evaluation report lists, for each task."""

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from docevent.event import Event, Task
from docevent.scoring.alignment import AlignedEvent, select_annotated
from docevent.scoring.matching import Match, Outcome, Trigger, compute_outcomes


class LabelledSpan(NamedTuple):
    start: int
    end: int
    label: str
    side: str
    """Either "gold" or "predicted", or "trigger" or "mention" for a span on which both agree."""


class ReportedError(NamedTuple):
    """`gold` and `predicted` are the labels by which the report filters."""

    task: Task
    kind: str
    gold: str | None
    predicted: str | None
    spans: list[LabelledSpan]


def classify_span_errors(
    text: str, errors: Sequence[Outcome], task: Task = "triggers"
) -> Iterator[ReportedError]:
    """Yield `errors`, with each overlapping false negative and false positive as one boundary error."""
    confusion_kind = "Wrong type" if task == "triggers" else "Wrong role"
    yield from (_create_span_error(task, confusion_kind, error) for error in errors if all(error))
    false_negatives = [gold for gold, predicted in errors if gold and not predicted]
    false_positives = [predicted for gold, predicted in errors if predicted and not gold]
    for error in compute_outcomes(text, false_negatives, false_positives, "overlap"):
        kind = "Wrong boundaries" if all(error) else "False negative" if error.gold else "False positive"
        yield _create_span_error(task, kind, error)


def find_task_errors(text: str, alignment: Iterable[AlignedEvent], match: Match) -> Iterator[ReportedError]:
    """Yield the errors in the arguments, realis and clusters of the events whose triggers match."""
    pairs = sorted(filter(all, alignment), key=lambda pair: (pair.gold[0].start, pair.gold[0].end))
    for pair in select_annotated(pairs, attrgetter("arguments")):
        yield from _find_argument_errors(text, pair, match)
    for pair in select_annotated(pairs, attrgetter("realis")):
        yield from _find_realis_errors(pair)
    mentions = select_annotated(pairs, attrgetter("cluster_id"))
    yield from _find_link_errors("Missing link", [(pair.gold[0], pair.predicted[0]) for pair in mentions])
    yield from _find_link_errors("Wrong link", [(pair.predicted[0], pair.gold[0]) for pair in mentions])


def _create_span_error(task: Task, kind: str, error: Outcome) -> ReportedError:
    spans = [
        LabelledSpan(span.start, span.end, span.type, side) for side, span in error._asdict().items() if span
    ]
    return ReportedError(task, kind, *error.types, spans)


def _create_span(event: Event, side: str, label: str | None = None) -> LabelledSpan:
    return LabelledSpan(event.start, event.end, label or event.type, side)


def _find_argument_errors(text: str, pair: AlignedEvent, match: Match) -> Iterator[ReportedError]:
    gold, predicted = (
        {Trigger(span.start, span.end, span.role) for event in events for span in event.arguments or ()}
        for events in pair
    )
    outcomes = compute_outcomes(text, sorted(gold), sorted(predicted), match)
    errors = [outcome for outcome in outcomes if not outcome.is_correct]
    for error in classify_span_errors(text, errors, "arguments"):
        yield error._replace(spans=[*error.spans, _create_span(pair.gold[0], "trigger")])


def _find_realis_errors(pair: AlignedEvent) -> Iterator[ReportedError]:
    gold, predicted = (
        ", ".join(sorted({event.realis for event in events if event.realis})) or "none" for events in pair
    )
    if gold != predicted:
        spans = [_create_span(pair.gold[0], "gold", gold), _create_span(pair.gold[0], "predicted", predicted)]
        yield ReportedError("realis", "Wrong label", gold, predicted, spans)


def _find_link_errors(kind: str, mentions: Iterable[tuple[Event, Event]]) -> Iterator[ReportedError]:
    """Yield the consecutive mentions of a cluster on the first side that the second side doesn't link."""
    antecedents: dict[object, tuple[Event, Event]] = {}
    for event, counterpart in mentions:
        if event.cluster_id is None:
            continue
        if event.cluster_id in antecedents:
            antecedent, antecedent_counterpart = antecedents[event.cluster_id]
            if counterpart.cluster_id is None or counterpart.cluster_id != antecedent_counterpart.cluster_id:
                spans = [_create_span(event, "mention"), _create_span(antecedent, "mention")]
                yield ReportedError("coreference", kind, event.type, antecedent.type, spans)
        antecedents[event.cluster_id] = event, counterpart
