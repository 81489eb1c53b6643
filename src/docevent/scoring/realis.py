"""Realis scores: micro F1 over (trigger, type, label)."""

from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter

from docevent.document import Document
from docevent.scoring.alignment import AlignedEvent, select_annotated
from docevent.scoring.results import Counts, Interval, RealisScores


class RealisAccumulator:
    """The running realis counts of one system."""

    def __init__(self) -> None:
        self._counts_by_label: dict[str, Counts] = defaultdict(Counts)

    def add_document(self, document: Document, alignment: Sequence[AlignedEvent]) -> Counts:
        total = Counts()
        for aligned in select_annotated(alignment, attrgetter("realis")):
            gold, predicted = ({event.realis for event in events if event.realis} for events in aligned)
            for label in gold | predicted:
                is_predicted, is_gold = label in predicted, label in gold
                counts = Counts(int(is_predicted and is_gold), int(is_predicted), int(is_gold))
                self._counts_by_label[label] += counts
                total += counts
        return total

    def compute_scores(self, document_count: int, interval: Interval | None) -> RealisScores:
        return RealisScores(
            documents=document_count,
            interval=interval,
            classification=sum(self._counts_by_label.values(), Counts()),
            labels=dict(sorted(self._counts_by_label.items())),
        )
