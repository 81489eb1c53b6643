"""Compares training techniques on dev data, each added alone to the default recipe. Test data is never read.

python -m benchmarks.accuracy.techniques CORPORA WORK 'mlee-techniques/*'
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer
from filelock import FileLock

import docevent
from benchmarks.accuracy.masked_pretraining import pretrain_encoder
from benchmarks.accuracy.run import SMALL_ENCODER, Run
from benchmarks.accuracy.train import execute_runs
from benchmarks.corpora import read_split
from benchmarks.records import Record, describe_machine
from docevent import Document, Event
from docevent.models.manifest import TRAINING_RECORD_FILE

COMMON_SETTINGS = {"encoder.name": SMALL_ENCODER, "train.tasks": "triggers", "export.weights": "torch"}
SETTINGS_BY_ROW: dict[str, dict[str, Any]] = {
    "control": {},
    "joint": {"train.tasks": "auto"},
    "crf": {"head.kind": "crf"},
    "adversarial": {"train.adversarial": 0.02},
    "trigger-weight": {"head.trigger_weight": 2},
    "maven": {},
    "pretraining": {},
    "self-training": {},
    "ensemble": {"train.chance_key": "probability"},
}
UNLABELLED_CORPORA = {"mlee": "genia2013", "genia2013": "mlee"}
"""For each corpus, another of its domain, whose training text serves as unlabelled text."""
CORPORA = "mlee", "genia2013", "casie", "litbank"
SEEDS = range(2)
MIN_SCORE = 0.1


def iter_technique_runs() -> Iterator[Run]:
    for seed, corpus, (row, settings) in product(SEEDS, CORPORA, SETTINGS_BY_ROW.items()):
        needs_text = row in ("self-training", "ensemble")
        if (corpus in UNLABELLED_CORPORA or not needs_text) and (corpus, row) != ("litbank", "joint"):
            yield Run(f"{corpus}-techniques", row, "balanced", seed, COMMON_SETTINGS | settings, "control")


@dataclass(frozen=True)
class Experiment:
    """Builds the inputs of `run`. Intermediate models in `work` are shared between runs and processes."""

    run: Run
    corpora: Path
    work: Path

    def read_train(self) -> list[Document]:
        return read_split(self.corpora, self.run.corpus, "train")

    def read_unlabelled(self) -> list[Document]:
        corpus = UNLABELLED_CORPORA[self.run.corpus.partition("-")[0]]
        return [Document(document.text) for document in read_split(self.corpora, corpus, "train")]

    def build_once(self, name: str, build: Callable[[Path], object]) -> Path:
        path = self.work / self.run.settings["encoder.name"].replace("/", "--") / name
        with FileLock(f"{path}.build-lock"):
            if not path.exists():
                build(path)
        return path

    def train_model(self, name: str, documents: list[Document], **arguments: Any) -> Path:
        return self.build_once(name, lambda path: docevent.train(documents, path, **arguments))

    def train_control(self, seed: int) -> Path:
        return self.train_model(
            f"{self.run.corpus}.control.{seed}",
            self.read_train(),
            dev=read_split(self.corpora, self.run.corpus, "dev"),
            seed=seed,
            settings=self.run.settings | {"train.chance_key": "auto"},
        )

    def get_arguments(self) -> dict[str, Any]:
        """Return the arguments of `docevent.train` that the technique changes."""
        run = self.run
        match run.row:
            case "maven":  # its tag scheme differs, so only the encoder is reused
                settings = run.settings | {"train.epochs": 1, "train.batch_pieces": 1024}
                maven = read_split(self.corpora, "maven", "train")
                return {"init": self.train_model("maven", maven, recipe="sentence", settings=settings)}
            case "pretraining":
                encoder = self.build_once(
                    f"{run.corpus}.encoder",
                    lambda path: pretrain_encoder(run.settings["encoder.name"], self.read_train(), path),
                )
                return {"encoder": encoder}
            case "self-training":
                return {"teacher": self.train_control(run.seed), "unlabelled": self.read_unlabelled()}
            case "ensemble":
                teachers = [self.train_control(seed) for seed in range(3)]
                return {"train": self.read_train() + average_predictions(teachers, self.read_unlabelled())}
        return {}


def detect_triggers(model: Path, documents: list[Document]) -> list[Document]:
    return list(
        docevent.load(model, threshold=MIN_SCORE, tasks="triggers", device="auto").detect_many(documents)
    )


def average_predictions(models: list[Path], documents: list[Document]) -> list[Document]:
    """Return `documents` with the models' triggers, whose `probability` is their mean score."""
    scores: list[defaultdict[tuple[int, int, str], float]] = [defaultdict(float) for _ in documents]
    for model in models:
        for document_scores, predicted in zip(scores, detect_triggers(model, documents), strict=True):
            for event in predicted.events or ():
                document_scores[event.start, event.end, event.type] += event.score / len(models)
    labelled = []
    for document, document_scores in zip(documents, scores, strict=True):
        events: list[Event] = []
        for (start, end, label), score in sorted(document_scores.items(), key=lambda item: -item[1]):
            if not any(start < event.end and event.start < end for event in events):
                events.append(Event(start, end, label, meta={"probability": min(score, 1)}))
        labelled.append(replace(document, events=events))
    return labelled


def train_and_score(run: Run, corpora: Path, work: Path) -> Record:
    experiment, dev = Experiment(run, corpora, work), read_split(corpora, run.corpus, "dev")
    if run.row == "control":
        model = experiment.train_control(run.seed)
    else:
        arguments = {"train": experiment.read_train()} | experiment.get_arguments()
        model = docevent.train(
            output=work / run.name,
            dev=dev,
            recipe=run.recipe,
            seed=run.seed,
            settings=run.settings,
            **arguments,
        ).path
    return {
        "corpus": run.corpus,
        "row": run.row,
        "training": json.loads((model / TRAINING_RECORD_FILE).read_text(encoding="utf-8")),
        "dev_predictions": {
            document.id: [
                [event.start, event.end, event.type, event.score] for event in document.events or ()
            ]
            for document in detect_triggers(model, dev)
        },
        "machine": describe_machine(),
    }


def main(corpora: Path, work: Path, pattern: Annotated[str, typer.Argument()] = "*") -> None:
    """Train the runs whose name, CORPUS/ROW/SEED, matches PATTERN. Models and checkpoints go to WORK."""
    execute_runs(iter_technique_runs(), pattern, lambda run: train_and_score(run, corpora, work))


if __name__ == "__main__":
    typer.run(main)
