"""Estimates an upper bound on the gain from context selection, on dev data.

    python -m benchmarks.accuracy.context_oracle CORPORA genia2013 WORK/genia2013/neighbors/0

Each sentence is classified without context, and with each candidate sentence as its context. The oracle
selects the prediction closest to the gold events, so it also gains from noise. Candidates from other
documents are the control: no selector can learn what the oracle gains from them.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import typer

import docevent
from benchmarks.corpora import read_split
from benchmarks.records import get_record_path, read_record, write_record
from docevent import Detector, Document, segmentation

RECORD_NAME = "context-oracle"
CANDIDATE_COUNT = 6  # the adjacent sentences, then random ones
Triggers = frozenset[tuple[int, int, str]]


class Candidate(NamedTuple):
    text: str
    precedes_target: bool


def get_triggers(document: Document, start: int, end: int) -> Triggers:
    """Return the triggers that begin in `start:end`, with offsets relative to `start`."""
    return frozenset(
        (event.start - start, event.end - start, event.type)
        for event in document.events or ()
        if start <= event.start < end
    )


def predict_with_candidates(detector: Detector, target: str, candidates: list[Candidate]) -> list[Triggers]:
    """Return the triggers of `target` without context, followed by those with each candidate."""
    documents, target_starts = [], []
    for context, precedes_target in [Candidate("", False), *candidates]:
        first, second = (context, target) if precedes_target else (target, context)
        spans = [(0, len(first)), (len(first) + 1, len(first) + 1 + len(second))]
        documents.append(Document(f"{first} {second}", sentences=spans if context else spans[:1]))
        target_starts.append(spans[precedes_target][0])
    return [
        get_triggers(prediction, start, start + len(target))
        for prediction, start in zip(detector.detect_many(documents), target_starts, strict=True)
    ]


def sample_targets(documents: list[Document], count: int) -> Iterator[tuple[str, Triggers, list[Candidate]]]:
    """Yield sentences with their gold triggers and candidates: same-document ones, then as many controls."""
    rng = random.Random(0)
    spans = [segmentation.split_sentences(document) for document in documents]

    def get_text(document_index: int, sentence_index: int) -> str:
        return documents[document_index].text[slice(*spans[document_index][sentence_index])]

    locations = [
        (document_index, sentence_index)
        for document_index, sentence_spans in enumerate(spans)
        if len(sentence_spans) > CANDIDATE_COUNT
        for sentence_index in range(len(sentence_spans))
    ]
    for document_index, target_index in rng.sample(locations, min(count, len(locations))):
        sentence_count = len(spans[document_index])
        shuffled = [
            index for index in rng.sample(range(sentence_count), sentence_count) if index != target_index
        ]
        selected = sorted(shuffled, key=lambda index: abs(index - target_index) > 1)[:CANDIDATE_COUNT]
        controls = rng.sample(
            [location for location in locations if location[0] != document_index], CANDIDATE_COUNT
        )
        texts = [get_text(document_index, index) for index in selected]
        texts += [get_text(*location) for location in controls]
        precedes_target = [index < target_index for index in selected] * 2
        yield (
            get_text(document_index, target_index),
            get_triggers(documents[document_index], *spans[document_index][target_index]),
            list(map(Candidate, texts, precedes_target, strict=True)),
        )


def main(corpora: Path, corpus: str, model: Path, sentences: int = 400) -> None:
    """Add CORPUS to results/context-oracle.json. MODEL must have been trained with context."""
    detector = docevent.load(model)
    trigger_counts, sentence_counts = defaultdict[str, Counter[str]](Counter), Counter[str]()

    def count_triggers(condition: str, predicted: Triggers, gold: Triggers) -> None:
        trigger_counts[condition].update(correct=len(predicted & gold), total=len(predicted) + len(gold))

    for target, gold, candidates in sample_targets(read_split(corpora, corpus, "dev"), sentences):
        baseline, *with_context = predict_with_candidates(detector, target, candidates)
        count_triggers("alone", baseline, gold)
        sentence_counts.update(sentences=1, wrong_alone=baseline != gold)
        by_source = {"own": with_context[:CANDIDATE_COUNT], "foreign": with_context[CANDIDATE_COUNT:]}
        for source, predictions in by_source.items():
            best = min([baseline, *predictions], key=lambda predicted: len(predicted ^ gold))
            count_triggers(f"oracle, {source}", best, gold)
            for predicted in predictions:
                count_triggers(f"any, {source}", predicted, gold)
            sentence_counts[f"changed, {source}"] += set(predictions) != {baseline}
            sentence_counts[f"improved, {source}"] += best != baseline
    f1_scores = {
        condition: round(200 * counts["correct"] / counts["total"], 1)
        for condition, counts in trigger_counts.items()
    }
    record = read_record(RECORD_NAME) if get_record_path(RECORD_NAME).exists() else {}
    write_record(RECORD_NAME, record | {corpus: {"f1": f1_scores, "counts": sentence_counts}})


if __name__ == "__main__":
    typer.run(main)
