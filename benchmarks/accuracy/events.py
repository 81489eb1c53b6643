"""Trains and scores the runs of the whole-event tables, and writes a record for each.

python -m benchmarks.accuracy.events CORPORA WORK 'rams-events/*'
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import docevent
from benchmarks.accuracy.run import Run
from benchmarks.accuracy.train import execute_runs
from benchmarks.corpora import read_split
from benchmarks.records import Record, describe_machine
from docevent import Detector, Document, Event
from docevent.models.directory import ModelDirectory
from docevent.models.lookup import find_model
from docevent.pipeline.inputs import find_segment
from docevent.scoring import score
from docevent.segmentation import find_overlapping

THRESHOLDS = 0.3, 0.4, 0.5, 0.6
TORCH_ONLY = {"export.weights": "torch"}
RAMS_SETTINGS = TORCH_ONLY | {"train.epochs": 10, "train.batch_pieces": 1024, "arguments.budget": 128}


def iter_event_runs() -> Iterator[Run]:
    yield Run("casie-events", "default", "balanced")
    for seed in range(2):
        yield Run(
            "casie-events",
            "triggers",
            "balanced",
            seed,
            TORCH_ONLY | {"train.tasks": "triggers", "train.epochs": 5},
        )
        yield Run("casie-events", "balanced", "balanced", seed, TORCH_ONLY, "triggers")
        for context in "none", "neighbors", "learned":
            yield Run(
                "rams-events",
                context,
                "balanced",
                seed,
                RAMS_SETTINGS | {"arguments.context": context},
                "none",
            )
    yield Run("casie-events", "accurate", "accurate", 0, TORCH_ONLY | {"train.epochs": 8})
    yield Run("rams-events", "accurate", "accurate", 0, RAMS_SETTINGS | {"train.epochs": 8})
    yield Run(
        "maven-events",
        "accurate",
        "accurate",
        0,
        TORCH_ONLY | {"train.epochs": 3, "train.batch_pieces": 2048},
    )


def train_and_score(run: Run, corpora: Path, work: Path) -> Record:
    train, dev, test = (read_split(corpora, run.corpus, split) for split in ("train", "dev", "test"))
    start_time = time.monotonic()
    training = docevent.train(
        train, work / run.name, dev=dev, recipe=run.recipe, seed=run.seed, settings=run.settings
    )
    record: Record = {"corpus": run.corpus, "row": run.row, "training": training.to_dict()}
    record["seconds"] = round(time.monotonic() - start_time)  # with export; too low for a resumed run
    model = find_model(training.path)
    if training.tasks != ["triggers"]:
        if run.row != "default":
            model, record["dev_f1_by_threshold"] = select_thresholds(model, dev, "auto")
        detector = docevent.load(model, device="auto")
        predictions = list(detector.detect_many(map(remove_annotations, test), keep_triggers=True))
        record["test_gold_triggers"] = docevent.evaluate(test, predictions=predictions).to_dict()
        if "arguments" in training.tasks:
            record["argument_counts"] = list(map(count_argument_terms, test, predictions, strict=True))
            record["context"] = measure_context(detector, test)
    if "triggers" in training.tasks:
        record["test"] = docevent.evaluate(test, model=docevent.load(model, device="auto")).to_dict()
    return record | {"machine": describe_machine()}


def select_thresholds(
    model: ModelDirectory, dev: list[Document], device: str = "cpu"
) -> tuple[ModelDirectory, Record]:
    """Return the model with the best thresholds on `dev`, and each task's F1 at each threshold."""
    tasks = [task for task in ("arguments", "coreference") if task in model.manifest.tasks]

    def set_thresholds(thresholds: dict[str, float]) -> ModelDirectory:
        overrides = {f"{task}.threshold": threshold for task, threshold in thresholds.items()}
        return model.with_manifest(settings=model.manifest.settings.with_overrides(overrides))

    f1_by_task: dict[str, dict[float, float]] = {task: {} for task in tasks}
    for threshold in THRESHOLDS:
        detector = docevent.load(set_thresholds(dict.fromkeys(tasks, threshold)), device=device)
        predictions = detector.detect_many(map(remove_annotations, dev), keep_triggers=True)
        scores = score(dev, predictions, resamples=0).headline_scores
        for task in tasks:
            f1_by_task[task][threshold] = scores[task]
    return set_thresholds(
        {task: max(scores, key=scores.get) for task, scores in f1_by_task.items()}
    ), f1_by_task


def remove_annotations(document: Document) -> Document:
    return replace(
        document, events=[Event(event.start, event.end, event.type) for event in document.events or ()]
    )


def count_argument_terms(gold: Document, predicted: Document) -> tuple[int, int]:
    """Return the numerator and the denominator of the document's AC+ F1, for paired intervals."""
    expected, actual = (
        {
            (event.start, event.end, event.type, argument.start, argument.end, argument.role)
            for event in document.events or ()
            for argument in event.arguments or ()
        }
        for document in (gold, predicted)
    )
    return 2 * len(expected & actual), len(expected) + len(actual)


def measure_context(detector: Detector, gold: list[Document]) -> Record:
    """Count the selected context sentences, and the cross-sentence gold arguments that lie in them."""
    counts = dict.fromkeys(
        ("events", "context_sentences", "cross_sentence_arguments", "arguments_in_context"), 0
    )
    component = detector.event_components[0]
    for state in detector.iter_states(gold, keep_triggers=True):
        tokenized = state.tokenized
        for event in tokenized.document.events or ():
            trigger_segment, *argument_segments = (
                find_segment(tokenized, find_overlapping(tokenized.word_offsets, span.start, span.end).start)
                for span in (event, *(event.arguments or ()))
            )
            context = state.outputs[component][trigger_segment]
            counts["events"] += 1
            counts["context_sentences"] += len(context)
            counts["cross_sentence_arguments"] += sum(index != trigger_segment for index in argument_segments)
            counts["arguments_in_context"] += sum(index in context for index in argument_segments)
    return counts


def main(corpora: Path, work: Path, pattern: Annotated[str, typer.Argument()] = "*") -> None:
    """Train the runs whose name, CORPUS/ROW/SEED, matches PATTERN. Models and checkpoints go to WORK."""
    execute_runs(iter_event_runs(), pattern, lambda run: train_and_score(run, corpora, work))


if __name__ == "__main__":
    typer.run(main)
