"""Scores a model in training on its dev documents."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from docevent.document import PARTIAL_TRIGGERS_KEY, Document
from docevent.event import Event
from docevent.pipeline.runtime import Runtime
from docevent.scoring import Match, Scores, score
from docevent.training.log_level import suppress_warnings
from docevent.training.model import TrainableModel


def score_model(
    model: TrainableModel, documents: Sequence[Document], runtime: Runtime | None = None, resamples: int = 0
) -> Scores:
    """Score triggers as detected, and the other tasks with gold triggers."""
    tasks = model.event_labels.tasks
    match: Match = "head" if model.tag_set.scheme == "word" else "exact"
    gold = [
        replace(document, id=None, meta={PARTIAL_TRIGGERS_KEY: document.has_partial_triggers})
        for document in documents  # without ids, which may repeat
    ]
    scores = None
    if "triggers" in tasks:
        predicted = model.create_detector(runtime, "triggers").detect_many(gold)
        scores = score(gold, predicted, match=match, resamples=resamples)
    if set(tasks) - {"triggers"}:
        inputs = [
            replace(
                document,
                events=[Event(event.start, event.end, event.type) for event in document.events or ()],
            )
            for document in gold
        ]
        with suppress_warnings():  # dev types that the model lacks are reported once, before training
            annotated = list(model.create_detector(runtime).detect_many(inputs, keep_triggers=True))
        details = replace(score(gold, annotated, resamples=resamples), gold_triggers=True)
        scores = replace(
            scores or details,
            arguments=details.arguments,
            realis=details.realis,
            coreference=details.coreference,
        )
    assert scores is not None
    return scores


def compute_mean_f1(scores: Scores) -> float:
    """The criterion for selecting an epoch and a runtime."""
    return fmean(scores.headline_scores.values() or [0])
