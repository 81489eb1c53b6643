"""The record of a training run, which is saved as JSON and summarized in the model card."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from docevent.config import Settings
from docevent.event import Task
from docevent.models.directory import ModelDirectory
from docevent.models.manifest import TRAINING_RECORD_FILE, RuntimeName
from docevent.models.model_card import escape_markdown, write_model_card
from docevent.scoring import Scores


@dataclass(frozen=True)
class Epoch:
    loss: float
    dev_f1: float | None
    """The mean over the trained tasks."""


@dataclass(frozen=True)
class TrainingRecord:
    path: Path
    """The model directory."""
    settings: Settings
    train_documents: int
    unlabelled_documents: int
    """The number of documents that a teacher scored."""
    dev_documents: int
    triggers: dict[str, int]
    """Training trigger counts by type."""
    unrepresentable: dict[str, int]
    """Counts of the training annotations that the model can't represent exactly, by reason."""
    entities: dict[str, int]
    """If the context uses entities: training document counts by entity source, `given` or `names`."""
    epochs: list[Epoch]
    updates: int
    best_epoch: int
    seconds: float
    runtime: RuntimeName
    dev_scores: dict[RuntimeName, Scores]
    """The scores by runtime, with gold triggers for the other tasks. Empty without a dev set."""
    tasks: list[Task]

    @property
    def scores(self) -> Scores | None:
        """The dev scores on the model's default runtime."""
        return self.dev_scores.get(self.runtime)

    @property
    def headline_scores(self) -> dict[Task, float]:
        """The dev F1 of each task."""
        return self.scores.headline_scores if self.scores else {}

    def to_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "path"} | {
            "settings": self.settings.to_dotted_dict(),
            "epochs": [vars(epoch) for epoch in self.epochs],
            "dev_scores": {runtime: scores.to_dict() for runtime, scores in self.dev_scores.items()},
            "versions": {
                name: version(name) for name in ("docevent", "torch", "transformers", "onnxruntime")
            },
        }


def write_training_record(
    record: TrainingRecord, directory: Path, initial_model: ModelDirectory | None
) -> None:
    (directory / TRAINING_RECORD_FILE).write_text(
        json.dumps(record.to_dict(), indent=1) + "\n", encoding="utf-8"
    )
    base_name = initial_model.path.name if initial_model else record.settings.encoder.name
    write_model_card(directory, _describe_training(record, base_name), initial_model)


def _describe_training(record: TrainingRecord, base_name: str) -> Iterator[str]:
    data = f"{record.train_documents} documents"
    if record.unlabelled_documents:
        data += f" and a teacher's scores for {record.unlabelled_documents} more"
    yield (
        f"It is {escape_markdown(base_name)}, trained on {data}. "
        f"The weights are those of epoch {record.best_epoch} of {len(record.epochs)}."
    )
    scores = record.scores
    if scores is None:
        yield "It had no dev set, so it has no score."
    elif scores.has_trigger_scores:
        yield (
            f"It scores {100 * scores.classification.f1:.1f} F1 ({scores.match} match) on the "
            f"{scores.classification.gold} triggers of {record.dev_documents} dev documents."
        )
    if scores and scores.task_scores:
        results = ", ".join(f"{task} {100 * result.f1:.1f}" for task, result in scores.task_scores.items())
        yield f"Its dev F1 with gold triggers is: {results}."
    rows = ["| Type | Training triggers | Dev F1 |", "|---|--:|--:|"]
    for name, count in sorted(record.triggers.items()):
        f1 = (
            f"{100 * scores.types[name].f1:.1f}"
            if scores and scores.has_trigger_scores and name in scores.types
            else ""
        )
        rows.append(f"| {escape_markdown(name)} | {count} | {f1} |")
    yield "\n".join(rows)
    yield f"Its tasks are: {', '.join(record.tasks)}. `{TRAINING_RECORD_FILE}` holds its settings and scores."
