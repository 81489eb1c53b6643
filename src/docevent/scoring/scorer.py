"""Scores one or two systems in a single pass over the gold documents."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, get_args

from docevent.document import Document
from docevent.errors import InputError, SettingError, suggest_name
from docevent.event import Task
from docevent.scoring.alignment import expand_mentions
from docevent.scoring.matching import (
    ErrorCallback,
    Match,
    Trigger,
    compute_outcomes,
    get_triggers,
    iter_chunks,
    match_spans,
    strip_types,
)
from docevent.scoring.pairing import PredictionPairer
from docevent.scoring.resampling import (
    CountsHistogram,
    compute_difference_interval,
    compute_f1_interval,
    compute_p_value,
)
from docevent.scoring.results import Average, Comparison, Confusion, Counts, Difference, Interval, Scores
from docevent.scoring.tasks import TaskScorer

logger = logging.getLogger("docevent")

DEFAULT_RESAMPLES = 1000

_ConfusionMatrix = Counter[tuple[str | None, str | None]]
"""The frequency of each `Outcome.types` pair."""


def score(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    match: Match = "exact",
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
    on_mistakes: ErrorCallback | None = None,
) -> Scores:
    """Score one system, pairing documents by id, or else by position. `resamples=0` skips the interval."""
    (scores,), _ = _score_systems(gold, {"predictions": predicted}, match, resamples, seed, on_mistakes)
    return scores


def compare(
    gold: Iterable[Document],
    first: Iterable[Document],
    second: Iterable[Document],
    *,
    match: Match = "exact",
    resamples: int = DEFAULT_RESAMPLES,
    seed: int = 0,
) -> Comparison:
    """Score two systems, and test the significance of their F1 difference with a paired permutation test."""
    systems = {"first system's predictions": first, "second system's predictions": second}
    (first_scores, second_scores), histograms = _score_systems(gold, systems, match, resamples, seed)
    differences: dict[str, Difference] = {
        task: Difference(
            scores.f1 - second_scores.task_scores[task].f1,
            compute_difference_interval(histograms[task], resamples, seed),
            compute_p_value(histograms[task], resamples, seed),
        )
        for task, scores in first_scores.task_scores.items()
        if task in second_scores.task_scores
    }
    return Comparison(
        first_scores,
        second_scores,
        compute_difference_interval(histograms["triggers"], resamples, seed),
        compute_p_value(histograms["triggers"], resamples, seed),
        **differences,
    )


class _ScoreAccumulator:
    """The running trigger counts of one system."""

    def __init__(self, pairer: PredictionPairer, match: Match, on_errors: ErrorCallback | None) -> None:
        self._pairer = pairer
        self._match = match
        self._on_errors = on_errors
        self._confusion_matrix: _ConfusionMatrix = Counter()
        self.identification = Counts()

    def add_document(self, document: Document, predicted: Sequence[Trigger]) -> Counts:
        """Score `predicted` against the gold `document`, and return the classification counts."""
        gold = get_triggers(document)
        correct_count, errors = 0, []
        for gold_chunk, predicted_chunk in iter_chunks(gold, predicted):
            gold_spans, predicted_spans = strip_types(gold_chunk), strip_types(predicted_chunk)
            span_pairs = match_spans(document.text, gold_spans, predicted_spans, self._match)
            self.identification += Counts(len(span_pairs), len(predicted_spans), len(gold_spans))
            outcomes = compute_outcomes(document.text, gold_chunk, predicted_chunk, self._match)
            self._confusion_matrix.update(outcome.types for outcome in outcomes)
            chunk_errors = [outcome for outcome in outcomes if not outcome.is_correct]
            correct_count += len(outcomes) - len(chunk_errors)
            if self._on_errors:
                errors += chunk_errors
        if errors and self._on_errors:
            self._on_errors(document, errors)
        return Counts(correct_count, len(predicted), len(gold))

    def compute_scores(
        self, document_count: int, interval: Interval | None, task_scores: Mapping[str, Any]
    ) -> Scores:
        self._pairer.finish_pairing()
        counts_by_type = _count_by_type(self._confusion_matrix)
        _warn_if_types_disjoint(counts_by_type, self._pairer.name)
        confusions = [
            Confusion(gold_type, predicted_type, count)
            for (gold_type, predicted_type), count in self._confusion_matrix.items()
            if gold_type != predicted_type
        ]
        confusions.sort(key=lambda error: (-error.count, error.gold or "", error.predicted or ""))
        type_counts = list(counts_by_type.values()) or [Counts()]
        return Scores(
            match=self._match,
            documents=document_count,
            missing=self._pairer.missing_count,
            ignored=self._pairer.ignored_count,
            classification=sum(type_counts, Counts()),
            identification=self.identification,
            macro=Average(
                precision=fmean(counts.precision for counts in type_counts),
                recall=fmean(counts.recall for counts in type_counts),
                f1=fmean(counts.f1 for counts in type_counts),
            ),
            interval=interval,
            types=counts_by_type,
            confusions=confusions,
            **task_scores,
        )


def _score_systems(
    gold: Iterable[Document],
    systems: Mapping[str, Iterable[Document]],
    match: Match,
    resamples: int,
    seed: int,
    on_errors: ErrorCallback | None = None,
) -> tuple[list[Scores], dict[Task, CountsHistogram]]:
    _check_options(match, resamples, seed)
    pairers = [PredictionPairer(predicted, name) for name, predicted in systems.items()]
    accumulators = [_ScoreAccumulator(pairer, match, on_errors) for pairer in pairers]
    task_scorer = TaskScorer(len(systems), match)
    histogram: CountsHistogram = Counter()
    first_source, document_count, has_events = None, 0, False
    for document in map(expand_mentions, gold):
        document_count += 1
        if document.events is None:
            raise InputError(
                "this gold document is unlabelled. Use annotated documents, "
                'with "events": [] for a document that has no events.',
                document.location or f"document number {document_count}",
            )
        first_source, has_events = first_source or document.source, has_events or bool(document.events)
        predictions = [pairer.pop_prediction(document) for pairer in pairers]
        task_scorer.add_document(document, predictions)
        if not document.has_partial_triggers:
            system_counts = tuple(
                accumulator.add_document(document, prediction.triggers)
                for accumulator, prediction in zip(accumulators, predictions, strict=True)
            )
            histogram[system_counts] += 1
    if not document_count:
        raise InputError("the gold contains no documents. Check its path, and the ids that select from it.")
    if not has_events:
        raise InputError(
            "no gold document has an event, so there is nothing to score. Use an annotated corpus.",
            first_source,
        )
    scores = [
        accumulator.compute_scores(
            document_count,
            compute_f1_interval(histogram, index, resamples, seed),
            task_scorer.compute_scores(index, resamples, seed),
        )
        for index, accumulator in enumerate(accumulators)
    ]
    return scores, task_scorer.histograms | {"triggers": histogram}


def _check_options(match: str, resamples: int, seed: int) -> None:
    if match not in get_args(Match):
        raise SettingError(f"unknown `match` value {match!r}. {suggest_name(str(match), get_args(Match))}")
    for name, value in (("resamples", resamples), ("seed", seed)):
        if value < 0:
            raise SettingError(f"`{name}` must be non-negative, but is {value}.")


def _count_by_type(confusion_matrix: _ConfusionMatrix) -> dict[str, Counts]:
    counts_by_type: dict[str, Counts] = defaultdict(Counts)
    for (gold_type, predicted_type), count in confusion_matrix.items():
        if gold_type is not None:
            correct_count = count if gold_type == predicted_type else 0
            counts_by_type[gold_type] += Counts(correct=correct_count, gold=count)
        if predicted_type is not None:
            counts_by_type[predicted_type] += Counts(predicted=count)
    return dict(sorted(counts_by_type.items()))


def _warn_if_types_disjoint(counts_by_type: Mapping[str, Counts], name: str) -> None:
    gold_types = [event_type for event_type, counts in counts_by_type.items() if counts.gold]
    predicted_types = [event_type for event_type, counts in counts_by_type.items() if counts.predicted]
    if predicted_types and set(gold_types).isdisjoint(predicted_types):
        logger.warning(
            f"The {name} share no type with the gold: {predicted_types[:6]} versus {gold_types[:6]}. "
            "Classification scores are 0 until the type names match; identification ignores types."
        )
