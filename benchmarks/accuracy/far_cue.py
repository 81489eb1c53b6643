"""Trains a recipe on far-cue documents, and scores it on held-out ones.

python -m benchmarks.accuracy.far_cue WORK/ed3c --recipe ed3c > benchmarks/results/far-cue.ed3c.json
"""

import json
import logging
import random
import time
from bisect import bisect
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

import docevent
from benchmarks.accuracy.far_cue_corpus import generate_documents
from benchmarks.accuracy.run import SMALL_ENCODER
from benchmarks.records import describe_machine
from docevent import Detector, Document
from docevent.models.lookup import find_model
from docevent.pipeline.inputs import get_context_capacity
from docevent.pipeline.tokenization import DocumentTokenizer

RANDOM_TRIAL_COUNT = 20


def score_detector(detector: Detector, gold: list[Document]) -> dict[str, float]:
    """Return the F1, the ratio of documents whose cue was selected, and the mean context sentence count."""
    predictions = list(detector.detect_many(gold, explain=True))
    context_starts = [
        [sentence["start"] for event in document.events or () for sentence in event.meta["context"]]
        for document in predictions
    ]
    return {
        "f1": docevent.evaluate(gold, predictions=predictions).classification.f1,
        "cue_read": fmean(
            document.meta["cue"][0] in starts for document, starts in zip(gold, context_starts, strict=True)
        ),
        "sentences_read": fmean(map(len, context_starts)),
    }


def estimate_random_cue_recall(model: Path, gold: list[Document], budget: int) -> float:
    """Return how often the cue is selected if random sentences are added until one exceeds `budget`."""
    tokenizer = DocumentTokenizer(find_model(model).read_tokenizer(), budget)
    rng, hit_count = random.Random(0), 0
    for document in gold:
        tokenized = tokenizer.tokenize_document(document)
        lengths = [len(segment.tokens) for segment in tokenized.segments]
        starts = [tokenized.get_segment_offsets(index)[0] for index in range(len(lengths))]
        target_index = bisect(starts, document.events[0].start) - 1
        cue_index = bisect(starts, document.meta["cue"][0]) - 1
        available_length = get_context_capacity(tokenizer, tokenized, target_index)
        candidates = [index for index in range(len(lengths)) if index != target_index]
        for _ in range(RANDOM_TRIAL_COUNT):
            rng.shuffle(candidates)
            required_length = sum(lengths[index] for index in candidates[: candidates.index(cue_index) + 1])
            hit_count += required_length <= available_length
    return hit_count / RANDOM_TRIAL_COUNT / len(gold)


def main(
    model: Path,
    recipe: str = "ed3c",
    documents: int = 500,
    sentences: int = 30,
    distance: int = 10,
    budget: int = 96,
    epochs: int = 10,
    overrides: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
) -> None:
    """Train MODEL unless it exists, and print its scores as a JSON record."""
    logging.basicConfig()
    logging.getLogger("docevent").setLevel(logging.INFO)
    cpu_seconds = None
    if not model.exists():
        settings = {"context.budget": budget, "encoder.name": SMALL_ENCODER}
        settings |= dict(override.split("=", 1) for override in overrides or ())
        start_time = time.process_time()
        train = generate_documents(documents, sentences, distance)
        docevent.train(train, model, recipe=recipe, epochs=epochs, settings=settings)
        cpu_seconds = round(time.process_time() - start_time)
    test = generate_documents(200, sentences, distance, seed=101)
    results = {
        runtime: score_detector(docevent.load(model, runtime=runtime, device="auto"), test)
        for runtime in (["torch"] if find_model(model).manifest.runtime == "torch" else ["fp32", "int8"])
    }
    if recipe == "ed3c":
        distant_test = generate_documents(100, sentence_count=240, min_distance=200, seed=102)
        results["int8, 200 away"] = score_detector(docevent.load(model), distant_test)
    record = {
        "results": results,
        "cue_read_by_chance": estimate_random_cue_recall(model, test, budget),
        "cpu_seconds": cpu_seconds,
        "training": json.loads((model / "training.json").read_text(encoding="utf-8")),
        "machine": describe_machine(),
    }
    print(json.dumps(record, indent=1))


if __name__ == "__main__":
    typer.run(main)
