"""MAVEN's protocol: each gold candidate span gets one type or none, and other spans are ignored.

Each document is mapped to a proxy document with one character per candidate, so that the standard scorer
counts every candidate once, even if several candidates have the same span.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import tee
from operator import itemgetter

from docevent.candidates import get_best_event_by_span, get_candidates
from docevent.document import Document, Event, Span
from docevent.scoring.alignment import expand_mentions
from docevent.scoring.matching import ErrorCallback, Outcome, Trigger
from docevent.scoring.pairing import PredictionPairer
from docevent.scoring.results import Comparison, Scores
from docevent.scoring.scorer import compare, score

logger = logging.getLogger("docevent")


def score_candidates(
    gold: Iterable[Document], predicted: Iterable[Document], *, on_mistakes: ErrorCallback | None = None
) -> Scores:
    system = _CandidatePredictions(predicted, "predictions")
    on_proxy_errors = on_mistakes and partial(_forward_errors, on_mistakes)
    return system.finalize_scores(score(*_create_proxy_streams(gold, system), on_mistakes=on_proxy_errors))


def compare_candidates(
    gold: Iterable[Document], first: Iterable[Document], second: Iterable[Document]
) -> Comparison:
    first_system = _CandidatePredictions(first, "first system's predictions")
    second_system = _CandidatePredictions(second, "second system's predictions")
    comparison = compare(*_create_proxy_streams(gold, first_system, second_system))
    return replace(
        comparison,
        first=first_system.finalize_scores(comparison.first),
        second=second_system.finalize_scores(comparison.second),
    )


class _CandidatePredictions:
    """One system's predictions, reduced to the highest-scoring event of each span."""

    def __init__(self, predicted: Iterable[Document], name: str) -> None:
        documents = (
            replace(document, events=document.events and list(get_best_event_by_span(document).values()))
            for document in map(expand_mentions, predicted)
        )
        self._pairer = PredictionPairer(documents, name)
        self._non_candidate_count = 0

    def pop_types(self, gold: Document, spans: list[Span]) -> list[str | None]:
        """Return the predicted type of each of `spans`. Call this once for each gold document, in order."""
        triggers = self._pairer.pop_prediction(gold).triggers
        type_by_span = {(trigger.start, trigger.end): trigger.type for trigger in triggers}
        self._non_candidate_count += len(type_by_span.keys() - spans)
        return [type_by_span.get(span) for span in spans]

    def finalize_scores(self, scores: Scores) -> Scores:
        """Return `scores` with the `missing` and `ignored` counts of the original documents."""
        self._pairer.finish_pairing()
        logger.info(
            f"Scored on candidates. Events of the {self._pairer.name} that match no candidate span: "
            f"{self._non_candidate_count:,}"
        )
        return replace(scores, missing=self._pairer.missing_count, ignored=self._pairer.ignored_count)


def _create_proxy_streams(
    gold: Iterable[Document], *systems: _CandidatePredictions
) -> list[Iterator[Document]]:
    """Return a stream of proxy documents for the gold, followed by one for each system."""

    def create_proxies(document: Document) -> list[Document]:
        spans, gold_types = _label_candidates(document)
        gold_proxy = _create_proxy(document, spans, gold_types)
        if document.events is None:  # the scorer raises the error for unlabelled gold
            gold_proxy = replace(gold_proxy, events=None)
        proxies = [_create_proxy(document, spans, system.pop_types(document, spans)) for system in systems]
        return [gold_proxy, *proxies]

    streams = tee(map(create_proxies, gold), 1 + len(systems))
    return [map(itemgetter(index), stream) for index, stream in enumerate(streams)]


def _label_candidates(gold: Document) -> tuple[list[Span], list[str | None]]:
    """Return each candidate's span and gold type. A candidate is added for any gold event that lacks one."""
    types_by_span: defaultdict[Span, list[str]] = defaultdict(list)
    for event in gold.events or ():
        types_by_span[event.start, event.end].append(event.type)
    candidate_counts = Counter(span for _, span in get_candidates(gold))
    event_counts = Counter({span: len(types) for span, types in types_by_span.items()})
    spans = list((candidate_counts | event_counts).elements())
    return spans, [types_by_span[span].pop() if types_by_span[span] else None for span in spans]


def _create_proxy(gold: Document, spans: list[Span], types: list[str | None]) -> Document:
    events = [Event(index, index + 1, event_type) for index, event_type in enumerate(types) if event_type]
    return Document("x" * len(types), None, events, meta={"gold": gold, "spans": spans}, source=gold.location)


def _forward_errors(callback: ErrorCallback, proxy: Document, errors: list[Outcome]) -> None:
    """Call `callback` with the original gold document, and with `errors` at that document's offsets."""

    def restore_offsets(trigger: Trigger | None) -> Trigger | None:
        if trigger is None:
            return None
        start, end = proxy.meta["spans"][trigger.start]
        return Trigger(start, end, trigger.type)

    callback(proxy.meta["gold"], [Outcome(*map(restore_offsets, error)) for error in errors])
