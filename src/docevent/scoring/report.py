"""The data of the HTML evaluation report: the scores, and each error with its sentence."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import tee
from operator import itemgetter
from typing import Any

from docevent.document import Document, Span
from docevent.event import Task
from docevent.rendering import render_score_report
from docevent.scoring.alignment import align_events, expand_mentions
from docevent.scoring.matching import Match, Outcome
from docevent.scoring.pairing import PredictionPairer
from docevent.scoring.report_errors import LabelledSpan, ReportedError, classify_span_errors, find_task_errors
from docevent.scoring.results import Scores, TaskScores
from docevent.scoring.tables import create_task_tables
from docevent.segmentation import split_sentences

_MAX_CONTEXT_LENGTH = 300
"""The number of characters kept on each side of an error. It bounds the report size for long sentences."""


class ScoreReport:
    """Score the result of `observe_streams` with `add_errors` as `on_mistakes`, then call `render_html`."""

    def __init__(self, *, match: Match = "exact", candidates: bool = False) -> None:
        self._match = match
        self._candidates = candidates
        self._error_records: list[dict[str, Any]] = []

    def observe_streams(
        self, gold: Iterable[Document], predicted: Iterable[Document]
    ) -> tuple[Iterable[Document], Iterable[Document]]:
        """Return equal streams. Consuming them records the errors in arguments, realis and coreference."""
        if self._candidates:
            return gold, predicted
        predicted, predicted_copy = tee(predicted)
        return self._iter_gold(gold, PredictionPairer(predicted_copy, "predictions")), predicted

    def add_errors(self, document: Document, errors: list[Outcome]) -> None:
        self._add_records(document, classify_span_errors(document.text, errors))

    def render_html(self, scores: Scores) -> Iterator[str]:
        """Yield the page in chunks."""
        tasks = [_create_task_record(*item) for item in scores.task_scores.items()]
        summary = scores.to_dict() | {"has_trigger_scores": scores.has_trigger_scores, "tasks": tasks}
        error_records = [record for record in self._error_records if record["task"] in scores.headline_scores]
        return render_score_report(summary, error_records, candidates=self._candidates)

    def _iter_gold(self, gold: Iterable[Document], pairer: PredictionPairer) -> Iterator[Document]:
        for document in map(expand_mentions, gold):
            yield document  # first, so that the scorer reports an invalid document
            if events := pairer.pop_prediction(document).events:
                alignment = align_events(document, events, self._match)
                self._add_records(document, find_task_errors(document.text, alignment, self._match))

    def _add_records(self, document: Document, errors: Iterable[ReportedError]) -> None:
        sorted_errors = sorted(errors, key=lambda error: error.spans[0][:2])
        sentences = split_sentences(document) if sorted_errors else []
        self._error_records += (_create_error_record(document, sentences, error) for error in sorted_errors)


def _create_task_record(task: Task, scores: TaskScores) -> dict[str, Any]:
    tables = [
        {"title": title, "rows": [(name, metrics.to_dict()) for name, metrics in rows.items()]}
        for title, rows in create_task_tables(scores)
    ]
    return {"name": task, "documents": scores.documents, "interval": scores.interval, "tables": tables}


def _create_error_record(document: Document, sentences: list[Span], error: ReportedError) -> dict[str, Any]:
    groups: list[list[LabelledSpan]] = []
    group_end = 0
    for span in sorted(error.spans, key=itemgetter(0, 1)):
        if span.start >= group_end:
            groups.append([])
        groups[-1].append(span)
        sentence_end = _find_sentence(sentences, span.end - 1)[1]
        group_end = max(group_end, min(sentence_end, span.end + _MAX_CONTEXT_LENGTH))
    return {
        "task": error.task,
        "kind": error.kind,
        "gold": error.gold,
        "predicted": error.predicted,
        "document": document.source if document.id is None else str(document.id),
        "start": error.spans[0].start,
        "excerpts": [_create_excerpt(document.text, sentences, spans) for spans in groups],
    }


def _create_excerpt(text: str, sentences: list[Span], spans: list[LabelledSpan]) -> dict[str, Any]:
    start, end = spans[0].start, max(span.end for span in spans)
    sentence_start, sentence_end = _find_sentence(sentences, start)[0], _find_sentence(sentences, end - 1)[1]
    excerpt_start = max(sentence_start, start - _MAX_CONTEXT_LENGTH)
    excerpt_end = min(sentence_end, end + _MAX_CONTEXT_LENGTH)
    prefix, suffix = "…" * (excerpt_start > sentence_start), "…" * (excerpt_end < sentence_end)
    return {
        "text": prefix + text[excerpt_start:excerpt_end] + suffix,
        "offset": excerpt_start - len(prefix),
        "spans": [span._asdict() for span in spans],
    }


def _find_sentence(sentences: list[Span], offset: int) -> Span:
    """Return the sentence that contains `offset`, or the span of that one character if there is none."""
    index = bisect_right(sentences, offset, key=itemgetter(0)) - 1
    return sentences[index] if index >= 0 and offset < sentences[index][1] else (offset, offset + 1)
