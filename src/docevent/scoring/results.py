"""The scorer's result types. Precision, recall and F1 are in [0, 1], and 0 if their denominator is 0."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any

from docevent.event import TASKS, Task
from docevent.scoring.matching import Match

Interval = tuple[float, float]
"""The bounds of a 95% percentile bootstrap interval."""


@dataclass(frozen=True, slots=True)
class Counts:
    """The numbers of true positive, predicted and gold items."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)

    def __add__(self, other: Counts) -> Counts:
        return Counts(self.correct + other.correct, self.predicted + other.predicted, self.gold + other.gold)

    def to_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, **asdict(self)}


@dataclass(frozen=True, slots=True)
class Rates:
    """Precision, recall and F1 of a metric that has no integer counts."""

    precision: float
    recall: float
    f1: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Average(Rates):
    """The unweighted mean of each metric over the types in the gold or the predictions."""


@dataclass(frozen=True, slots=True)
class Confusion:
    """An error category. `predicted` is None for false negatives, and `gold` for false positives."""

    gold: str | None
    predicted: str | None
    count: int


@dataclass(frozen=True, slots=True)
class ArgumentScores:
    """TextEE's four metrics. The headline `f1`, `interval`, `cross_sentence` and `roles` are for AC+.

    `identification` (AI) compares the event type and the argument's span, and `classification` (AC) also the
    role. `attached_identification` (AI+) and `attached_classification` (AC+) also compare the trigger's span.
    `cross_sentence` covers the arguments outside their trigger's sentence.
    """

    documents: int
    interval: Interval | None
    attached_classification: Counts
    attached_identification: Counts
    classification: Counts
    identification: Counts
    cross_sentence: Counts
    roles: Mapping[str, Counts] = field(hash=False)

    @property
    def headline(self) -> Counts:
        return self.attached_classification

    @property
    def f1(self) -> float:
        return self.headline.f1


@dataclass(frozen=True, slots=True)
class RealisScores:
    """Micro F1 over (trigger, type, label), which equals accuracy with gold triggers."""

    documents: int
    interval: Interval | None
    classification: Counts
    labels: Mapping[str, Counts] = field(hash=False)

    @property
    def headline(self) -> Counts:
        return self.classification

    @property
    def f1(self) -> float:
        return self.headline.f1


@dataclass(frozen=True, slots=True)
class ClusterMetrics:
    """`links` counts pairs of coreferent mentions. The headline `f1` is MUC's."""

    muc: Counts
    b_cubed: Rates
    ceaf_e: Rates
    links: Counts

    @property
    def headline(self) -> Counts:
        return self.muc

    @property
    def f1(self) -> float:
        return self.headline.f1


@dataclass(frozen=True, slots=True)
class CoreferenceScores(ClusterMetrics):
    """`interval` is for MUC F1. `baseline` merges a document's predicted mentions of each type."""

    documents: int
    interval: Interval | None
    baseline: ClusterMetrics


TaskScores = ArgumentScores | RealisScores | CoreferenceScores


@dataclass(frozen=True, slots=True)
class Scores:
    """The metrics of one system.

    Classification compares spans and types, identification only spans. `interval` is for classification F1,
    and is None without resamples or with a single document. `confusions` is sorted by descending count.
    `documents` counts the gold documents, `missing` those without a prediction, and `ignored` the predictions
    without a gold document.

    `arguments`, `realis` and `coreference` are None unless both the gold and the predictions annotate the
    task. Gold documents with partial triggers don't count for the trigger metrics. `gold_triggers` is true if
    the gold triggers were input to the system.
    """

    match: Match
    documents: int
    missing: int
    ignored: int
    classification: Counts
    identification: Counts
    macro: Average
    interval: Interval | None
    types: Mapping[str, Counts] = field(hash=False)
    confusions: Sequence[Confusion] = field(hash=False)
    arguments: ArgumentScores | None = None
    realis: RealisScores | None = None
    coreference: CoreferenceScores | None = None
    gold_triggers: bool = False

    @property
    def has_trigger_scores(self) -> bool:
        return self.classification.gold > 0 and not self.gold_triggers

    @property
    def task_scores(self) -> dict[Task, TaskScores]:
        """The scores that aren't None, for the tasks other than triggers."""
        return {task: scores for task in TASKS[1:] if (scores := getattr(self, task))}

    @property
    def headline_scores(self) -> dict[Task, float]:
        """The headline F1 of each scored task."""
        triggers: dict[Task, float] = {"triggers": self.classification.f1} if self.has_trigger_scores else {}
        return triggers | {task: scores.f1 for task, scores in self.task_scores.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "match": self.match,
            "documents": self.documents,
            "missing": self.missing,
            "ignored": self.ignored,
            "classification": self.classification.to_dict(),
            "identification": self.identification.to_dict(),
            "macro": asdict(self.macro),
            "interval": self.interval and list(self.interval),
            "types": {name: counts.to_dict() for name, counts in self.types.items()},
            "confusions": [asdict(confusion) for confusion in self.confusions],
            **({"gold_triggers": True} if self.gold_triggers else {}),
            **{
                task: {"f1": scores.f1, **_serialize_value(scores)}
                for task, scores in self.task_scores.items()
            },
        }


@dataclass(frozen=True, slots=True)
class Difference:
    """The first system's headline F1 minus the second's, with its paired interval and two-sided p-value."""

    difference: float
    interval: Interval | None
    p_value: float | None


@dataclass(frozen=True, slots=True)
class Comparison:
    """Two systems on the same documents. `interval` and the two-sided `p_value` are for `difference`.

    `arguments`, `realis` and `coreference` are None unless the task is scored for both systems.
    """

    first: Scores
    second: Scores
    interval: Interval | None
    p_value: float | None
    arguments: Difference | None = None
    realis: Difference | None = None
    coreference: Difference | None = None

    @property
    def task_differences(self) -> dict[Task, Difference]:
        """The differences that aren't None, for the tasks other than triggers."""
        return {task: difference for task in TASKS[1:] if (difference := getattr(self, task))}

    @property
    def difference(self) -> float:
        """Classification F1 of the first system minus that of the second."""
        return self.first.classification.f1 - self.second.classification.f1

    def to_dict(self) -> dict[str, Any]:
        return {
            "difference": self.difference,
            "interval": self.interval and list(self.interval),
            "p_value": self.p_value,
            **_serialize_value(self.task_differences),
            "first": self.first.to_dict(),
            "second": self.second.to_dict(),
        }


def _serialize_value(value: Any) -> Any:
    """Convert nested result types to JSON values."""
    if isinstance(value, Counts):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {key: _serialize_value(item) for key, item in value.items()}
    if is_dataclass(value):
        return {
            attribute.name: _serialize_value(getattr(value, attribute.name)) for attribute in fields(value)
        }
    return list(value) if isinstance(value, tuple) else value
