"""The model descriptions that `docevent models` prints."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from docevent.errors import ModelError
from docevent.event import Task
from docevent.models.lookup import ModelSource, find_model, list_bundled_models
from docevent.models.manifest import SUMMARY_FILE, TRAINING_RECORD_FILE, Manifest
from docevent.pipeline.events.output import OutputOptions


@dataclass(frozen=True)
class Summary:
    name: str
    purpose: str
    types: dict[str, float | None]
    """Each event type with its F1, if known."""
    f1: float | None
    scored_on: str | None
    tasks: list[Task]
    descriptions: dict[str, str]
    """The meaning of each event type that has a description."""


class _SummaryFile(BaseModel):
    purpose: str
    types: dict[str, float | None] = {}
    f1: float | None = None
    scored_on: str | None = None
    descriptions: dict[str, str] = {}


class _F1(BaseModel):
    f1: float


class _DevScores(BaseModel):
    classification: _F1
    types: dict[str, _F1]


class _TrainingRecordFile(BaseModel):
    runtime: str
    settings: dict[str, Any]
    dev_documents: int
    dev_scores: dict[str, _DevScores]


def summaries(*models: ModelSource) -> list[Summary]:
    """Describe `models`, or by default the bundled models.

    A bundled model reports its test scores, and any other model the dev scores of its training run.
    """
    return [_summarize_model(model) for model in models or list_bundled_models()]


def _summarize_model(model: ModelSource) -> Summary:
    directory = find_model(model)
    manifest = directory.manifest
    summary = _SummaryFile(
        purpose="Types defined by examples." if manifest.examples else "Trained with docevent."
    )
    try:
        if (path := directory.path / SUMMARY_FILE).is_file() and not manifest.examples:
            summary = _SummaryFile.model_validate(json.loads(path.read_bytes()))
        elif (path := directory.path / TRAINING_RECORD_FILE).is_file():
            record = _TrainingRecordFile.model_validate(json.loads(path.read_bytes()))
            if (scores := record.dev_scores.get(record.runtime)) and _is_unmodified(manifest, record):
                summary.f1, summary.scored_on = (
                    scores.classification.f1,
                    f"{record.dev_documents} dev documents",
                )
                summary.types = {name: type_scores.f1 for name, type_scores in scores.types.items()}
    except ValueError as error:
        raise ModelError("the file is corrupt. Restore it, or delete it.", str(path)) from error
    types = {name: summary.types.get(name) for name in manifest.output_types}
    known = summary.descriptions | {
        name: entry.description for name, entry in (manifest.examples or {}).items()
    }
    descriptions = {name: known[name] for name in types if known.get(name)}
    return Summary(
        str(model), summary.purpose, types, summary.f1, summary.scored_on, manifest.tasks, descriptions
    )


def _is_unmodified(manifest: Manifest, record: _TrainingRecordFile) -> bool:
    """Return whether the model still predicts the events that the training run scored."""
    has_same_threshold = record.settings.get("decoder.threshold") == manifest.settings.decoder.threshold
    has_filter = manifest.only or manifest.screen or manifest.output != OutputOptions()
    return "triggers" in manifest.tasks and has_same_threshold and not (manifest.examples or has_filter)
