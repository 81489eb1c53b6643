"""Argument scores, with the definitions of TextEE (Huang et al., 2024)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter

from docevent.document import Document, Span
from docevent.event import Argument, Event
from docevent.scoring.alignment import AlignedEvent, select_annotated
from docevent.scoring.matching import Match, Trigger, match_spans, match_within_types, strip_types
from docevent.scoring.results import ArgumentScores, Counts, Interval
from docevent.segmentation import find_overlapping, split_sentences


class ArgumentAccumulator:
    """The running argument counts of one system. An argument is matched as a `Trigger` typed by its role."""

    def __init__(self, match: Match) -> None:
        self._match = match
        self._identification = self._classification = self._attached_identification = Counts()
        self._cross_sentence = Counts()
        self._counts_by_role: dict[str, Counts] = defaultdict(Counts)

    def add_document(self, document: Document, alignment: Sequence[AlignedEvent]) -> Counts:
        """Return the document's AC+ counts."""
        sentences = split_sentences(document)
        arguments_by_type: dict[str, tuple[set[Trigger], set[Trigger]]] = defaultdict(lambda: (set(), set()))
        total = Counts()
        for aligned in select_annotated(alignment, attrgetter("arguments")):
            gold, predicted = _collect_arguments(aligned.gold), _collect_arguments(aligned.predicted)
            if not gold and not predicted:
                continue
            event = (aligned.gold or aligned.predicted)[0]
            arguments_by_type[event.type][0].update(gold)
            arguments_by_type[event.type][1].update(predicted)
            self._attached_identification += self._count_spans(document.text, gold, predicted)
            total += self._add_event(document.text, gold, predicted, find_sentence_span(sentences, event))
        for gold, predicted in arguments_by_type.values():
            self._identification += self._count_spans(document.text, gold, predicted)
            pairs = match_within_types(document.text, gold, predicted, self._match)
            self._classification += Counts(len(pairs), len(predicted), len(gold))
        return total

    def compute_scores(self, document_count: int, interval: Interval | None) -> ArgumentScores:
        return ArgumentScores(
            documents=document_count,
            interval=interval,
            attached_classification=sum(self._counts_by_role.values(), Counts()),
            attached_identification=self._attached_identification,
            classification=self._classification,
            identification=self._identification,
            cross_sentence=self._cross_sentence,
            roles=dict(sorted(self._counts_by_role.items())),
        )

    def _add_event(self, text: str, gold: set[Trigger], predicted: set[Trigger], sentence: Span) -> Counts:
        """The gold span of a matched pair determines whether the pair lies outside `sentence`."""
        matches = dict(match_within_types(text, gold, predicted, self._match))
        outcomes = [
            (argument, Counts(1, 1, 1) if argument in matches else Counts(gold=1)) for argument in gold
        ]
        outcomes += [(argument, Counts(predicted=1)) for argument in predicted.difference(matches.values())]
        for argument, counts in outcomes:
            self._counts_by_role[argument.type] += counts
            if is_outside(argument, sentence):
                self._cross_sentence += counts
        return Counts(len(matches), len(predicted), len(gold))

    def _count_spans(self, text: str, gold: set[Trigger], predicted: set[Trigger]) -> Counts:
        gold_spans, predicted_spans = strip_types(gold), strip_types(predicted)
        pairs = match_spans(text, gold_spans, predicted_spans, self._match)
        return Counts(len(pairs), len(predicted_spans), len(gold_spans))


def _collect_arguments(events: Iterable[Event]) -> set[Trigger]:
    return {
        Trigger(argument.start, argument.end, argument.role)
        for event in events
        for argument in event.arguments or ()
    }


def find_sentence_span(sentences: list[Span], event: Event) -> Span:
    """Return the span of the sentences that the trigger overlaps."""
    overlapping = sentences[find_overlapping(sentences, event.start, event.end)]
    return (overlapping[0][0], overlapping[-1][1]) if overlapping else (event.start, event.end)


def is_outside(argument: Argument | Trigger, span: Span) -> bool:
    return argument.end <= span[0] or argument.start >= span[1]
