"""Coreference scores: MUC, B-cubed, CEAF-e and link F1.

As in the CoNLL reference scorer (Pradhan et al., 2014), mentions that occur on only one side are neither
added nor removed, and numerators and denominators are summed over documents. Singletons are included.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from math import comb
from operator import attrgetter

from docevent.document import Document
from docevent.event import Event
from docevent.scoring.alignment import AlignedEvent, select_annotated
from docevent.scoring.assignment import compute_max_assignment_weight
from docevent.scoring.results import ClusterMetrics, CoreferenceScores, Counts, Interval, Rates

_ClusterKeys = Sequence[Hashable | None]
"""The cluster of each aligned mention on one side, or None if that side lacks the mention."""


class CoreferenceAccumulator:
    """The running coreference totals of one system, and of the same-type baseline on its mentions."""

    def __init__(self) -> None:
        self._system, self._baseline = _ClusterTotals(), _ClusterTotals()

    def add_document(self, document: Document, alignment: Sequence[AlignedEvent]) -> Counts:
        """Return the document's MUC counts."""
        mentions = select_annotated(alignment, attrgetter("cluster_id"))
        gold = [_get_cluster_key(mention.gold) for mention in mentions]
        self._baseline.add_clusters(gold, [events[0].type if events else None for _, events in mentions])
        return self._system.add_clusters(gold, [_get_cluster_key(mention.predicted) for mention in mentions])

    def compute_scores(self, document_count: int, interval: Interval | None) -> CoreferenceScores:
        metrics = self._system.compute_metrics()
        return CoreferenceScores(
            metrics.muc,
            metrics.b_cubed,
            metrics.ceaf_e,
            metrics.links,
            documents=document_count,
            interval=interval,
            baseline=self._baseline.compute_metrics(),
        )


class _ClusterTotals:
    def __init__(self) -> None:
        self._muc = self._links = self._mentions = self._clusters = Counts()
        self._b_cubed_precision = self._b_cubed_recall = self._ceaf_similarity = 0.0

    def add_clusters(self, gold: _ClusterKeys, predicted: _ClusterKeys) -> Counts:
        """Add one document, and return its MUC counts."""
        gold_sizes, predicted_sizes = (
            Counter(key for key in keys if key is not None) for keys in (gold, predicted)
        )
        overlaps = Counter(keys for keys in zip(gold, predicted, strict=True) if None not in keys)
        similarities: dict[Hashable, dict[Hashable, float]] = defaultdict(dict)
        for (gold_key, predicted_key), overlap in overlaps.items():
            gold_size, predicted_size = gold_sizes[gold_key], predicted_sizes[predicted_key]
            self._b_cubed_precision += overlap**2 / predicted_size
            self._b_cubed_recall += overlap**2 / gold_size
            similarities[gold_key][predicted_key] = 2 * overlap / (gold_size + predicted_size)
        self._ceaf_similarity += compute_max_assignment_weight(list(similarities.values()))
        partitions = overlaps.values(), predicted_sizes.values(), gold_sizes.values()
        self._mentions += Counts(*map(sum, partitions))
        self._clusters += Counts(*map(len, partitions))
        self._links += Counts(*map(_count_pairs, partitions))
        muc = Counts(*(sum(sizes) - len(sizes) for sizes in partitions))
        self._muc += muc
        return muc

    def compute_metrics(self) -> ClusterMetrics:
        return ClusterMetrics(
            muc=self._muc,
            b_cubed=_compute_rates(self._b_cubed_precision, self._b_cubed_recall, self._mentions),
            ceaf_e=_compute_rates(self._ceaf_similarity, self._ceaf_similarity, self._clusters),
            links=self._links,
        )


def _get_cluster_key(events: Sequence[Event]) -> Hashable | None:
    """A mention without a `cluster_id` is a singleton."""
    if not events:
        return None
    return next((event.cluster_id for event in events if event.cluster_id is not None), object())


def _count_pairs(cluster_sizes: Iterable[int]) -> int:
    return sum(comb(size, 2) for size in cluster_sizes)


def _compute_rates(precision_numerator: float, recall_numerator: float, denominators: Counts) -> Rates:
    precision = precision_numerator / max(denominators.predicted, 1)
    recall = recall_numerator / max(denominators.gold, 1)
    return Rates(precision, recall, 2 * precision * recall / (precision + recall or 1))
